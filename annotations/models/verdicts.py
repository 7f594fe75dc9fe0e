from django.db import models
from django.db.models import Q

from annotations.models.append_only import AppendOnly
from annotations.models.candidates import Candidate
from annotations.models.codebook import Code, Dimension, ExclusionReason


class Verdict(AppendOnly):
    """What an annotation or a decision says: excluded for a reason, a duplicate, or one or more bugs."""

    exclusion = models.ForeignKey(ExclusionReason, null=True, blank=True, on_delete=models.PROTECT, related_name="+")
    duplicate_of = models.ForeignKey(Candidate, null=True, blank=True, on_delete=models.PROTECT, related_name="+")
    bug_count = models.PositiveIntegerField()

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="verdict_says_one_thing",
                condition=Q(bug_count__gt=0, exclusion=None, duplicate_of=None)
                | Q(bug_count=0, exclusion__isnull=False, duplicate_of=None)
                | Q(bug_count=0, exclusion=None, duplicate_of__isnull=False),
            )
        ]


class Bug(AppendOnly):
    verdict = models.ForeignKey(Verdict, on_delete=models.PROTECT, related_name="bugs", db_index=False)
    position = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(name="bug_position_is_unique", fields=["verdict", "position"])]


class Label(AppendOnly):
    """A code or a plain value. A row with neither says "none applies". No row says "not asked" or "left blank"."""

    bug = models.ForeignKey(Bug, on_delete=models.PROTECT, related_name="labels")
    dimension = models.ForeignKey(Dimension, on_delete=models.PROTECT, related_name="+", db_index=False)
    code = models.ForeignKey(Code, null=True, blank=True, on_delete=models.PROTECT, related_name="labels")
    value = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="label_code_is_unique", fields=["bug", "code"]),
            models.UniqueConstraint(name="label_value_is_unique", fields=["bug", "dimension"], condition=Q(code=None)),
            models.CheckConstraint(name="label_is_a_code_or_a_value", condition=Q(code=None) | Q(value="")),
        ]
