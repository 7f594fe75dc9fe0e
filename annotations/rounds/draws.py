"""The record of how candidates were drawn at random."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from annotations.models import Import, Remedy, Round, Study
from bugstudy.analysis.population import Stratum
from bugstudy.analysis.survey.screen import EXCLUDED


def import_draw_record(*, record: Import, drawn_ids: Collection[int], candidate_ids: Collection[int]) -> None:
    """The file's items are a simple random sample of these candidates."""
    members, drawn = sorted({*candidate_ids, *drawn_ids}), sorted(set(drawn_ids))
    if drawn:
        record.strata.create(study=record.study, member_ids=members, drawn_ids=drawn, chance=len(drawn) / len(members))


class _Recorded(NamedTuple):
    stratum: Stratum
    round_id: int | None
    # Of its round. An import has none of these.
    state: str | None
    opened_at: datetime | None
    dimension_keys: list[str] | None
    # Of its import.
    undone_at: datetime | None
    id: int


class DrawRecord:
    """All of a study's draws, read once."""

    def __init__(self, study: Study, without_rounds: Collection[int] = ()) -> None:
        """The draws of `without_rounds` do not count, though they kept their items from later draws."""
        self._without_rounds = without_rounds
        self._study, numbers = study, dict[tuple[int | None, int | None], int]()
        rows = study.strata.values_list(
            *("member_ids", "drawn_ids", "chance", "known_ids", "source_import_id", "round_id"),
            *(
                "name",
                "round__sampling__drawn__screen",
                "round__state",
                "round__opened_at",
                "round__only_dimensions",
                "source_import__undone_at",
                "id",
            ),
        )
        self._all = [
            _Recorded(
                replace(
                    Stratum(*row[:4]),
                    draw=numbers.setdefault(row[4:6], len(numbers)),
                    is_screened_out=bool(row[7]) and row[6].endswith(EXCLUDED),
                ),
                row[5],
                *row[8:],
            )
            for row in rows
        ]

    def standing(self, dimension_keys: Collection[str] = ()) -> list[Stratum]:
        """Give the draws that are not void, also those of open rounds: of candidates, or for one of the dimensions."""
        return [
            each.stratum
            for each in self._all
            if each.state != Round.State.VOIDED and not each.undone_at
            if (set(dimension_keys) & set(each.dimension_keys or ()) if dimension_keys else not each.dimension_keys)
        ]

    def closed(self) -> list[Stratum]:
        """Give the draws of candidates that estimates rest on: the closed rounds' and the standing imports'."""
        return [part for parts in self.closed_parts().values() for part in parts]

    def closed_parts(self) -> dict[int, list[Stratum]]:
        """The same, by the id of the stored stratum that each is a part of."""
        voided = self._study.remedies.filter(kind=Remedy.Kind.VOIDED).values_list("round_id", "created_at")
        strata, unused = dict[int, list[Stratum]](), list[_Recorded]()
        for each in (each for each in self._all if not each.dimension_keys):
            is_left_out = each.undone_at or each.round_id in self._without_rounds
            if each.state in (Round.State.OPEN, Round.State.VOIDED) or is_left_out:
                unused.append(each)
                continue
            ended: dict[int | None, datetime] = dict(voided) if unused else {}
            holding = (
                other.stratum
                for other in unused
                if each.opened_at and each.opened_at <= (other.undone_at or ended.get(other.round_id, each.opened_at))
            )
            strata[each.id] = list(_less_likely(each.stratum, list(holding)))
        return strata

    def by_dimension(self) -> dict[str, list[Stratum]]:
        """Give the closed rounds' draws of decided bugs, by the key of each dimension that they asked."""
        strata = defaultdict(list)
        for each in self._all:
            for key in each.dimension_keys or () if each.state == Round.State.CLOSED else ():
                strata[key].append(each.stratum)
        return dict(strata)


def _less_likely(stratum: Stratum, holding: list[Stratum]) -> Iterator[Stratum]:
    """Split a stratum by the chance that its items were free, where draws that do not count were holding some."""
    if not holding:
        yield stratum
        return
    free = dict.fromkeys(stratum.member_ids, 1.0)
    for other in holding:
        free.update({id: free[id] * (1 - other.chance) for id in other.member_ids if id in free})
    for chance in sorted(set(free.values())):
        members, drawn, known = (
            [id for id in ids if free.get(id) == chance]
            for ids in (stratum.member_ids, stratum.drawn_ids, stratum.known_ids)
        )
        yield replace(stratum, member_ids=members, drawn_ids=drawn, known_ids=known, chance=stratum.chance * chance)


def arrival_ids(study: Study) -> list[int]:
    """Undecided candidates that no draw so far could take."""
    record = DrawRecord(study)
    closed = record.closed()
    numbers = {stratum.draw for stratum in closed}
    strata = [*closed, *(stratum for stratum in record.standing() if stratum.draw not in numbers)]
    reached = {id for stratum in strata if stratum.chance for id in stratum.member_ids}
    undecided = study.candidates.selected().undecided().undisputed().order_by("id")
    return [id for id in undecided.values_list("id", flat=True) if id not in reached]
