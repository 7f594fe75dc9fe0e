"""Open a planned round on a sample that has been drawn."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Count
from django.utils import timezone

from annotations.models import Assignment, Candidate, Round, RoundRater
from bugstudy.errors import Conflict, Refusal


@transaction.atomic
def round_open(*, round: Round, pairs: Sequence[tuple[int, int]]) -> None:
    """`pairs` are (candidate id, rater's member id), in the order in which the raters meet them."""
    if not pairs:
        raise Refusal("The round would have no items. Select candidates first, or draw a larger sample.")
    planned = Round.objects.filter(id=round.id, state=Round.State.PLANNED)
    if not planned.update(state=Round.State.OPEN, opened_at=timezone.now()):
        raise Conflict(f"{round.name} has already been opened.")
    decisions = Candidate.objects.filter(study=round.study_id).values_list("id", "decision_id")
    base_decisions = dict(decisions) if round.only_dimensions else {}
    Assignment.objects.bulk_create(
        (
            Assignment(
                round_id=round.id,
                candidate_id=candidate_id,
                rater_id=rater_id,
                position=position,
                base_decision_id=base_decisions.get(candidate_id),
            )
            for position, (candidate_id, rater_id) in enumerate(pairs)
        ),
        batch_size=5000,
    )
    round_recount(round=round)
    round.refresh_from_db()


def round_recount(*, round: Round) -> None:
    """Call after adding or moving assignments. Someone left with none stays a rater of the round, and so blind."""
    round.raters.update(assigned_count=0, submitted_count=0)
    counts = round.assignments.values_list("rater_id").annotate(Count("id"), Count("annotation_id"))
    for rater_id, assigned, submitted in counts.order_by("rater_id"):
        RoundRater.objects.update_or_create(
            round=round, member_id=rater_id, defaults={"assigned_count": assigned, "submitted_count": submitted}
        )
