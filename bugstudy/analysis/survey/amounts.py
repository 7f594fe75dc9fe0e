"""From weighted totals to shares and numbers with their intervals."""

import math
from dataclasses import dataclass

import numpy as np

from bugstudy.analysis.shares import TAIL, Share
from bugstudy.analysis.survey.design import FEWEST_DRAWN
from bugstudy.analysis.survey.weights import Floats, Weights

# A sample that met none of a rare kind of error does not show that there is none. This many are allowed for.
UNSEEN_ERRORS = 1.5
# A bug that a screen hid raises a total for certain, and moves a share only if its code is unlike the others'.
UNSEEN_IN_A_SHARE = 1
# With this many cases of a code, the sample shows its variance well enough.
COMMON_CASES = 20


@dataclass(frozen=True)
class Amount:
    value: float
    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low


@dataclass(frozen=True)
class Total:
    """An estimated number of bugs. It is never below the number that people have found."""

    value: float
    # For each item: the bugs that people found in it, and the part of that which nothing predicted.
    found: Floats
    errors: Floats
    uses_models: bool = False


@dataclass(frozen=True)
class Ratio:
    share: Share
    # Of the share, as the sample shows it, with nothing allowed for unseen errors.
    variance: float
    # The estimated number of bugs that it is a share of.
    base: float
    # What the interval adds to the variance for unseen errors.
    allowance: float = 0


def with_floors(totals: Floats, floors: Floats) -> Floats:
    """Raise each total to its floor, at the cost of the others, so that their sum stays where it can."""
    if (totals >= floors).all():
        return totals
    above = np.maximum(totals - floors, 0)
    return floors + above * max(float((totals - floors).sum()), 0) / (above.sum() or 1)


def ratio_of(top: Total, bottom: Total, weights: Weights) -> Ratio:
    if not bottom.value:
        return Ratio(Share(0, 0), 0, 0)
    fraction = min(top.value / bottom.value, 1)
    variance = weights.variance(top.errors - fraction * bottom.errors) / bottom.value**2
    plain = _plain_size(weights, bottom)
    allowance = _unseen(weights, top.uses_models, _fewer(fraction, plain)) / bottom.value**2
    if unseen_bugs := UNSEEN_IN_A_SHARE * _unseen_bugs(weights, bottom) / bottom.value**2:
        # The few bugs that were met there may be alike by chance. They are taken to vary as much as any.
        rows, usual = weights.screened_out, fraction * (1 - fraction)
        too_alike = usual * bottom.found[rows] ** 2 - (top.found - fraction * bottom.found)[rows] ** 2
        allowance += usual * unseen_bugs + max(float(weights.spread[rows] @ too_alike), 0) / bottom.value**2
        plain = 1 / (1 / plain + unseen_bugs)
    share = _share(
        fraction, (variance + allowance) * _uncertainty(weights), plain, min(1, weights.missing / bottom.value)
    )
    return Ratio(share, variance, bottom.value, allowance)


def amount_of(total: Total, weights: Weights, *, part: float = 1, lost: float = 0) -> Amount:
    """Give a total its 95% interval. It is `part` of all bugs, and `lost` items may no longer hold what it assumes."""
    value, found = total.value, total.found[weights.covered]
    low = high = value
    if weights.unit_variance:
        # As a share of the most that the items could hold, so that the interval leans away from zero.
        most = int(weights.covered.sum()) * max(found.max(), 1)
        fraction, plain = min(value / most, 1), weights.covered.sum() ** 2 / weights.unit_variance
        unseen = _unseen(weights, total.uses_models, _fewer(fraction, plain))
        variance, scale = weights.variance(total.errors) + unseen, _uncertainty(weights) / most**2
        low, high = (most * bound / 100 for bound in _share(fraction, variance * scale, plain).estimate_interval())
        if unseen_bugs := UNSEEN_ERRORS * _unseen_bugs(weights, total):
            high = most * _share(fraction, (variance + unseen_bugs) * scale, plain).estimate_interval()[1] / 100
        # Where every drawn item held one bug, others may still hold two.
        high = max(high, 2 * value - low) if _fewer(fraction, plain) < 1 and fraction > 0.5 else high
    low -= part * (weights.missing + lost)
    return Amount(value, min(max(low, float(found.sum())), value), max(high + weights.missing, value))


def _plain_size(weights: Weights, base: Total) -> float:
    """How many independent bugs the sample is worth by its weights alone."""
    spread = float(weights.spread @ base.found**2)
    if not spread and weights.unit_variance:
        # The sample met no such bug, yet the items that it stands for may hold some.
        spread = weights.unit_variance / len(weights.sample)
    return base.value**2 / spread if spread else math.inf


def _uncertainty(weights: Weights) -> float:
    """Korn and Graubard's factor on a variance, which a small or uneven sample shows only roughly."""
    from scipy.special import ndtri, stdtrit

    return (
        float(stdtrit(max(weights.even_size - 1, FEWEST_DRAWN - 1), TAIL) / ndtri(TAIL)) ** 2
        if len(weights.sample)
        else 1
    )


def _unseen(weights: Weights, uses_models: bool, cases: float) -> float:
    """With no model, Wilson's interval allows for these by itself, unless a rare code's items weigh unequally."""
    errors = UNSEEN_ERRORS * (1 if uses_models else max(0, 1 - cases / COMMON_CASES))
    if not (errors and weights.unit_variance) or (not uses_models and weights.are_even):
        return 0
    return errors * weights.variance_of_one


def _unseen_bugs(weights: Weights, total: Total) -> float:
    """The variance of one more bug among the items that a screen excluded, while the sample has met few there."""
    seen = np.count_nonzero(total.found[weights.screened_out])
    return max(0, 1 - seen / COMMON_CASES) * weights.variance_of_one_screened_out


def _share(fraction: float, variance: float, plain: float, missing: float = 0) -> Share:
    """With the number of independent bugs that would give that variance. `plain` is the sample's by its weights."""
    size = fraction * (1 - fraction) / variance if 0 < fraction < 1 and variance > 1e-15 else plain
    # Near 0 and 1, that number shrinks with the share, which is no sign of a small sample.
    return Share(fraction, max(size, plain) if _fewer(fraction, plain) < 1 else size, missing)


def _fewer(fraction: float, size: float) -> float:
    """Of the sample's bugs with the code and without it."""
    return min(fraction, 1 - fraction) * size if 0 < fraction < 1 else 0
