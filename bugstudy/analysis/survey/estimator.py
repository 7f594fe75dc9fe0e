"""Shares and numbers of bugs for all of a study's candidates, from a random sample of them. See docs/estimates.md."""

import math
from dataclasses import dataclass

import numpy as np

from bugstudy.analysis.dataset import ITEM_CONDITIONS, Dataset
from bugstudy.analysis.shares import TAIL, Conditions, Measure, Share, counted_shares
from bugstudy.analysis.survey.design import FEWEST_DRAWN, Floats, Mask, Weights
from bugstudy.analysis.survey.expectations import Expectations
from bugstudy.analysis.survey.frame import Frame
from bugstudy.errors import Refusal
from bugstudy.wording import counted

# A sample that met none of a rare kind of error does not show that there is none. This many are allowed for.
UNSEEN_ERRORS = 1.5
# With this many cases of a code, the sample shows its variance well enough.
COMMON_CASES = 20
NOT_DRAWN = (
    "There is no estimate, since no decided item was drawn at random: such items need not be like the rest. "
    "Close a round that draws a sample of the candidates, or import one as a random sample."
)


@dataclass(frozen=True)
class Amount:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Ratio:
    share: Share
    # Of the share, as the sample shows it, with nothing allowed for unseen errors.
    variance: float
    # The estimated number of bugs that it is a share of.
    base: float
    # What the interval adds to the variance for unseen errors.
    allowance: float = 0

    @property
    def percent(self) -> Amount:
        return Amount(self.share.percent, *bounds(self.share))


def bounds(share: Share) -> tuple[float, float]:
    """Wilson's 95% interval in percent. For a few bugs it is too narrow on one side, so Poisson's takes over there."""
    from scipy.special import gammaincinv

    low, high = share.interval()
    if math.isinf(share.effective_bugs):
        return share.percent, share.percent
    hits, misses = (share.effective_bugs * part for part in (share.fraction, 1 - share.fraction))
    if 0 < hits < 8:
        low = min(low, 100 * float(gammaincinv(hits, TAIL)) / share.effective_bugs)
    if 0 < misses < 8:
        high = max(high, 100 - 100 * float(gammaincinv(misses, TAIL)) / share.effective_bugs)
    return low, high


def dataset_measure(dataset: Dataset) -> Measure:
    """For statements that generalise: estimates where a random sample stands for undecided items, and else counts."""
    return estimator_of(dataset).measure if has_sample(dataset) else counted_shares(dataset)


def has_sample(dataset: Dataset) -> bool:
    population = dataset.population
    return population is not None and len(population.decided_ids) < len(population.ids)


def is_unequal(dataset: Dataset) -> bool:
    return has_sample(dataset) and estimator_of(dataset).frame.design.is_unequal


def estimator_of(dataset: Dataset) -> "Estimator":
    if "estimator" not in dataset.derived:
        dataset.derived["estimator"] = Estimator(dataset)
    return dataset.derived["estimator"]


