"""Where a study stands, as one member may see it."""

from dataclasses import dataclass

from annotations.access.blindness import decided_items, figures_are_withheld, visible_disputes
from annotations.models import Member, Round, RoundRater
from annotations.rounds.draws import DrawRecord
from annotations.rounds.remedies import round_closed_early


@dataclass(frozen=True)
class Results:
    """The counts that rest on labels."""

    decided: int
    bugs: int
    # Candidates with no decision that wait for no adjudicator.
    unlabelled: int
    # Whether some candidates were drawn at random, and so stand for the undecided ones.
    is_sample: bool


@dataclass(frozen=True)
class Progress:
    candidates: int
    # Without their codebooks.
    rounds: list[Round]
    # The member's own places in open rounds.
    places: list[RoundRater]
    # It can be reopened, for as long as nobody sees a result.
    closed_early: Round | None
    # Those that the member may see. 0 while there is a `closed_early`.
    disputes: int
    # None while blindness or `closed_early` hides them.
    results: Results | None

    @property
    def left_to_label(self) -> int:
        return sum(place.assigned_count - place.submitted_count for place in self.places)

    @property
    def planned_rounds(self) -> list[Round]:
        return [round for round in self.rounds if round.state == Round.State.PLANNED]

    @property
    def open_rounds(self) -> list[Round]:
        return [round for round in self.rounds if round.state == Round.State.OPEN]

    @property
    def closed_rounds(self) -> list[Round]:
        return [round for round in self.rounds if round.state == Round.State.CLOSED]

    @property
    def stage(self) -> int:
        """The number of the group of tabs in which the study's work now lies."""
        if not self.candidates:
            return 1
        if self.open_rounds or not self.results:
            return 2
        if self.disputes:
            return 3
        return 4 if self.results.bugs and not self.planned_rounds else 2


def progress_of(member: Member) -> Progress:
    study, closed_early = member.study, round_closed_early(member.study)
    candidates, results = study.candidates.selected().count(), None
    if not (closed_early or figures_are_withheld(member)):
        decided = decided_items(member)
        count = decided.count()
        results = Results(
            decided=count,
            bugs=decided.bugs_by_project().total(),
            unlabelled=study.candidates.selected().undecided().undisputed().count(),
            is_sample=count < candidates and bool(DrawRecord(study).closed()),
        )
    return Progress(
        candidates=candidates,
        rounds=list(study.rounds.defer("codebook")),
        places=list(member.round_places.filter(round__state=Round.State.OPEN).select_related("round")),
        closed_early=closed_early,
        disputes=0 if closed_early else visible_disputes(member).open().count(),
        results=results,
    )
