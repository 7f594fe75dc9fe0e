"""Where a study stands, as one member may see it."""

from dataclasses import dataclass

from annotations.access import decided_items, figures_are_withheld, visible_disputes
from annotations.models import Member, Round, RoundRater


@dataclass(frozen=True)
class Progress:
    candidates: int
    closed_rounds: int
    open_rounds: int
    # The member's own places in open rounds.
    places: list[RoundRater]
    # None while blindness hides them.
    disputes: int | None = None
    decided: int | None = None
    bugs: int | None = None

    @property
    def left_to_label(self) -> int:
        return sum(place.assigned_count - place.submitted_count for place in self.places)


def progress_of(member: Member) -> Progress:
    study = member.study
    states = list(study.rounds.values_list("state", flat=True))
    figures = {}
    if not figures_are_withheld(member):
        decided = decided_items(study)
        figures = {"decided": decided.count(), "bugs": decided.bugs_by_project().total()}
        figures["disputes"] = visible_disputes(member).open().count()
    return Progress(
        candidates=study.candidates.selected().count(),
        closed_rounds=states.count(Round.State.CLOSED),
        open_rounds=states.count(Round.State.OPEN),
        places=list(member.round_places.filter(round__state=Round.State.OPEN).select_related("round")),
        **figures,
    )
