"""Decide items again after labels have begun or ceased to count, and after an upgrade."""

from collections.abc import Iterable
from typing import Any

from django.db import connection, transaction

from annotations.models import Event, Member, Round, Study, study_lock
from annotations.predictions.sources.members import member_predictions_refresh
from annotations.studies.notices import decided_by_models
from annotations.studies.services import study_ready
from annotations.verdicts.decisions import items_decide

WITHDRAWN = "A model's answer is a prediction, and decides nothing."


def items_settle_again(*, study: Study, candidate_ids: Iterable[int], reason: str) -> None:
    """`reason` goes on the decisions that this retracts. The caller holds the study's lock."""
    items_decide(study.id, candidate_ids, reason=reason)
    member_predictions_refresh(study)


def items_touched_by(member: Member) -> set[int]:
    """The ids of the items that the member rated in closed rounds, adjudicated, or moved a bug of."""
    rated = member.assignments.filter(round__state=Round.State.CLOSED).values_list("candidate_id", flat=True)
    decided = Event.objects.filter(member=member, kind__in=[Event.Kind.ADJUDICATION, Event.Kind.MOVE])
    return {*rated, *decided.values_list("candidate_id", flat=True)}


def mark_follow(*, member: Member, **_: Any) -> None:
    """Settle a member's items again, once they have been marked as a model or as a person."""
    _settle_and_log(member.study, items_touched_by(member), WITHDRAWN)


def upgrade_finish(*, plan: list[Any] | None = None, **_: Any) -> None:
    """A migration only marks the studies. Deciding takes today's code, and so today's tables."""
    if plan is None:
        return
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        for study in Study.objects.shown().filter(is_upgrading=True):
            study_upgrade_finish(study=study)


@transaction.atomic
def study_upgrade_finish(*, study: Study) -> bool:
    """Decide every item of an upgraded study from its events, and say whether any decision changed.

    A synthetic study keeps what its model decided.
    """
    candidates = study_lock(study).candidates.filter(is_merged_away=False)
    if study.is_synthetic:
        candidates = candidates.exclude(id__in=decided_by_models(study).values("candidate_id"))
    before = dict(candidates.values_list("id", "decision"))
    _settle_and_log(study, before, "An upgrade decided the items again from their record.")
    Study.objects.filter(id=study.id).update(is_upgrading=False)
    study_ready.send(Study, study=study)
    return any(before.get(id, decision) != decision for id, decision in study.candidates.values_list("id", "decision"))


def _settle_and_log(study: Study, candidate_ids: Iterable[int], reason: str) -> None:
    before = set(study.candidates.decided().values_list("id", flat=True))
    items_settle_again(study=study, candidate_ids=candidate_ids, reason=reason)
    if before != (after := set(study.candidates.decided().values_list("id", flat=True))):
        summary = f"{reason} Items that left the findings: {len(before - after):,}."
        study.team_events.create(summary=f"{summary} Items that people's labels now decide: {len(after - before):,}.")
