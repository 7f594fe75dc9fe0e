from django.db import models
from django.db.models import Q

from annotations.models.imports import Import
from annotations.models.rounds import Round
from annotations.models.studies import Study


class Stratum(models.Model):
    """One stratum of one random draw: from the candidates, or from the decided bugs for a round of some dimensions."""

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="strata")
    round = models.ForeignKey(Round, null=True, blank=True, on_delete=models.CASCADE, related_name="strata")
    source_import = models.ForeignKey(Import, null=True, blank=True, on_delete=models.CASCADE, related_name="strata")
    name = models.TextField(blank=True)
    # As in bugstudy.analysis.population.Stratum. The ids are candidates'.
    member_ids = models.JSONField()
    drawn_ids = models.JSONField()
    known_ids = models.JSONField(default=list, blank=True)
    chance = models.FloatField()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(
                name="stratum_is_of_one_draw",
                condition=Q(round=None, source_import__isnull=False) | Q(round__isnull=False, source_import=None),
            )
        ]
