"""The bootstrap over items, and tests of association. Each takes its bugs' weights from the sample's account."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bugstudy.analysis.dataset import Dataset, Mask
from bugstudy.analysis.survey.account import Sample

SEED = 2021
RESAMPLES = 2000
PERMUTATIONS = 9999
SMALLEST_P = 0.0001
# Past this many cells, drawing random tables takes too long for a page.
MOST_TESTED_CELLS = 5000


def bootstrap_counts(dataset: Dataset, sample: Sample, cells: Sequence[tuple[str, ...]]) -> NDArray[np.float64]:
    """The cells' counts in each resample. Items are drawn, not bugs: the bugs of one pull request go together."""
    if not sample.weight.any() or not cells:
        return np.zeros((RESAMPLES, len(cells)))
    items, weight = int(sample.item.max()) + 1, np.ones(len(sample.item)) if sample.is_plain else sample.weight
    per_item = np.column_stack([np.bincount(sample.item, weight * dataset.mask(*cell), items) for cell in cells])
    # Drawing among the distinct kinds of item is the same draw, is quick, and does not depend on ids or their order.
    kinds, frequency = np.unique(per_item, axis=0, return_counts=True)
    draws = np.random.default_rng(SEED).multinomial(items, frequency / items, size=RESAMPLES)
    return draws.astype(float) @ kinds.astype(float)


def holds_rank(counts: NDArray[np.float64], index: int, rank: int) -> NDArray[np.bool_]:
    """For each row of counts, whether one column has this rank with no tie."""
    own = counts[:, [index]]
    return ((counts > own).sum(axis=1) == rank - 1) & ((counts == own).sum(axis=1) == 1) & (own[:, 0] > 0)


def average_ranks(counts: NDArray[np.float64] | NDArray[np.int64]) -> NDArray[np.float64]:
    """The ranks within each column, from 1. SciPy's `rankdata` gives the same, but takes most of a second to import."""
    order = np.argsort(counts, axis=-2)
    rising = np.take_along_axis(counts, order, axis=-2)
    places = np.arange(1.0, counts.shape[-2] + 1)[:, None]
    # Equal counts share the mean of their first and last place.
    first = np.where(rising != np.roll(rising, 1, axis=-2), places, 1)
    last = np.where(rising != np.roll(rising, -1, axis=-2), places, len(places))
    first = np.maximum.accumulate(first, axis=-2)
    last = np.flip(np.minimum.accumulate(np.flip(last, axis=-2), axis=-2), axis=-2)
    np.put_along_axis(ranks := np.empty(counts.shape), order, (first + last) / 2, axis=-2)
    return np.where(np.isnan(counts).any(axis=-2, keepdims=True), np.nan, ranks)


def rank_correlations(counts: NDArray[np.float64] | NDArray[np.int64]) -> NDArray[np.float64]:
    """Spearman's coefficient between the columns of a table, or of each in a stack. NaN where a column is flat."""
    centred = average_ranks(counts) - (counts.shape[-2] + 1) / 2
    products = np.swapaxes(centred, -1, -2) @ centred
    squares = np.diagonal(products, axis1=-2, axis2=-1)
    with np.errstate(invalid="ignore"):
        return products / np.sqrt(squares[..., :, None] * squares[..., None, :])


@dataclass(frozen=True)
class Association:
    bugs: int
    chi_square: float
    degrees_of_freedom: int
    p_value: float
    # Cramér's V, with Bergsma's correction for the bias that sparse tables give it.
    effect_size: float
    is_weighted: bool = False

    def __str__(self) -> str:
        freedom = f"{self.degrees_of_freedom} degree{'' if self.degrees_of_freedom == 1 else 's'} of freedom"
        method = "Rao-Scott" if self.is_weighted else "permutation"
        return (
            f"chi-square {self.chi_square:.2f}, {freedom}, {method} p = {self.p_value:.4f}, "
            f"Cramér's V {self.effect_size:.2f}"
        )


class ScoreTest(NamedTuple):
    # The squared length of the summed scores, over what chance alone would give.
    ratio: float
    p_value: float


def score_test(scores: NDArray[np.float64], item: NDArray[np.int64]) -> ScoreTest:
    """Test whether rows of scores add up to zero but for chance, by Satterthwaite's approximation.

    The rows of one item were drawn together. Their spread is taken about zero, which keeps sparse tables safe.
    """
    from scipy.special import chdtrc

    place = np.unique(item, return_inverse=True)[1]
    per_item = np.zeros((int(place.max()) + 1, scores.shape[1]))
    np.add.at(per_item, place, scores)
    products = per_item.T @ per_item if len(per_item) > scores.shape[1] else per_item @ per_item.T
    if not (expected := float(np.trace(products))):
        return ScoreTest(0, 1)
    ratio, freedom = float((per_item.sum(axis=0) ** 2).sum()) / expected, expected**2 / float((products**2).sum())
    return ScoreTest(ratio, float(chdtrc(freedom, ratio * freedom)))


def association(sample: Sample, rows: Sequence[Mask], columns: Sequence[Mask]) -> Association | str:
    """Test whether the rows and columns of bugs are unrelated, or say why that cannot be done.

    For a plain sample the p-value comes from random tables with the same margins, so it needs no smallest expected
    count. For any other it is Rao and Scott's, with the second-order correction.
    """
    from scipy.stats import MonteCarloMethod, chi2_contingency

    first, second = (np.array(each, dtype=float).reshape(len(each), len(sample.weight)).T for each in (rows, columns))
    is_used = (sample.weight > 0) & first.any(axis=1) & second.any(axis=1)
    first, second = (each[is_used][:, each[is_used].any(axis=0)] for each in (first, second))
    shape, bugs = (first.shape[1], second.shape[1]), len(first)
    if min(shape) < 2 or bugs <= max(shape):
        return "it needs two rows and two columns in use, and more bugs than either"
    if math.prod(shape) > MOST_TESTED_CELLS:
        return f"the table has more than {MOST_TESTED_CELLS:,} cells"
    freedom = (shape[0] - 1) * (shape[1] - 1)
    if sample.is_plain:
        method = MonteCarloMethod(n_resamples=PERMUTATIONS, batch=500, rng=np.random.default_rng(SEED))
        test = chi2_contingency((first.T @ second).astype(np.int64), correction=False, method=method)
        effect_size = _cramers_v(test.statistic / bugs, shape, bugs)
        return Association(bugs, float(test.statistic), freedom, float(test.pvalue), effect_size)
    share = sample.weight[is_used] / sample.weight[is_used].sum()
    first, second = ((each - share @ each) / np.sqrt(share @ each) for each in (first, second))
    scores = (share[:, None, None] * first[:, :, None] * second[:, None, :]).reshape(bugs, -1)
    ratio, p_value = score_test(scores, sample.item[is_used])
    size = max(1 / float(share @ share), max(shape) + 1)
    effect_size = _cramers_v(float((scores.sum(axis=0) ** 2).sum()), shape, size)
    return Association(bugs, ratio * freedom, freedom, max(p_value, SMALLEST_P), effect_size, is_weighted=True)


def _cramers_v(phi_squared: float, shape: tuple[int, int], bugs: float) -> float:
    corrected = max(0.0, phi_squared - (shape[0] - 1) * (shape[1] - 1) / (bugs - 1))
    smaller_side = min(side - (side - 1) ** 2 / (bugs - 1) for side in shape)
    return min(math.sqrt(corrected / (smaller_side - 1)), 1)
