from django.db import models
from django.utils import timezone

from annotations.models.studies import Member, Study


class Import(models.Model):
    study = models.ForeignKey(Study, on_delete=models.PROTECT, related_name="imports")
    member = models.ForeignKey(Member, null=True, blank=True, on_delete=models.PROTECT, related_name="+")
    filename = models.TextField()
    checksum = models.CharField(max_length=64)
    report = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    undone_at = models.DateTimeField(null=True, blank=True)
