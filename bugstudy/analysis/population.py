"""A study's candidates as a finite population: how they were drawn, and what models say of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Stands where a code's id would, for "the item holds a bug".
ANY_BUG = 0
LISTS = ("ids", "project_ids", "decided_ids", "waiting_ids", "tried_ids")


@dataclass(frozen=True)
class Stratum:
    """One stratum of one random draw."""

    # The items that it could take, and those that it would have held had an earlier draw not taken them.
    member_ids: Sequence[int]
    drawn_ids: Sequence[int]
    # The chance that it gave each item still available.
    chance: float


@dataclass(frozen=True)
class Predictor:
    """A language model or the classifier. It has not seen the label of an item that it predicts."""

    name: str
    is_classifier: bool
    # Those that it answered, also with "no bug".
    answered_ids: Sequence[int]
    # A candidate's id, a code's id and the confidence in it, for each label.
    labels: Sequence[tuple[int, int, float]]

    @cached_property
    def table(self) -> NDArray[np.float64]:
        return np.array(self.labels, dtype=float).reshape(-1, 3)


class Era(NamedTuple):
    """It lasts until the next begins."""

    name: str
    since: date


@dataclass(frozen=True)
class Population:
    # The first three have a value for each selected candidate.
    ids: Sequence[int]
    project_ids: Sequence[int]
    days: Sequence[date | None]
    decided_ids: Sequence[int]
    # Undecided, and in the adjudicators' queue.
    waiting_ids: Sequence[int]
    strata: Sequence[Stratum]
    # Called only when an estimate is made. Plain tables need no predictions.
    read_predictors: Callable[[], Sequence[Predictor]] = field(default=tuple, compare=False)
    # A prompt was tried on these, and may have been fitted to their labels.
    tried_ids: Sequence[int] = ()

    @cached_property
    def predictors(self) -> Sequence[Predictor]:
        return self.read_predictors()

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: list(getattr(self, name)) for name in LISTS},
            "days": [day and day.isoformat() for day in self.days],
            "strata": list(map(asdict, self.strata)),
            "predictors": list(map(asdict, self.predictors)),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Population":
        return cls(
            stored["ids"],
            stored["project_ids"],
            [day and date.fromisoformat(day) for day in stored["days"]],
            stored["decided_ids"],
            stored["waiting_ids"],
            [Stratum(**stratum) for stratum in stored["strata"]],
            lambda: [Predictor(**predictor) for predictor in stored["predictors"]],
            stored["tried_ids"],
        )

    def renumbered(
        self, candidates: Mapping[int, int], projects: Mapping[int, int], codes: Mapping[int, int]
    ) -> "Population":
        """Under another database's ids. What has been deleted since gets a negative one, which no row has."""

        def new(ids: Sequence[int], known: Mapping[int, int] = candidates) -> list[int]:
            return [known.get(id, -abs(id)) for id in ids]

        def relabelled(predictor: Predictor) -> Predictor:
            labels = [(*new([id]), code and codes[code], sure) for id, code, sure in predictor.labels]
            return replace(predictor, answered_ids=new(predictor.answered_ids), labels=labels)  # type: ignore[arg-type]

        return Population(
            new(self.ids),
            new(self.project_ids, projects),
            self.days,
            new(self.decided_ids),
            new(self.waiting_ids),
            [Stratum(new(each.member_ids), new(each.drawn_ids), each.chance) for each in self.strata],
            lambda: list(map(relabelled, self.predictors)),
            new(self.tried_ids),
        )
