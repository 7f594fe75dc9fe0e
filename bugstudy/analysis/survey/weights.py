"""How many items each labelled one stands for, and the variance of a total under those weights."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.int64]
# The textbook methods serve where weights, and the bugs that share an item, change no variance by more than this.
PLAIN_ENOUGH = 1.1


class Subsample(NamedTuple):
    """Items whose labels in one dimension also stand for those of other decided items."""

    rows: Rows
    # Each one's number of bugs, and its chance of being in the subsample.
    bugs: Floats
    chance: Floats


@dataclass(frozen=True, eq=False)
class Weights:
    # 0 for an item whose label is unknown or unused.
    weight: Floats
    # The same before any subsample.
    first: Floats
    # The rows of each stratum's sample, and the number of items that it stands for.
    strata: tuple[tuple[Rows, float], ...]
    # Items that count once, being in no sample or in a stratum that is wholly decided.
    counted: Mask
    # The items that an estimate speaks of. The others had no chance of being drawn.
    covered: Mask
    subsamples: tuple[Subsample, ...] = ()
    # How many items those stand for that were drawn and lack the label. Others are taken to be like them.
    missing: float = 0
    # The sample's items that a model's screen excluded. Each stands for many, and few of them hold a bug.
    screened_out: Rows = field(default_factory=lambda: np.zeros(0, dtype=np.int64))

    @property
    def is_sampled(self) -> bool:
        return bool(self.strata or self.subsamples)

    @cached_property
    def sample(self) -> Rows:
        """The items that stand for others."""
        is_drawn = np.zeros(len(self.weight), dtype=bool)
        for rows in [rows for rows, _ in self.strata] + [each.rows for each in self.subsamples]:
            is_drawn[rows] = True
        return np.flatnonzero(is_drawn & (self.weight > 0))

    @cached_property
    def even_size(self) -> float:
        """The size of an evenly weighted sample that is as precise (Kish)."""
        weights = self.weight[self.sample]
        return float(weights.sum() ** 2 / (weights**2).sum())

    @cached_property
    def are_even(self) -> bool:
        """Whether the items that have a weight weigh about the same."""
        return is_even(self.weight[self.weight > 0])

    @cached_property
    def variance_of_one(self) -> float:
        """What one more error of size 1 would add to the variance of a total, in an item that no screen excluded."""
        return self._variance_of_one(np.setdiff1d(self.sample, self.screened_out, assume_unique=True))

    @cached_property
    def variance_of_one_screened_out(self) -> float:
        return self._variance_of_one(self.screened_out)

    def _variance_of_one(self, rows: Rows) -> float:
        weights = self.weight[rows]
        return float(self.spread[rows].sum() * (weights**2).sum() / weights.sum() ** 2) if weights.any() else 0

    def subsampled(self, among: Mask, kept: Mask, bugs: Floats, chance: Floats | float = 1) -> "Weights":
        """Let the kept items stand for all of `among`, so that the estimated number of bugs stays the same."""
        rows, weight = np.flatnonzero(kept), np.where(among, 0, self.weight)
        if len(rows) == np.count_nonzero(among):
            return self
        if not len(rows):
            return replace(self, weight=weight)
        raised = (self.weight / np.where(kept, chance, 1))[rows]
        weight[rows] = raised * (self.weight @ (bugs * among)) / (raised @ bugs[rows])
        subsample = Subsample(rows, bugs[rows], np.minimum(self.weight[rows] / weight[rows], 1))
        return replace(self, weight=weight, subsamples=(*self.subsamples, subsample))

    def variance(self, values: Floats) -> float:
        """Of the weighted total of the values: stratified sampling without replacement, then each subsample."""
        total = 0.0
        for rows, size in self.strata:
            weighted, count = self.weight[rows] * values[rows], len(rows)
            squares = weighted @ (self.first[rows] * values[rows]) - weighted.sum() ** 2 / count
            total += max(1 - count / size, 0) * count / (count - 1) * max(float(squares), 0)
        for rows, bugs, chance in self.subsamples:
            weight = self.weight[rows]
            if (count := int(np.count_nonzero(weight))) > 1:
                errors = values[rows] - bugs * (weight @ values[rows]) / (weight @ bugs)
                total += count / (count - 1) * float((1 - chance) @ (weight * errors) ** 2)
        return total

    @cached_property
    def spread(self) -> Floats:
        """What each item adds to the variance of a total, for values that have a variance of 1."""
        spread = np.zeros(len(self.weight))
        for rows, size in self.strata:
            spread[rows] = max(1 - len(rows) / size, 0) * self.weight[rows] * self.first[rows]
        for rows, _, chance in self.subsamples:
            spread[rows] += (1 - chance) * self.weight[rows] ** 2
        return spread

    @cached_property
    def unit_variance(self) -> float:
        return float(self.spread.sum())


def is_even(weight: Floats) -> bool:
    """Whether these weights are as good as equal. A few items that were added by hand move no share visibly."""
    if not len(weight):
        return True
    middle = float(np.median(weight))
    is_within = weight.min() > 0 and weight.max() <= PLAIN_ENOUGH * middle
    return bool(is_within and np.mean(weight < middle / PLAIN_ENOUGH) <= 0.02)