class Estimator:
    """Conditions are those of `Dataset`. A filter only narrows the result: the models are corrected on all labels."""

    def __init__(self, dataset: Dataset) -> None:
        self.frame = Frame(dataset)
        self.models = Expectations(self.frame)
        self._weights: dict[Conditions, Weights] = {}

    def weights(self, *conditions: str) -> Weights:
        """For the candidates that meet the conditions on projects and days. Refuses where no estimate can be made."""
        key = tuple(each for each in conditions if each.partition(":")[0] in ITEM_CONDITIONS)
        if key not in self._weights:
            self._weights[key] = self._checked(self.frame.part(*key))
        return self._weights[key]

    def _checked(self, part: Mask) -> Weights:
        if not self.frame.whole.population and any(project.undecided for project in self.frame.dataset.projects):
            raise Refusal(NOT_DRAWN)
        weights, waiting = self.frame.design.weights(part), part & self.frame.is_waiting
        # Each could turn out either way. Together they may move a share by half its largest standard error.
        waiting_share = (1 / self.frame.design.chance[waiting]).sum() / max(part.sum(), 1)
        if waiting_share > 0.25 / math.sqrt(int(np.count_nonzero(weights.weight)) or 1):
            raise Refusal(
                f"There is no estimate while the adjudicators have {counted(int(waiting.sum()), 'drawn item')} left. "
                "They are the hard ones, so leaving them out would bias it."
            )
        if weights.is_too_small:
            raise Refusal(f"There is no estimate, since fewer than {FEWEST_DRAWN} drawn items are decided.")
        if not weights.strata and (part & ~weights.covered).any() and not (part & self.frame.design.is_drawn).any():
            raise Refusal(NOT_DRAWN)
        return weights

    def ratio(self, conditions: Conditions, base: Conditions, *, uses_models: bool = True) -> Ratio:
        """Of the bugs that meet `base`, the share that also meets `conditions`: a ratio of two totals over items."""
        weights, cell = self.weights(*base), (*base, *conditions)
        expected = [self.models.expected(each, weights) if uses_models else None for each in (cell, base)]
        if any(each is None for each in expected):
            expected = [None, None]
        (top, top_errors), (bottom, bottom_errors) = map(self._total, (cell, base), expected, [weights] * 2)
        if not bottom:
            return Ratio(Share(0, 0), 0, 0)
        fraction = min(top / bottom, 1)
        variance = weights.variance(top_errors - fraction * bottom_errors) / bottom**2
        plain = self._plain_size(weights, base, bottom)
        allowance = self._unseen(weights, expected[0] is not None, _fewer(fraction, plain)) / bottom**2
        return Ratio(_share(fraction, variance + allowance, plain), variance, bottom, allowance)

    def bugs(self, *conditions: str, uses_models: bool = True) -> Amount:
        """How many bugs meet the conditions. It is never below the number that people have found."""
        weights = self.weights(*conditions)
        expected = self.models.expected(conditions, weights) if uses_models else None
        total, errors = self._total(conditions, expected, weights)
        if not weights.unit_variance:
            return Amount(total, total, total)
        found = self.frame.per_item(conditions)[weights.covered]
        # As a share of the most that the items could hold, so that the interval leans away from zero.
        most = int(weights.covered.sum()) * max(found.max(), 1)
        fraction, plain = min(total / most, 1), weights.covered.sum() ** 2 / weights.unit_variance
        unseen = self._unseen(weights, expected is not None, _fewer(fraction, plain))
        variance = (weights.variance(errors) + unseen) / most**2
        low, high = (most * bound / 100 for bound in bounds(_share(fraction, variance, plain)))
        # Where every drawn item held one bug, others may still hold two.
        high = max(high, 2 * total - low) if _fewer(fraction, plain) < 1 and fraction > 0.5 else high
        return Amount(total, max(low, float(found.sum())), max(high, total))

    def measure(self, conditions: Conditions, base: Conditions) -> Share:
        """For a statement beyond these candidates, which are themselves only so many bugs."""
        ratio = self.ratio(conditions, base)
        if not ratio.base:
            return ratio.share
        return Share(ratio.share.fraction, 1 / (1 / ratio.share.effective_bugs + 1 / ratio.base))

    def _total(self, conditions: Conditions, expected: Floats | None, weights: Weights) -> tuple[float, Floats]:
        """What the models expect of all items, plus their errors on the sample, each times the items it stands for."""
        found = self.frame.per_item(conditions)
        guess = np.zeros(len(found)) if expected is None else np.where(weights.counted, found, expected)
        total = guess[weights.covered].sum() + weights.weight @ (found - guess)
        return max(float(total), float(found[weights.covered].sum())), found - guess

    def _plain_size(self, weights: Weights, base: Conditions, bugs: float) -> float:
        """How many independent bugs the sample is worth by its weights alone."""
        found = self.frame.per_item(base)
        spread = sum(
            (1 - len(rows) / size) * ((weights.weight[rows] * found[rows]) ** 2).sum() for rows, size in weights.strata
        )
        if not spread and weights.unit_variance:
            # The sample met no such bug, yet the items that it stands for may hold some.
            spread = weights.unit_variance / len(weights.sample)
        return bugs**2 / spread if spread else math.inf

    def _unseen(self, weights: Weights, uses_models: bool, cases: float) -> float:
        """With no model, Wilson's interval allows for these by itself, unless a rare code's items weigh unequally."""
        if not (weights.strata and (uses_models or self.frame.design.is_unequal)):
            return 0
        errors = UNSEEN_ERRORS * (1 if uses_models else max(0, 1 - cases / COMMON_CASES))
        return weights.unit_variance * errors / weights.even_size


def _share(fraction: float, variance: float, plain: float) -> Share:
    """With the number of independent bugs that would give that variance. `plain` is the sample's by its weights."""
    size = fraction * (1 - fraction) / variance if 0 < fraction < 1 and variance > 1e-15 else plain
    # Near 0 and 1, that number shrinks with the share, which is no sign of a small sample.
    return Share(fraction, max(size, plain) if _fewer(fraction, plain) < 1 else size)


def _fewer(fraction: float, size: float) -> float:
    """Of the sample's bugs with the code and without it."""
    return min(fraction, 1 - fraction) * size
