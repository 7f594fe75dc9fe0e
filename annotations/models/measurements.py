from django.db import models

from annotations.models.candidates import Candidate


class CarriedFacts(models.Model):
    """What a replication package says of an item's files, dates and discussion. See `evidence/measuring/facts.py`."""

    candidate = models.OneToOneField(Candidate, on_delete=models.CASCADE, related_name="+")
    facts = models.JSONField()
