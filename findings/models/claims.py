from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotations.models import Member, Study


class StatedClaim(models.Model):
    """A team's own claim. Those of a preset stay in its file."""

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="claims")
    text = models.TextField()
    checks = models.JSONField()
    generalises = models.BooleanField(default=True)
    created_by = models.ForeignKey(Member, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]


class ClaimTerms(models.Model):
    """What the names in a claim meant when it was stated."""

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="claim_terms")
    # Empty for the claims of the study's preset.
    claim = models.OneToOneField(StatedClaim, null=True, blank=True, on_delete=models.CASCADE, related_name="terms")
    codebook = models.JSONField()
    # Each project's id and name.
    collection = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="preset_claims_have_one_set_of_terms", fields=["study"], condition=Q(claim=None)
            )
        ]
