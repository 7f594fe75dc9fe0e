"""A study's candidates as a finite population: how they were drawn, and what models say of them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Stands where a code's id would, for "the item holds a bug".
ANY_BUG = 0
# The fields of `Population` that are lists of candidates' ids.
LISTS = ("ids", "decided_ids", "waiting_ids", "tried_ids", "removed_ids", "kept_ids", "outside_ids", "shown_ids")

Outcomes = Sequence[tuple[int, int, float]] | NDArray[np.float64]


@dataclass(frozen=True)
class Stratum:
    """One stratum of one random draw."""

    # The items that it could take, and those of earlier draws' frames that it would have held had they been free.
    member_ids: Sequence[int]
    drawn_ids: Sequence[int]
    # The chance that it gave each item still available.
    chance: float
    # The members that no draw had taken, and that it could not take since they were decided or removed by hand.
    known_ids: Sequence[int] = ()
    # The strata of one draw have the same number.
    draw: int = 0
    # A model screened the draw, and excluded these items. Few of them were drawn.
    is_screened_out: bool = False


@dataclass(frozen=True)
class MissedSample:
    """A simple random sample of the items that the selection rule left out."""

    # What it was drawn from, in words, and how many those were.
    noun: str
    pool: int
    drawn_ids: Sequence[int]
    decided_ids: Sequence[int]
    # Those that hold a bug, or report one again.
    bug_ids: Sequence[int]


@dataclass(frozen=True)
class Missed:
    """What recall rounds have found. No item could be in two of the samples."""

    samples: Sequence[MissedSample]
    # How many items the rule left out that none of them could take.
    unsampled: int = 0
    # Whether the rule, the windows or the candidates have changed since the samples were drawn.
    is_outdated: bool = False
    # How many candidates were imported or added by hand, though the rule does not take them.
    added: int = 0


@dataclass(frozen=True)
class Predictor:
    """A language model or the classifier. It has not seen the label of an item that it predicts."""

    name: str
    is_classifier: bool
    # Those that it answered, also with "no bug".
    answered_ids: Sequence[int] | NDArray[np.int64]
    # A candidate's id, a code's id and the confidence in it, for each label.
    labels: Outcomes
    # The same for each code that it thought possible and did not give, with its probability.
    others: Outcomes = ()
    # Its answers for these were withdrawn, as it turned out to have seen a label of the same bug.
    withdrawn_ids: Sequence[int] = ()

    @property
    def table(self) -> NDArray[np.float64]:
        """The rows of both, with a fourth column that is 1 for a label."""
        rows = np.concatenate([_as_array(self.labels), _as_array(self.others)])
        return np.column_stack([rows, np.arange(len(rows)) < len(self.labels)])

    def to_json(self) -> dict[str, Any]:
        def rows(outcomes: Outcomes) -> list[tuple[int, int, float]]:
            ids, code_ids, chances = _as_array(outcomes).T
            return list(zip(ids.astype(int).tolist(), code_ids.astype(int).tolist(), chances.tolist(), strict=True))

        lists = {"labels": rows(self.labels), "others": rows(self.others), "withdrawn_ids": list(self.withdrawn_ids)}
        return vars(self) | {"answered_ids": np.asarray(self.answered_ids, dtype=int).tolist()} | lists


def _as_array(outcomes: Outcomes) -> NDArray[np.float64]:
    return np.asarray(outcomes, dtype=float).reshape(-1, 3)


class Era(NamedTuple):
    """It lasts until the next begins."""

    name: str
    since: date


@dataclass(frozen=True)
class Population:
    # The first three have a value for each candidate that today's rule takes or a person added, and for `removed_ids`.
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
    # Raters could see a model's answer for these.
    shown_ids: Sequence[int] = ()
    # In a draw's frame, and removed by hand since. They stay in that frame, as items with no bug.
    removed_ids: Sequence[int] = ()
    # The rule no longer takes them or their like, and a person chose to keep them.
    kept_ids: Sequence[int] = ()
    # The rule no longer takes them, and they stay selected only for their labels. They are not among `ids`.
    outside_ids: Sequence[int] = ()
    # Each duplicate's id, with its original's.
    duplicates: Sequence[tuple[int, int]] = ()
    # By the dimension's key: the decided items whose bugs were never asked it, and the draws of items to ask it of.
    unasked_ids: Mapping[str, Sequence[int]] = field(default_factory=dict)
    dimension_strata: Mapping[str, Sequence[Stratum]] = field(default_factory=dict)
    missed: Missed | None = None

    @cached_property
    def predictors(self) -> Sequence[Predictor]:
        return self.read_predictors()

    def without(self, ids: Collection[int]) -> "Population":
        """The population of a narrower rule, which leaves out these items."""
        rows = [row for row, id in enumerate(self.ids) if id not in ids]
        return replace(
            self,
            ids=[self.ids[row] for row in rows],
            project_ids=[self.project_ids[row] for row in rows],
            days=[self.days[row] for row in rows],
            read_predictors=lambda: self.predictors,
            missed=None,
        )

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: list(getattr(self, name)) for name in (*LISTS, "project_ids", "duplicates")},
            "days": [day and day.isoformat() for day in self.days],
            "strata": [dict(vars(stratum)) for stratum in self.strata],
            "predictors": [predictor.to_json() for predictor in self.predictors],
            "unasked_ids": dict(self.unasked_ids),
            "dimension_strata": {key: list(map(asdict, strata)) for key, strata in self.dimension_strata.items()},
            "missed": self.missed and asdict(self.missed),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Population":
        """What an earlier release did not keep is empty."""
        missed, drawn_for = stored.get("missed"), stored.get("dimension_strata", {})
        return cls(
            **{name: stored.get(name, []) for name in (*LISTS, "project_ids", "duplicates")},
            days=[day and date.fromisoformat(day) for day in stored["days"]],
            strata=[Stratum(**stratum) for stratum in stored["strata"]],
            read_predictors=lambda: [Predictor(**predictor) for predictor in stored["predictors"]],
            unasked_ids=stored.get("unasked_ids", {}),
            dimension_strata={key: [Stratum(**each) for each in strata] for key, strata in drawn_for.items()},
            missed=missed and Missed(**missed | {"samples": [MissedSample(**each) for each in missed["samples"]]}),
        )

    def renumbered(
        self, candidates: Mapping[int, int], projects: Mapping[int, int], codes: Mapping[int, int]
    ) -> "Population":
        """Under another database's ids. What has been deleted since gets a negative one, which no row has."""

        def new(ids: Sequence[int], known: Mapping[int, int] = candidates) -> list[int]:
            return [known.get(id, -abs(id)) for id in ids]

        def with_new(record: Any, *names: str) -> Any:
            return replace(record, **{name: new(getattr(record, name)) for name in names})

        def relabelled(predictor: Predictor) -> Predictor:
            labels, others = (
                _as_array([(candidates.get(id, -abs(id)), code and codes[code], sure) for id, code, sure in rows])
                for rows in (predictor.labels, predictor.others)
            )
            return replace(with_new(predictor, "answered_ids", "withdrawn_ids"), labels=labels, others=others)

        def redrawn(strata: Sequence[Stratum]) -> list[Stratum]:
            return [with_new(each, "member_ids", "drawn_ids", "known_ids") for each in strata]

        samples = self.missed.samples if self.missed else ()
        samples = [with_new(each, "drawn_ids", "decided_ids", "bug_ids") for each in samples]
        return replace(
            with_new(self, *LISTS),
            project_ids=new(self.project_ids, projects),
            strata=redrawn(self.strata),
            read_predictors=lambda: list(map(relabelled, self.predictors)),
            duplicates=list(map(new, self.duplicates)),
            unasked_ids={key: new(ids) for key, ids in self.unasked_ids.items()},
            dimension_strata={key: redrawn(strata) for key, strata in self.dimension_strata.items()},
            missed=self.missed and replace(self.missed, samples=samples),
        )
