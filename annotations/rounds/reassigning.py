"""Hand a rater's unfinished items to others."""

from collections import defaultdict
from collections.abc import Sequence

from django.db import transaction
from django.db.models import Max, Q
from django.utils import timezone

from annotations.models import Assignment, Member, PasswordReset, Round
from annotations.rounds.opening import round_recount
from annotations.rounds.sampling import hand_over
from annotations.rounds.services import assignments_lock, possible_raters, round_lock
from bugstudy.database.batching import batches
from bugstudy.errors import Refusal


def possible_takers(round: Round) -> list[Member]:
    """The round's raters, and those who cannot have seen anything of it that a rater may not."""
    inside = set(round.raters.values_list("member_id", flat=True))
    earlier = Q(candidate__decision__isnull=False) | Q(candidate__assignments__round__state=Round.State.CLOSED)
    # Everyone outside the round can read its items' earlier labels, and the team's discussion of them.
    was_readable = round.assignments.filter(earlier | Q(candidate__remarks__isnull=False)).exists()
    # A lead who made a password link could have used it.
    resets = PasswordReset.objects.filter(member__user__memberships__in=inside, used_at__gte=round.opened_at)
    had_access = set(resets.values_list("created_by__user_id", flat=True))
    return [
        rater
        for rater in possible_raters(round.study)
        if rater.id in inside or not (was_readable or rater.user_id in had_access)
    ]


@transaction.atomic
def round_reassign(*, member: Member, round: Round, leaver: Member, takers: Sequence[Member]) -> tuple[int, int]:
    """Return how many items moved, and how many could not because every taker already has them.

    What the leaver submitted stays theirs. Their drafts are dropped, never passed on.
    """
    round = round_lock(member, round, Round.State.OPEN)
    assignments_lock(round)
    if not takers or leaver in takers:
        raise Refusal(f"Choose one or more raters other than {leaver}.")
    allowed = possible_takers(round)
    if barred := next((taker for taker in takers if taker not in allowed), None):
        raise Refusal(
            f"{barred} cannot join {round.name}: they are no rater, or could see labels that its raters may not. "
            "Choose one of its raters, or close it and plan another round."
        )
    unfinished = round.assignments.filter(rater=leaver, annotation=None)
    rows = {
        row[0]: row for row in unfinished.order_by("position").values_list("candidate_id", "id", "base_decision_id")
    }
    if not rows:
        raise Refusal(f"{leaver} has nothing left to rate in {round.name}.")
    holders = defaultdict(set)
    for candidate_id, rater_id in round.assignments.values_list("candidate_id", "rater_id"):
        holders[candidate_id].add(rater_id)
    waiting = {place.member_id: place.assigned_count - place.submitted_count for place in round.raters.all()}
    moves = hand_over({item: holders[item] for item in rows}, {taker.id: waiting.get(taker.id, 0) for taker in takers})
    if not moves:
        raise Refusal(f"Those raters already have all of {leaver}'s items, and nobody rates one twice. Add another.")

    last = round.assignments.aggregate(last=Max("position"))["last"]
    for ids in batches(rows[item][1] for item in moves):
        Assignment.objects.filter(id__in=ids).delete()
    Assignment.objects.bulk_create(
        Assignment(round=round, candidate_id=item, rater_id=moves[item], position=n, base_decision_id=rows[item][2])
        for n, item in enumerate((item for item in rows if item in moves), last + 1)
    )
    round_recount(round=round)
    names = [taker.name for taker in takers if taker.id in moves.values()]
    record = {"from": leaver.name, "to": names, "items": len(moves), "on": timezone.now().date().isoformat()}
    round.sampling = round.sampling | {"reassigned": [*round.sampling.get("reassigned", []), record]}
    round.save(update_fields=["sampling"])
    return len(moves), len(rows) - len(moves)
