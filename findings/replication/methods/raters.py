"""Read from the records who rated which items, and in which rounds."""

from collections import defaultdict
from typing import Any, NamedTuple

from findings.replication.records import Records, rounds_as_run
from findings.replication.withdrawn import counted_assignments


class RatedRound(NamedTuple):
    row: dict[str, Any]
    # The ids of each item's raters, by its candidate's id.
    raters: dict[int, set[int]]

    @property
    def name(self) -> str:
        return self.row["name"]

    @property
    def rater_ids(self) -> list[int]:
        return sorted(set().union(*self.raters.values()))


def rated_rounds(records: Records) -> list[RatedRound]:
    """Return the rounds whose ratings count, in the order in which they opened. An undone import's is empty."""
    rated = _rated(records)
    return [RatedRound(row, own) for row in rounds_as_run(records) if (own := _by_item(rated, row["id"]))]


def raters_by_item(
    records: Records, round_id: int | None = None, *, with_withdrawn: bool = False
) -> dict[int, set[int]]:
    """Return the ids of each item's raters, in one round or in all."""
    return _by_item(_rated(records, with_withdrawn=with_withdrawn), round_id)


def _by_item(assignments: list[dict[str, Any]], round_id: int | None) -> dict[int, set[int]]:
    raters = defaultdict(set)
    for row in assignments:
        if round_id in (None, row["round_id"]):
            raters[row["candidate_id"]].add(row["rater_id"])
    return raters


def _rated(records: Records, *, with_withdrawn: bool = False) -> list[dict[str, Any]]:
    """Return the answered assignments of those who count in agreement: people and, in the practice study, its model."""
    members = {row["id"] for row in records["members"] if records["study"]["is_synthetic"] or not row["is_model"]}
    given = {row["id"] for row in records["annotations"] if row["verdict_id"]}
    assignments = records["assignments"] if with_withdrawn else counted_assignments(records)
    return [row for row in assignments if row["annotation_id"] in given and row["rater_id"] in members]
