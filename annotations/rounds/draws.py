"""The record of how candidates were drawn at random."""

from collections.abc import Collection, Iterator

from django.db.models import Q

from annotations.models import Decision, Import, Round, Study
from bugstudy.analysis.population import Stratum

# A draw's last item is hardly ever more than this many average gaps from the end of its pool.
LONGEST_GAP = 7


def import_draw_record(*, record: Import, drawn_ids: Collection[int], candidate_ids: Collection[int]) -> None:
    """The file's items are a simple random sample of these candidates."""
    members, drawn = sorted({*candidate_ids, *drawn_ids}), sorted(set(drawn_ids))
    if drawn:
        record.strata.create(study=record.study, member_ids=members, drawn_ids=drawn, chance=len(drawn) / len(members))


def strata_of(study: Study, *, with_open: bool = False) -> list[Stratum]:
    """Of the closed rounds and the standing imports."""
    states = [Round.State.CLOSED, Round.State.OPEN] if with_open else [Round.State.CLOSED]
    stored = study.strata.filter(Q(round__state__in=states) | Q(round=None, source_import__undone_at=None))
    strata = [Stratum(*row) for row in stored.values_list("member_ids", "drawn_ids", "chance")]
    unrecorded = study.rounds.filter(state__in=states, strata=None, sampling__source="new", sampling__drawn__pool__gt=0)
    for round in unrecorded.defer("codebook").order_by("opened_at"):
        strata += _inferred(round, {id for stratum in strata for id in stratum.drawn_ids})
    return strata


def _inferred(round: Round, drawn_elsewhere: set[int]) -> Iterator[Stratum]:
    """Release 0.1.0 kept only the size of the pool. It drew in proportion, so one stratum is enough."""
    record, earlier = round.sampling["drawn"], round.sampling.get("repeat_round_id")
    assigned = round.assignments.exclude(candidate__assignments__round=earlier) if earlier else round.assignments
    if not (drawn := sorted(set(assigned.values_list("candidate_id", flat=True)))):
        return
    # Ids only grow, so later arrivals have the highest.
    selected = list(round.study.candidates.selected().order_by("id").values_list("id", flat=True))
    members = [id for id in selected if id <= drawn[-1]]
    tail = selected[len(members) : max(record["candidates"], len(members))]
    members += tail if len(tail) <= LONGEST_GAP * record["pool"] / len(drawn) else []
    before = Decision.objects.filter(candidate__study=round.study_id, created_at__lt=round.opened_at)
    known = set(before.values_list("candidate_id", flat=True)) - drawn_elsewhere - set(drawn)
    yield Stratum([id for id in members if id not in known], drawn, min(1, len(drawn) / record["pool"]))


def arrival_ids(study: Study) -> list[int]:
    """Undecided candidates that no draw so far could take."""
    reached = {id for stratum in strata_of(study, with_open=True) if stratum.chance for id in stratum.member_ids}
    undecided = study.candidates.selected().undecided().undisputed().order_by("id")
    return [id for id in undecided.values_list("id", flat=True) if id not in reached]
