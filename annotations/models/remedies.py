"""What putting a slip right leaves on record, and what it goes by."""

from django.db import models
from django.db.models import Q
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


class Sighting(models.Model):
    """The latest time at which someone may have read others' answers, or what was made of them."""

    class Extent(models.TextChoices):
        # Counts over the study, which name no item.
        TOTALS = "totals"
        ITEM = "item"
        EVERYTHING = "everything"

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="sightings")
    # Empty for a command or a notebook.
    member = models.ForeignKey(Member, null=True, blank=True, on_delete=models.CASCADE, related_name="sightings")
    extent = models.CharField(max_length=10, choices=Extent)
    candidate = models.ForeignKey(Candidate, null=True, blank=True, on_delete=models.CASCADE, related_name="+")
    seen_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="sighting_of_an_item_names_it",
                condition=Q(extent="item", candidate__isnull=False) | (~Q(extent="item") & Q(candidate=None)),
            )
        ]


class Handover(models.Model):
    """An item that was passed from this rater to another. Their draft is kept here, for them alone."""

    round = models.ForeignKey(Round, on_delete=models.CASCADE, related_name="handovers")
    candidate = models.ForeignKey(Candidate, on_delete=models.CASCADE, related_name="+")
    rater = models.ForeignKey(Member, on_delete=models.CASCADE, related_name="handovers")
    # The id that the rater's assignment had, by which their page and their browser still know the item.
    task = models.BigIntegerField()
    draft = models.JSONField(null=True, blank=True)
