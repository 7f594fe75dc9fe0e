"""Settle items again by people alone, where a model once had a vote: after an upgrade, or once it is marked as one."""

from collections import Counter, defaultdict
from typing import Any

from django.db import connection, transaction
from django.db.models import Q

from annotations.judgements.decisions import decisions_append, disputes_open
from annotations.models import Assignment, Decision, Dispute, Member, Round, Study, study_lock
from annotations.rounds.closing import round_settle
from bugstudy.database.batching import batches

BY_RATERS = (Decision.Origin.AGREEMENT, Decision.Origin.SINGLE_RATER)
WITHDRAWN = "A model's answer is a prediction, and decides nothing."


def upgrade_finish(*, plan: list[Any] | None = None, **_: Any) -> None:
    """A migration only marks the studies. Settling takes today's code, and so today's tables."""
    if plan is None:
        return
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        for study in Study.objects.filter(has_model_votes=True):
            model_votes_withdraw(study=study)


def mark_follow(*, member: Member, **_: Any) -> None:
    _settle_again(member.study, [member.id])


@transaction.atomic
def model_votes_withdraw(*, study: Study) -> None:
    """For a study that release 0.1.0 settled. A synthetic study keeps its decisions."""
    if not study_lock(study).is_synthetic:
        _settle_again(study, list(study.members.filter(is_model=True).values_list("id", flat=True)))
    Study.objects.filter(id=study.id).update(has_model_votes=False)
    study.has_model_votes = False


def _settle_again(study: Study, member_ids: list[int]) -> None:
    rated = Assignment.objects.filter(rater__in=member_ids, round__state=Round.State.CLOSED)
    adjudicated = Decision.objects.filter(member__in=member_ids, origin=Decision.Origin.ADJUDICATION)
    touched = study.candidates.filter(Q(id__in=rated.values("candidate")) | Q(id__in=adjudicated.values("candidate")))
    before = set(touched.with_decision().values_list("id", flat=True))
    for candidate_ids in batches(list(touched.order_by("id").values_list("id", flat=True))):
        _Replay(study, candidate_ids).save()
    after = set(touched.with_decision().values_list("id", flat=True))
    if before != after:
        summary = f"{WITHDRAWN} Items that left the findings: {len(before - after):,}."
        study.team_events.create(summary=f"{summary} Items that people's labels now decide: {len(after - before):,}.")


class _Replay:
    """Goes back to each item's last decision by people, and settles its rounds again from there."""

    def __init__(self, study: Study, candidate_ids: list[int]) -> None:
        self.candidate_ids = candidate_ids
        self.rounds = study.rounds.filter(state=Round.State.CLOSED).order_by("closed_at", "id").in_bulk()
        self.model_ids = set(study.members.filter(is_model=True).values_list("id", flat=True))
        self.history: dict[int, list[Decision]] = defaultdict(list)
        for decision in Decision.objects.filter(candidate__in=candidate_ids).order_by("revision"):
            self.history[decision.candidate_id].append(decision)
        self.items: dict[int, set[int]] = defaultdict(set)
        # By round and candidate.
        self.people: Counter[tuple[int | None, int]] = Counter()
        self.bases: dict[tuple[int | None, int], int | None] = {}
        assignments = Assignment.objects.filter(candidate__in=candidate_ids, round__in=self.rounds)
        for round_id, id, rater_id, annotation_id, base_id in assignments.values_list(
            "round_id", "candidate_id", "rater_id", "annotation_id", "base_decision_id"
        ):
            self.items[round_id].add(id)
            self.people[round_id, id] += bool(annotation_id) and rater_id not in self.model_ids
            self.bases[round_id, id] = base_id

    def save(self) -> None:
        disputes = Dispute.objects.filter(candidate__in=self.candidate_ids)
        # No round would raise these again.
        asked = disputes.filter(Q(opened_by__isnull=False) | Q(round=None))
        waiting = list(asked.filter(Q(closed_at=None) | Q(decision__in=self._adjudicated_by_models())))
        standing = {id: self._last_by_people(id) for id in self.candidate_ids}
        decisions_append([new for id, kept in standing.items() if (new := self._restored(id, kept))])
        for round in self.rounds.values():
            ids = [id for id in self.items[round.id] if self._is_settled_again(round, standing[id])]
            round_settle(round=round, candidate_ids=ids)
        decided = Decision.objects.filter(candidate__in=self.candidate_ids, candidate__decision__verdict__isnull=False)
        free = set(decided.values_list("candidate_id", flat=True)) - {each.candidate_id for each in disputes.open()}
        disputes_open(list({each.candidate_id: each.again() for each in waiting if each.candidate_id in free}.values()))

    def _adjudicated_by_models(self) -> list[int]:
        return [each[-1].id for each in self.history.values() if each[-1].member_id in self.model_ids]

    def _is_by_a_model(self, decision: Decision) -> bool:
        if decision.origin not in BY_RATERS:
            return decision.origin == Decision.Origin.ADJUDICATION and decision.member_id in self.model_ids
        place = decision.round_id, decision.candidate_id
        base = next((each for each in self.history[decision.candidate_id] if each.id == self.bases.get(place)), None)
        return not self.people[place] or bool(base and self._is_by_a_model(base))

    def _last_by_people(self, candidate_id: int) -> Decision | None:
        """None where that has been retracted."""
        for decision in reversed(self.history.get(candidate_id, [])):
            if not decision.verdict_id or not self._is_by_a_model(decision):
                return decision if decision.verdict_id else None
        return None

    def _restored(self, candidate_id: int, kept: Decision | None) -> Decision | None:
        """The revision that brings `kept` back, if one is needed."""
        latest = (self.history.get(candidate_id) or [None])[-1]
        if latest is None or not latest.verdict_id:
            return None
        is_alone = kept and kept.origin in BY_RATERS and self.people[kept.round_id, candidate_id] == 1
        origin = Decision.Origin.SINGLE_RATER if is_alone else (kept or latest).origin
        if kept is latest and origin == latest.origin:
            return None
        source = kept or latest
        return Decision(
            candidate_id=candidate_id,
            verdict_id=kept.verdict_id if kept else None,
            origin=origin,
            round_id=source.round_id,
            member_id=source.member_id,
            source_import_id=source.source_import_id,
            reason=(kept.reason if kept else "") or WITHDRAWN,
        )

    def _is_settled_again(self, round: Round, kept: Decision | None) -> bool:
        if kept is None:
            return True
        if kept.origin in BY_RATERS and kept.round_id == round.id:
            # A round that added a dimension is settled once: afterwards its base is no longer the decision.
            return not round.only_dimensions
        made_at = self.rounds[kept.round_id or 0].closed_at if kept.origin in BY_RATERS else kept.created_at
        return bool(round.closed_at and made_at and round.closed_at > made_at)
