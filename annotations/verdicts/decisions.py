"""The only writers of decisions and disputes. The caller holds a transaction."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from annotations.models import Candidate, CandidateQuerySet, Decision, Dispute, Label
from annotations.verdicts.duplicates import disputes_for_lost_bugs
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList, rows_insert

FIELDS = ["candidate_id", "verdict_id", "origin", "round_id", "member_id", "reason", "source_import_id"]


def decisions_append(decisions: Sequence[Decision]) -> None:
    """Save new decisions, at most one an item, as their items' next revisions. They settle any open dispute."""
    now = timezone.now()
    saved = decision_rows_append(FIELDS, list(map(attrgetter(*FIELDS), decisions)), created_at=now)
    for decision, (decision_id, revision) in zip(decisions, saved, strict=True):
        decision.id, decision.revision, decision.created_at, decision._state.adding = decision_id, revision, now, False


def decision_rows_append(
    fields: Sequence[str], rows: Sequence[tuple[Any, ...]], **common: Any
) -> list[tuple[int, int]]:
    """The same, from rows as `rows_insert` takes them, with `candidate_id` first. Returns each id and revision."""
    saved: list[tuple[int, int]] = []
    for batch in batches(rows):
        candidate_ids = IdList(row[0] for row in batch)
        candidates = Candidate.objects.filter(id__in=candidate_ids)
        current_ids = list(candidates.select_for_update(no_key=True).values_list("decision_id", flat=True))
        current = Decision.objects.filter(id__in=filter(None, current_ids))
        revisions = dict(current.values_list("candidate_id", "revision"))
        revised = [(*row, revisions.get(row[0], 0) + 1) for row in batch]
        ids = rows_insert(Decision, [*fields, "revision"], revised, **common)
        saved += zip(ids, (row[-1] for row in revised), strict=True)
        candidates.update(decision=_latest_decision("id"))
        Dispute.objects.filter(candidate__in=candidate_ids).close(decision=_latest_decision("candidate_id"))
    for written in batches(saved):
        # Only a verdict with no bug can lose one.
        bugless = Decision.objects.filter(id__in=IdList(row[0] for row in written), verdict__bug_count=0)
        if decisions := list(bugless):
            Dispute.objects.bulk_create(disputes_for_lost_bugs(decisions))
    return saved


def _latest_decision(candidate_field: str) -> Subquery:
    return Subquery(Decision.objects.filter(candidate=OuterRef(candidate_field)).order_by("-revision").values("id")[:1])


def disputes_open(disputes: Sequence[Dispute]) -> None:
    """Queue items for adjudication. An item's new dispute takes the place of its open one."""
    for batch in batches(disputes):
        Dispute.objects.filter(candidate__in=[dispute.candidate_id for dispute in batch]).close()
        Dispute.objects.bulk_create(batch)


def decided_under(candidates: CandidateQuerySet, code_ids: Sequence[int]) -> CandidateQuerySet:
    return candidates.having(Label.objects.filter(code__in=code_ids), to_verdict="bug__verdict")
