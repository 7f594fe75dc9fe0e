"""A share with its precision: all that claims need to know in order to generalise from a sample."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bugstudy.analysis.dataset import Dataset

Conditions = tuple[str, ...]
# The chance of missing the truth on one side, for a 95% interval.
TAIL = 0.025


@dataclass(frozen=True)
class Share:
    # From 0 to 1.
    fraction: float
    # How many independent bugs would be as precise. 0 where nothing is known, and infinite where nothing is in doubt.
    effective_bugs: float

    @property
    def percent(self) -> float:
        return 100 * self.fraction

    def exact_interval(self, tail: float = TAIL) -> tuple[float, float]:
        """Clopper and Pearson's, in percent. Verdicts rest on it, as it errs no more than it says for rare codes."""
        from scipy.special import betaincinv

        if math.isinf(self.effective_bugs):
            return self.percent, self.percent
        hits, misses = self.fraction * self.effective_bugs, (1 - self.fraction) * self.effective_bugs
        low = betaincinv(hits, misses + 1, tail) if hits else 0
        high = betaincinv(hits + 1, misses, 1 - tail) if misses else 1
        return 100 * float(low), 100 * float(high)

    def interval(self, tail: float = TAIL) -> tuple[float, float]:
        """Wilson's, in percent."""
        from scipy.special import ndtri

        spread = float(ndtri(tail)) ** 2 / self.effective_bugs
        reach = math.sqrt(spread * self.fraction * (1 - self.fraction) + spread**2 / 4)
        low, high = ((self.fraction + spread / 2 + side * reach) / (1 + spread) for side in (-1, 1))
        return 100 * max(low, 0), 100 * min(high, 1)

    def change_interval(self, earlier: "Share", tail: float = TAIL) -> tuple[float, float]:
        """Newcombe's, in points, for this share less one from another sample."""
        (low, high), (earlier_low, earlier_high) = self.interval(tail), earlier.interval(tail)
        change = self.percent - earlier.percent
        return (
            change - math.hypot(self.percent - low, earlier_high - earlier.percent),
            change + math.hypot(high - self.percent, earlier.percent - earlier_low),
        )


# Of the bugs that meet the second conditions, the share that also meets the first. It may raise a Refusal that says
# why there is none.
Measure = Callable[[Conditions, Conditions], Share]


def counted_shares(dataset: Dataset) -> Measure:
    """For a simple random sample of items. The bugs of one item are often alike, and then count as fewer."""

    @cache
    def item_of_bug() -> NDArray[np.intp]:
        return np.unique([bug.candidate_id for bug in dataset.bugs], return_inverse=True)[1]

    def measure(conditions: Conditions, base: Conditions) -> Share:
        in_base = dataset.mask(*base)
        if not in_base.any():
            return Share(0, 0)
        hits, items = dataset.mask(*conditions)[in_base], item_of_bug()[in_base]
        fraction, bugs = float(hits.mean()), len(hits)
        if fraction in (0, 1):
            return Share(fraction, bugs**2 / float((np.bincount(items) ** 2).sum()))
        variance = float((np.bincount(items, weights=hits - fraction) ** 2).sum()) / bugs**2
        return Share(fraction, bugs if variance == 0 else min(bugs, fraction * (1 - fraction) / variance))

    return measure
