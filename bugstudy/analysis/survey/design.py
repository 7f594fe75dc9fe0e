"""How many items each labelled one stands for, from how the items were really drawn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bugstudy.analysis.population import Population

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

# A stratum with fewer joins its neighbour, and a part of the study with fewer gets no estimate.
FEWEST_DRAWN = 5


@dataclass(frozen=True)
class Design:
    """Each array has a value for every candidate."""

    # Items with one number met the same strata in every draw, so several rounds from one pool are one sample.
    group: NDArray[np.int64]
    # Of being taken by any draw.
    chance: Floats
    is_drawn: Mask
    is_decided: Mask
    # A model's errors on the items that its prompt was tried on say too little of its errors on the others.
    is_tried: Mask

    @classmethod
    def of(cls, population: Population) -> "Design":
        known = np.asarray(population.ids, dtype=np.int64)
        group, missed = np.zeros(len(known), dtype=np.int64), np.ones(len(known))
        drawn: list[int] = []
        for stratum in population.strata:
            inside = np.isin(known, stratum.member_ids)
            group[inside] = group.max(initial=0) + 1 + np.unique(group[inside], return_inverse=True)[1]
            missed[inside] *= 1 - stratum.chance
            drawn += stratum.drawn_ids
        masks = (np.isin(known, ids) for ids in (drawn, population.decided_ids, population.tried_ids))
        return cls(group, 1 - missed, *masks)

    @cached_property
    def is_unequal(self) -> bool:
        """Whether plain counts of the decided items would give some kinds too much weight."""
        if self.is_decided.all() or not self.is_decided.any():
            return False
        chance = np.where(self.is_drawn, self.chance, 1)[self.is_decided]
        # A few items that were added by hand move no share visibly.
        return bool(np.mean(np.abs(chance / np.median(chance) - 1) > 0.1) > 0.02)

    def weights(self, part: Mask | None = None) -> "Weights":
        """For all candidates, or a part of them such as one project's."""
        part = np.ones(len(self.group), dtype=bool) if part is None else part
        unfinished = np.isin(self.group, self.group[part & ~self.is_decided])
        frame = part & unfinished & (self.chance > 0) & ~(self.is_tried & self.is_decided)
        # Inside a frame, an item that was decided without being drawn could be of any kind, so it stands for nothing.
        sample = frame & self.is_drawn & self.is_decided
        counted = part & self.is_decided & ~frame
        weight, strata = counted.astype(float), []
        for members in self._joined(frame, sample):
            rows = np.flatnonzero(members & sample)
            weight[rows] = (1 / self.chance[rows]) * members.sum() / (1 / self.chance[rows]).sum()
            strata.append((rows, int(members.sum())))
        covered = counted | frame if strata else counted
        return Weights(weight, tuple(strata), counted, covered, is_too_small=bool(frame.any() and not strata))

    def _joined(self, frame: Mask, sample: Mask) -> list[Mask]:
        """The groups, with those that have too few drawn items joined to others of a like chance."""
        groups, first = np.unique(self.group[frame], return_index=True)
        drawn = np.bincount(self.group[sample], minlength=groups.max(initial=0) + 1)
        joined: list[list[int]] = [[]]
        for group in groups[np.argsort(self.chance[frame][first], kind="stable")]:
            joined[-1].append(group)
            if drawn[joined[-1]].sum() >= FEWEST_DRAWN:
                joined.append([])
        if (rest := joined.pop()) and joined:
            joined[-1] += rest
        return [frame & np.isin(self.group, members) for members in joined]


@dataclass(frozen=True, eq=False)
class Weights:
    # 0 for an item whose label is unknown or unused.
    weight: Floats
    # The rows of each stratum's sample, and the number of items that it stands for.
    strata: tuple[tuple[NDArray[np.int64], int], ...]
    # Items that count once, being in no sample or in a stratum that is wholly decided.
    counted: Mask
    # The items that an estimate speaks of. The others had no chance of being drawn.
    covered: Mask
    is_too_small: bool

    @cached_property
    def sample(self) -> NDArray[np.int64]:
        return np.flatnonzero((self.weight > 0) & ~self.counted)

    @cached_property
    def even_size(self) -> float:
        """The size of an evenly weighted sample that is as precise (Kish)."""
        weights = self.weight[self.sample]
        return float(weights.sum() ** 2 / (weights**2).sum())

    def variance(self, values: Floats) -> float:
        """Of the weighted total of the values, in stratified sampling without replacement."""
        return sum(
            (1 - len(rows) / size) * len(rows) * float(np.var(self.weight[rows] * values[rows], ddof=1))
            for rows, size in self.strata
        )

    @cached_property
    def unit_variance(self) -> float:
        """The same for values with a variance of 1."""
        return sum((1 - len(rows) / size) * float((self.weight[rows] ** 2).sum()) for rows, size in self.strata)
