"""Where a study stands, as one member may see it."""

from dataclasses import dataclass

from annotations.access import decided_items, figures_are_withheld, visible_disputes
from annotations.models import Member, Round, RoundRater
from annotations.rounds.remedies import round_closed_early


@dataclass(frozen=True)
class Progress:
    candidates: int
    closed_rounds: int
    open_rounds: int
    # The member's own places in open rounds.
    places: list[RoundRater]
    # It can be reopened, for as long as nobody sees a result.
    closed_early: Round | None
    # None while blindness or `closed_early` hides them.
    disputes: int | None = None
    decided: int | None = None
    bugs: int | None = None

    @property
    def left_to_label(self) -> int:
        return sum(place.assigned_count - place.submitted_count for place in self.places)


def progress_of(member: Member) -> Progress:
    study = member.study
    states = list(study.rounds.values_list("state", flat=True))
    figures, closed_early = {}, round_closed_early(study)
    if not (closed_early or figures_are_withheld(member)):
        decided = decided_items(study)
        figures = {"decided": decided.count(), "bugs": decided.bugs_by_project().total()}
        figures["disputes"] = visible_disputes(member).open().count()
    return Progress(
        candidates=study.candidates.selected().count(),
        closed_rounds=states.count(Round.State.CLOSED),
        open_rounds=states.count(Round.State.OPEN),
        places=list(member.round_places.filter(round__state=Round.State.OPEN).select_related("round")),
        closed_early=closed_early,
        **figures,
    )
