from django.db import models
from django.utils import timezone

from annotations.models.append_only import AppendOnly
from annotations.models.candidates import Candidate
from annotations.models.studies import Member


class Remark(AppendOnly):
    """A turn in the team's discussion of an item. It can give labels away, so blindness covers it."""

    candidate = models.ForeignKey(Candidate, on_delete=models.PROTECT, related_name="remarks")
    member = models.ForeignKey(Member, on_delete=models.PROTECT, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
