"""Keep a record of what the raters of a round had to read."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.models import Candidate, CandidateQuerySet, Round, SeenEvidence
from bugstudy.database.bulk import rows_insert
from scrapers.models import ChangedFile, Comment

PARTS = ("has_description", "has_discussion", "has_patch")


def evidence_held(candidates: CandidateQuerySet) -> QuerySet[Any, tuple[Any, ...]]:
    """Each candidate's id, and which of `PARTS` it has now."""
    return candidates.annotate(
        has_description=Q(item__body__regex=r"\S"),
        has_discussion=Exists(Comment.objects.filter(item=OuterRef("item_id"))),
        has_patch=Exists(ChangedFile.objects.filter(item=OuterRef("item_id"), patch__gt="")),
    ).values_list("id", *PARTS)


def seen_evidence_record(*, round: Round) -> None:
    rated = Candidate.objects.filter(id__in=round.assignments.exclude(annotation=None).values("candidate_id"))
    rows_insert(
        SeenEvidence, ("candidate_id", *PARTS), list(evidence_held(rated)), skip_existing=True, round_id=round.id
    )
