"""Audit records for corrected rounds."""

from django.db import models
from django.utils import timezone

from annotations.models.append_only import AppendOnly
from annotations.models.candidates import Candidate
from annotations.models.rounds import Round
from annotations.models.studies import Member, Study


class Remedy(AppendOnly):
    """Something that a lead put right, and that the methods have to tell."""

    class Kind(models.TextChoices):
        REOPENED = "reopened"
        VOIDED = "voided"
        CONTINUED = "continued"
        SET_ASIDE = "set_aside"
        COUNTED_AGAIN = "counted_again"

    study = models.ForeignKey(Study, on_delete=models.PROTECT, related_name="remedies")
    kind = models.CharField(max_length=13, choices=Kind)
    # Only a round that holds no label can be deleted, and then no figure is left to explain.
    round = models.ForeignKey(Round, null=True, blank=True, on_delete=models.CASCADE, related_name="remedies")
    # The round that went on with the unfinished items of `round`.
    sequel = models.ForeignKey(Round, null=True, blank=True, on_delete=models.CASCADE, related_name="+")
    # Whose labels were set aside, or count again.
    member = models.ForeignKey(Member, null=True, blank=True, on_delete=models.PROTECT, related_name="remedies")
    reason = models.TextField(blank=True)
    # The items and the submitted ratings that it touched.
    item_count = models.PositiveIntegerField(default=0)
    rating_count = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)


class Handover(models.Model):
    """An item that was passed from this rater to another. Their draft is kept here, for them alone."""

    round = models.ForeignKey(Round, on_delete=models.CASCADE, related_name="handovers")
    candidate = models.ForeignKey(Candidate, on_delete=models.CASCADE, related_name="+")
    rater = models.ForeignKey(Member, on_delete=models.CASCADE, related_name="handovers")
    # The id that the rater's assignment had, by which their page and their browser still know the item.
    task = models.BigIntegerField()
    draft = models.JSONField(null=True, blank=True)
