from django.db import models

from annotations.models.candidates import Candidate
from annotations.models.rounds import Round


class SeenEvidence(models.Model):
    """What there was to read of an item when its round closed. A later scrape may add what the raters never had."""

    round = models.ForeignKey(Round, on_delete=models.CASCADE, related_name="seen_evidence", db_index=False)
    candidate = models.ForeignKey(Candidate, on_delete=models.CASCADE, related_name="+")
    has_description = models.BooleanField()
    has_discussion = models.BooleanField()
    has_patch = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(name="seen_evidence_is_unique", fields=["round", "candidate"])]
