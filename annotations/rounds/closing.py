"""Close a round: people's agreements become decisions, and the rest goes to the adjudicators. A model has no vote."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from annotations.codebooks.changes import proposals_release
from annotations.models import Candidate, Decision, Dispute, Member, Round
from annotations.predictions.sources.members import member_predictions_refresh
from annotations.rounds.seen_evidence import seen_evidence_record
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.decisions import decisions_append, disputes_open
from annotations.verdicts.storage import answers_read, verdicts_create
from bugstudy.database.batching import batches
from bugstudy.errors import Conflict, Refusal

RATERS_DIFFER = "The raters differ."


@transaction.atomic
def round_close(*, round: Round, member: Member | None, allow_unfinished: bool = False) -> None:
    if Round.objects.select_for_update(no_key=True).get(id=round.id).state != Round.State.OPEN:
        raise Conflict(f"{round.name} is not open.")
    # Locking every assignment waits for the submissions under way, and makes later ones see the close.
    assignments = list(round.assignments.select_for_update(no_key=True).values_list("rater_id", "annotation_id"))
    voteless = voteless_ids(round.study_id)
    annotation_ids = [annotation_id for rater_id, annotation_id in assignments if rater_id not in voteless]
    if (unfinished := sum(not given for given in annotation_ids)) and not allow_unfinished:
        # The count of ratings would measure a hidden share.
        some = "Some" if round.sampling.get("twice_percent") else f"{unfinished:,} of {len(annotation_ids):,}"
        raise Refusal(f"{some} ratings are missing. Wait, reassign or close anyway.")
    round.state, round.closed_at, round.closed_by = Round.State.CLOSED, timezone.now(), member
    round.codebook = codebook_of(round.study_id).to_json()
    round.save(update_fields=["state", "closed_at", "closed_by", "codebook"])
    proposals_release(study=round.study)
    if not round.is_imported:
        seen_evidence_record(round=round)
    round_settle(round=round, candidate_ids=set(round.assignments.values_list("candidate_id", flat=True)))


def round_settle(*, round: Round, candidate_ids: Collection[int]) -> None:
    """Decide, or queue for adjudication, these items of a closed round.

    The imported round is settled again whenever its labels change. What it decided from the old ones then gives way.
    """
    for ids in batches(sorted(candidate_ids)):
        _Settlement(round, ids).save()
    member_predictions_refresh(round.study)


def voteless_ids(study_id: int) -> set[int]:
    """The members whose labels decide nothing: models, and those who were set aside."""
    voteless = Member.objects.filter(Q(is_model=True) | Q(is_set_aside=True), study=study_id)
    return set(voteless.values_list("id", flat=True))


class _Rating(NamedTuple):
    verdict_id: int | None
    is_flagged: bool | None
    base_decision_id: int | None


class _Settlement:
    def __init__(self, round: Round, candidate_ids: list[int]) -> None:
        self.round = round
        self.codebook = codebook_of(round.study_id)
        self.training_round_ids = set(round.study.rounds.filter(is_training=True).values_list("id", flat=True))
        candidates = Candidate.objects.filter(id__in=candidate_ids).select_for_update(no_key=True)
        current = Decision.objects.filter(id__in=filter(None, list(candidates.values_list("decision_id", flat=True))))
        self.standing = {decision.candidate_id: decision for decision in current.exclude(verdict=None)}
        self.ratings: dict[int, list[_Rating]] = defaultdict(list)
        assignments = round.assignments.filter(candidate__in=candidate_ids).order_by("id")
        voteless = voteless_ids(round.study_id)
        for row in assignments.values_list(
            "candidate_id", "rater_id", "annotation__verdict_id", "annotation__is_flagged", "base_decision_id"
        ):
            self.ratings[row[0]] += [] if row[1] in voteless else [_Rating(*row[2:])]
        self.answers = answers_read(
            [rating.verdict_id for group in self.ratings.values() for rating in group]
            + [decision.verdict_id for decision in self.standing.values()]
        )
        self.decisions: list[Decision] = []
        self.disputes: list[Dispute] = []

    def save(self) -> None:
        for candidate_id, ratings in self.ratings.items():
            self._settle(candidate_id, ratings)
        unsettled = self._still_in_dispute()
        decisions_append(self.decisions)
        self.round.disputes.filter(candidate__in=self.ratings, opened_by=None).close()
        disputes_open(self.disputes + unsettled)

    def _still_in_dispute(self) -> list[Dispute]:
        """A new decision closes its item's dispute. One that only adds a dimension does not answer it."""
        if not self.round.only_dimensions:
            return []
        decided = [decision.candidate_id for decision in self.decisions]
        waiting = Dispute.objects.filter(candidate__in=decided).open()
        return [dispute.again() for dispute in waiting]

    def _settle(self, candidate_id: int, ratings: list[_Rating]) -> None:
        place: dict[str, Any] = {"candidate_id": candidate_id, "round": self.round}
        verdict_ids = [rating.verdict_id for rating in ratings if rating.verdict_id]
        given = [self.answers[verdict_id] for verdict_id in verdict_ids]
        earlier = self.standing.get(candidate_id)
        earlier_answer = self.answers[earlier.verdict_id] if earlier and earlier.verdict_id else None
        is_own = earlier and earlier.round_id == self.round.id and earlier.origin != Decision.Origin.ADJUDICATION

        reason = given and (self._doubt(ratings, given) or self._clash(ratings[0], given[0], earlier, bool(is_own)))
        if reason:
            self.disputes.append(Dispute(**place, reason=reason, raters_differ=reason is RATERS_DIFFER))
        if reason or not given:
            if earlier and is_own:
                self.decisions.append(Decision(**place, origin=earlier.origin, reason="Its raters' labels changed."))
            return

        answer, verdict_id = given[0], verdict_ids[0]
        if self.round.only_dimensions and earlier_answer:
            answer = answer.added_to(earlier_answer)
            [verdict_id] = verdicts_create([answer], self.codebook)
        origin = Decision.Origin.AGREEMENT if len(given) > 1 else Decision.Origin.SINGLE_RATER
        is_news = not (earlier_answer and answer.agrees_with(earlier_answer, self.codebook))
        if is_news or (earlier and is_own and earlier.origin != origin):
            self.decisions.append(Decision(**place, verdict_id=verdict_id, origin=origin))

    def _doubt(self, ratings: list[_Rating], given: list[Answer]) -> str:
        """Why the raters' answers decide nothing by themselves."""
        in_order = bool(self.round.only_dimensions)
        if not all(given[0].agrees_with(other, self.codebook, in_order=in_order) for other in given[1:]):
            return RATERS_DIFFER
        if any(rating.is_flagged for rating in ratings):
            return "A rater flagged it for discussion."
        if len(given) == 1 and len(ratings) > 1 and not self.round.is_imported:
            return "Only one of its raters answered."
        return ""

    def _clash(self, rating: _Rating, answer: Answer, earlier: Decision | None, is_own: bool) -> str:
        """Why the agreed answer may not simply take the place of the standing decision."""
        if self.round.only_dimensions:
            is_unchanged = earlier and earlier.id == rating.base_decision_id
            return "" if is_unchanged else "The decision changed while the round was open."
        if not earlier or not earlier.verdict_id or is_own:
            return ""
        was_training = earlier.round_id in self.training_round_ids and earlier.origin != Decision.Origin.ADJUDICATION
        if was_training or answer.agrees_with(self.answers[earlier.verdict_id], self.codebook):
            return ""
        return "This round's answer differs from the earlier decision."
