from django.db import models

from annotations.models.codebook import Code
from annotations.models.studies import Member


class HeldProposal(models.Model):
    """Who proposed a code, and in what words. Either could point to an item, so both wait for the close."""

    code = models.ForeignKey(Code, on_delete=models.PROTECT, related_name="held_proposals")
    member = models.ForeignKey(Member, on_delete=models.PROTECT, related_name="held_proposals")
    definition = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(name="held_proposal_is_unique", fields=["code", "member"])]
