"""The record of how candidates were drawn at random."""

from collections.abc import Collection

from django.db.models import Q

from annotations.models import Import, Round, Study
from bugstudy.analysis.population import Stratum


def import_draw_record(*, record: Import, drawn_ids: Collection[int], candidate_ids: Collection[int]) -> None:
    """The file's items are a simple random sample of these candidates."""
    members, drawn = sorted({*candidate_ids, *drawn_ids}), sorted(set(drawn_ids))
    if drawn:
        record.strata.create(study=record.study, member_ids=members, drawn_ids=drawn, chance=len(drawn) / len(members))


def strata_of(study: Study, *, with_open: bool = False) -> list[Stratum]:
    """Of the closed rounds and the standing imports."""
    states = [Round.State.CLOSED, Round.State.OPEN] if with_open else [Round.State.CLOSED]
    stored = study.strata.filter(Q(round__state__in=states) | Q(round=None, source_import__undone_at=None))
    return [Stratum(*row) for row in stored.values_list("member_ids", "drawn_ids", "chance")]


def arrival_ids(study: Study) -> list[int]:
    """Undecided candidates that no draw so far could take."""
    reached = {id for stratum in strata_of(study, with_open=True) if stratum.chance for id in stratum.member_ids}
    undecided = study.candidates.selected().undecided().undisputed().order_by("id")
    return [id for id in undecided.values_list("id", flat=True) if id not in reached]
