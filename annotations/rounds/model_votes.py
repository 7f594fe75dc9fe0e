"""Settle items again by people alone, where a model once had a vote: after an upgrade, or once it is marked as one."""

from typing import Any

from django.db import connection, transaction

from annotations.models import Member, Study, study_lock
from annotations.predictions.sources.members import member_predictions_refresh
from annotations.rounds.replaying import items_settle_again, items_touched_by
from annotations.studies.services import study_ready

WITHDRAWN = "A model's answer is a prediction, and decides nothing."


def upgrade_finish(*, plan: list[Any] | None = None, **_: Any) -> None:
    """A migration only marks the studies. Settling takes today's code, and so today's tables."""
    if plan is None:
        return
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        for study in Study.objects.filter(is_upgrading=True):
            model_votes_withdraw(study=study)
            study_ready.send(Study, study=study)


def mark_follow(*, member: Member, **_: Any) -> None:
    _settle_again(member.study, [member.id])


@transaction.atomic
def model_votes_withdraw(*, study: Study) -> None:
    """For a study that release 0.1.0 settled. A synthetic study keeps its decisions."""
    if not study_lock(study).is_synthetic:
        _settle_again(study, list(study.members.filter(is_model=True).values_list("id", flat=True)))
    member_predictions_refresh(study)
    Study.objects.filter(id=study.id).update(is_upgrading=False)
    study.is_upgrading = False


def _settle_again(study: Study, member_ids: list[int]) -> None:
    touched = items_touched_by(study, member_ids)
    before = set(touched.with_decision().values_list("id", flat=True))
    items_settle_again(study=study, candidates=touched, reason=WITHDRAWN)
    after = set(touched.with_decision().values_list("id", flat=True))
    if before != after:
        summary = f"{WITHDRAWN} Items that left the findings: {len(before - after):,}."
        study.team_events.create(summary=f"{summary} Items that people's labels now decide: {len(after - before):,}.")
