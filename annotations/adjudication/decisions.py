"""The only writers of decisions and disputes. The caller holds a transaction."""

from collections.abc import Sequence
from operator import attrgetter

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from annotations.adjudication.duplicates import disputes_for_lost_bugs
from annotations.models import Candidate, Decision, Dispute
from bugstudy.bulk import batches, rows_insert, rows_update

FIELDS = [field.attname for field in Decision._meta.concrete_fields if field.name not in ("id", "created_at")]


def decisions_append(decisions: Sequence[Decision]) -> None:
    """Save new decisions, at most one an item, as their items' next revisions. They settle any open dispute."""
    for batch in batches(decisions):
        candidate_ids = [decision.candidate_id for decision in batch]
        candidates = Candidate.objects.filter(id__in=candidate_ids)
        current_ids = list(candidates.select_for_update(no_key=True).values_list("decision_id", flat=True))
        current = Decision.objects.filter(id__in=filter(None, current_ids))
        revisions = dict(current.values_list("candidate_id", "revision"))
        for decision in batch:
            decision.revision = revisions.get(decision.candidate_id, 0) + 1
        ids = rows_insert(Decision, FIELDS, map(attrgetter(*FIELDS), batch), created_at=batch[0].created_at)
        for decision, decision_id in zip(batch, ids, strict=True):
            decision.id, decision.created_at, decision._state.adding = decision_id, batch[0].created_at, False
        rows_update(Candidate, "decision_id", zip(candidate_ids, ids, strict=True))
        Dispute.objects.filter(candidate__in=candidate_ids, closed_at=None).update(
            closed_at=timezone.now(), decision=_latest_decision("candidate_id")
        )
    for batch in batches(decisions):
        Dispute.objects.bulk_create(disputes_for_lost_bugs(batch))


def _latest_decision(candidate_field: str) -> Subquery:
    return Subquery(Decision.objects.filter(candidate=OuterRef(candidate_field)).order_by("-revision").values("id")[:1])


def disputes_open(disputes: Sequence[Dispute]) -> None:
    """Queue items for adjudication. An item's new dispute takes the place of its open one."""
    for batch in batches(disputes):
        replaced = Dispute.objects.filter(candidate__in=[dispute.candidate_id for dispute in batch], closed_at=None)
        replaced.update(closed_at=timezone.now())
        Dispute.objects.bulk_create(batch)
