"""Quartiles and rank tests for numbers that weigh unequally, or that are still growing, as an open issue's age is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bugstudy.analysis.dataset import Mask
from bugstudy.analysis.inference import score_test
from bugstudy.analysis.ranks import Numbers, RankTest

SLACK = 1e-9


@dataclass(frozen=True)
class Values:
    """Each array has an entry for every value."""

    value: Numbers
    weight: Numbers
    # Values with one number were drawn together.
    item: NDArray[np.int64]
    # Censored: the true value is larger, by an unknown amount.
    is_open: Mask

    def only(self, mask: Mask) -> "Values":
        return Values(self.value[mask], self.weight[mask], self.item[mask], self.is_open[mask])

    def at_or_below(self) -> Numbers:
        """Kaplan and Meier's share at or below each value, in the order of the sorted values."""
        place, ended, at_risk = self._risk_sets(np.ones((len(self.value), 1)))
        return (1 - np.cumprod(1 - ended / at_risk[:, 0]))[np.sort(place)].astype(float)

    def quartiles(self) -> list[float | None]:
        """None for a quartile that lies beyond the last value that is not open."""
        values, shares = np.sort(self.value), self.at_or_below()
        reached = (values[shares >= share - SLACK] for share in (0.25, 0.5, 0.75))
        return [float(each[0]) if len(each) else None for each in reached]

    def against_the_rest(self, own: Mask) -> RankTest | None:
        """The effect size is Cliff's delta, which open values leave undefined (NaN)."""
        if own.all() or not own.any() or not np.ptp(self.value) or self.is_open.all():
            return None
        p_value = self.between([own, ~own])
        if self.is_open.any():
            return RankTest(float("nan"), p_value)
        first, second = (np.average(self._ranks()[each], weights=self.weight[each]) for each in (own, ~own))
        return RankTest(2 * float(first - second), p_value)

    def between(self, groups: Sequence[Mask]) -> float:
        """The p-value of a design-based rank test or, with open values, of a log-rank test. Each is in one group."""
        member = np.column_stack(groups).astype(float)
        shares = self.weight @ member / self.weight.sum()
        scores = self._log_rank(member) if self.is_open.any() else (member - shares) * (self._ranks() - 0.5)[:, None]
        return score_test(self.weight[:, None] * scores / np.sqrt(shares), self.item).p_value

    def _ranks(self) -> Numbers:
        """Weighted mid-ranks, from 0 to 1."""
        place = np.unique(self.value, return_inverse=True)[1]
        tied = np.bincount(place, self.weight)
        return ((tied.cumsum() - tied / 2) / tied.sum())[place]

    def _risk_sets(self, member: Numbers) -> tuple[NDArray[np.int64], Numbers, Numbers]:
        """Each value's place among the distinct ones; then the weight that ends at each, and each group's not below."""
        distinct, place = np.unique(self.value, return_inverse=True)
        here = np.zeros((len(distinct), member.shape[1]))
        np.add.at(here, place, self.weight[:, None] * member)
        ended = np.bincount(place, self.weight * ~self.is_open, len(distinct)).astype(float)
        return place.astype(np.int64), ended, here[::-1].cumsum(axis=0)[::-1]

    def _log_rank(self, member: Numbers) -> Numbers:
        """The score residuals of Lin and Wei, which allow for groups that were watched for different times."""
        place, ended, at_risk = self._risk_sets(member)
        hazard, shares = ended / at_risk.sum(axis=1), at_risk / at_risk.sum(axis=1, keepdims=True)
        expected = member * hazard.cumsum()[place, None] - (hazard[:, None] * shares).cumsum(axis=0)[place]
        return ~self.is_open[:, None] * (member - shares[place]) - expected
