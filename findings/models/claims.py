from django.db import models
from django.utils import timezone

from annotations.models import Member, Study


class StatedClaim(models.Model):
    """A team's own claim. Those of a preset stay in its file."""

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="claims")
    text = models.TextField()
    checks = models.JSONField()
    created_by = models.ForeignKey(Member, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
