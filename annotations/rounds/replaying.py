"""Settle items again, after labels that they may rest on have stopped counting, or count again."""

from collections import Counter, defaultdict
from datetime import datetime

from django.db.models import Q

from annotations.models import Assignment, CandidateQuerySet, Decision, Dispute, Remedy, Round, Study
from annotations.predictions.sources.members import member_predictions_refresh
from annotations.rounds.closing import round_settle, voteless_ids
from annotations.verdicts.decisions import decisions_append, disputes_open
from bugstudy.database.batching import batches

BY_RATERS = (Decision.Origin.AGREEMENT, Decision.Origin.SINGLE_RATER)


def items_touched_by(study: Study, member_ids: list[int]) -> CandidateQuerySet:
    """What these members rated in closed rounds, or adjudicated."""
    rated = Assignment.objects.filter(rater__in=member_ids, round__state=Round.State.CLOSED)
    adjudicated = Decision.objects.filter(member__in=member_ids, origin=Decision.Origin.ADJUDICATION)
    return study.candidates.filter(Q(id__in=rated.values("candidate")) | Q(id__in=adjudicated.values("candidate")))


def items_settle_again(*, study: Study, candidates: CandidateQuerySet, reason: str) -> None:
    """`reason` goes on the decisions that this retracts or brings back. The caller holds the study's lock."""
    for candidate_ids in batches(list(candidates.order_by("id").values_list("id", flat=True))):
        _Replay(study, candidate_ids, reason).save()
    member_predictions_refresh(study)


class _Replay:
    """Goes back to each item's last decision that still holds, and settles its closed rounds again from there."""

    def __init__(self, study: Study, candidate_ids: list[int], reason: str) -> None:
        self.candidate_ids, self.reason = candidate_ids, reason
        # Waits for an adjudication under way, so that the history below is whole.
        list(study.candidates.filter(id__in=candidate_ids).select_for_update(no_key=True).values_list("id"))
        self.rounds = study.rounds.filter(state=Round.State.CLOSED).order_by("closed_at", "id").in_bulk()
        self.voteless_ids = voteless_ids(study.id)
        reopenings = study.remedies.filter(kind=Remedy.Kind.REOPENED).order_by("id")
        self.reopened_at: dict[int | None, datetime] = dict(reopenings.values_list("round_id", "created_at"))
        self.history: dict[int, list[Decision]] = defaultdict(list)
        for decision in Decision.objects.filter(candidate__in=candidate_ids).order_by("revision"):
            self.history[decision.candidate_id].append(decision)
        self.items: dict[int, set[int]] = defaultdict(set)
        # By round and candidate.
        self.votes: Counter[tuple[int | None, int]] = Counter()
        self.bases: dict[tuple[int | None, int], int | None] = {}
        assignments = Assignment.objects.filter(candidate__in=candidate_ids, round__in=self.rounds)
        for round_id, id, rater_id, annotation_id, base_id in assignments.values_list(
            "round_id", "candidate_id", "rater_id", "annotation_id", "base_decision_id"
        ):
            self.items[round_id].add(id)
            self.votes[round_id, id] += bool(annotation_id) and rater_id not in self.voteless_ids
            self.bases[round_id, id] = base_id

    def save(self) -> None:
        disputes = Dispute.objects.filter(candidate__in=self.candidate_ids)
        # No round would raise these again.
        asked = disputes.filter(Q(opened_by__isnull=False, round__in=self.rounds) | Q(round=None))
        fallen = [each[-1].id for each in self.history.values() if self._has_fallen(each[-1])]
        waiting = list(asked.filter(Q(closed_at=None) | Q(decision__in=fallen)))
        standing = {id: self._last_that_holds(id) for id in self.candidate_ids}
        decisions_append([new for id, kept in standing.items() if (new := self._restored(id, kept))])
        for round in self.rounds.values():
            ids = [id for id in self.items[round.id] if self._is_settled_again(round, standing[id])]
            round_settle(round=round, candidate_ids=ids)
        decided = Decision.objects.filter(candidate__in=self.candidate_ids, candidate__decision__verdict__isnull=False)
        free = set(decided.values_list("candidate_id", flat=True)) - {each.candidate_id for each in disputes.open()}
        disputes_open(list({each.candidate_id: each.again() for each in waiting if each.candidate_id in free}.values()))

    def _has_fallen(self, decision: Decision) -> bool:
        """Whether it came of a close that was taken back or voided, or only of members who have no vote."""
        if decision.created_at < self.reopened_at.get(decision.round_id, decision.created_at):
            return True
        if decision.origin == Decision.Origin.ADJUDICATION:
            return decision.member_id in self.voteless_ids or decision.round_id not in (None, *self.rounds)
        if decision.origin not in BY_RATERS:
            return False
        place = decision.round_id, decision.candidate_id
        base = next((each for each in self.history[decision.candidate_id] if each.id == self.bases.get(place)), None)
        return not self.votes[place] or bool(base and self._has_fallen(base))

    def _last_that_holds(self, candidate_id: int) -> Decision | None:
        """None where that has been retracted."""
        for decision in reversed(self.history.get(candidate_id, [])):
            if not decision.verdict_id or not self._has_fallen(decision):
                return decision if decision.verdict_id else None
        return None

    def _restored(self, candidate_id: int, kept: Decision | None) -> Decision | None:
        """The revision that brings `kept` back, if one is needed."""
        latest = next(reversed(self.history.get(candidate_id, [])), None)
        if latest is None or not latest.verdict_id:
            return None
        is_alone = kept and kept.origin in BY_RATERS and self.votes[kept.round_id, candidate_id] == 1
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
            reason=(kept.reason if kept else "") or self.reason,
        )

    def _is_settled_again(self, round: Round, kept: Decision | None) -> bool:
        if kept is None:
            return True
        if kept.origin in BY_RATERS and kept.round_id == round.id:
            # A round that added a dimension is settled once: afterwards its base is no longer the decision.
            return not round.only_dimensions
        made_at = self.rounds[kept.round_id or 0].closed_at if kept.origin in BY_RATERS else kept.created_at
        return bool(round.closed_at and made_at and round.closed_at > made_at)
