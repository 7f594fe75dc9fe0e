"""How far a count can be trusted: intervals, the bootstrap over items, and a test of association."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bugstudy.analysis.dataset import Dataset

SEED = 2021
RESAMPLES = 2000
PERMUTATIONS = 9999
# Past this many cells, drawing random tables takes too long for a page.
MOST_TESTED_CELLS = 5000


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval, in percent. It stays sound for rare codes and small totals."""
    from scipy.stats import binomtest

    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return 100 * float(low), 100 * float(high)


def difference_interval(first: tuple[int, int], second: tuple[int, int]) -> tuple[float, float]:
    """Newcombe's 95% interval, in points, for the second share less the first. Each is a count and its total."""
    share_a, share_b = (100 * count / total for count, total in (first, second))
    (low_a, high_a), (low_b, high_b) = share_interval(*first), share_interval(*second)
    difference = share_b - share_a
    return (
        difference - math.hypot(share_b - low_b, high_a - share_a),
        difference + math.hypot(high_b - share_b, share_a - low_a),
    )


def bootstrap_counts(dataset: Dataset, cells: Sequence[tuple[str, ...]]) -> NDArray[np.float64]:
    """The cells' counts in each resample. Items are drawn, not bugs: the bugs of one pull request go together."""
    if not dataset.bugs or not cells:
        return np.zeros((RESAMPLES, len(cells)))
    _, item_of_bug = np.unique([bug.candidate_id for bug in dataset.bugs], return_inverse=True)
    items = int(item_of_bug.max()) + 1
    per_item = np.column_stack([np.bincount(item_of_bug[dataset.mask(*cell)], minlength=items) for cell in cells])
    # Drawing among the distinct kinds of item is the same draw, is quick, and does not depend on ids or their order.
    kinds, frequency = np.unique(per_item, axis=0, return_counts=True)
    draws = np.random.default_rng(SEED).multinomial(items, frequency / items, size=RESAMPLES)
    return draws.astype(float) @ kinds.astype(float)


def holds_rank(counts: NDArray[np.float64], index: int, rank: int) -> NDArray[np.bool_]:
    """For each row of counts, whether one column has this rank with no tie."""
    own = counts[:, [index]]
    return ((counts > own).sum(axis=1) == rank - 1) & ((counts == own).sum(axis=1) == 1) & (own[:, 0] > 0)


def rank_correlations(counts: NDArray[np.float64] | NDArray[np.int64]) -> NDArray[np.float64]:
    """Spearman's coefficient between the columns of a table, or of each in a stack. NaN where a column is flat."""
    from scipy.stats import rankdata

    centred = rankdata(counts, axis=-2) - (counts.shape[-2] + 1) / 2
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

    def __str__(self) -> str:
        freedom = f"{self.degrees_of_freedom} degree{'' if self.degrees_of_freedom == 1 else 's'} of freedom"
        return (
            f"chi-square {self.chi_square:.2f}, {freedom}, permutation p = {self.p_value:.4f}, "
            f"Cramér's V {self.effect_size:.2f}"
        )


def association(counts: NDArray[np.int64]) -> Association | str:
    """Test a table in which each bug counts once, or say why that cannot be done.

    The p-value comes from random tables with the same margins, so it needs no smallest expected count.
    """
    from scipy.stats import MonteCarloMethod, chi2_contingency

    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    (rows, columns), bugs = counts.shape, int(counts.sum())
    if min(rows, columns) < 2 or bugs <= max(rows, columns):
        return "it needs two rows and two columns in use, and more bugs than either"
    if counts.size > MOST_TESTED_CELLS:
        return f"the table has more than {MOST_TESTED_CELLS:,} cells"
    method = MonteCarloMethod(n_resamples=PERMUTATIONS, batch=500, rng=np.random.default_rng(SEED))
    test = chi2_contingency(counts, correction=False, method=method)
    freedom = (rows - 1) * (columns - 1)
    phi_squared = max(0.0, test.statistic / bugs - freedom / (bugs - 1))
    smaller_side = min(side - (side - 1) ** 2 / (bugs - 1) for side in (rows, columns))
    effect_size = math.sqrt(phi_squared / (smaller_side - 1))
    return Association(bugs, float(test.statistic), freedom, float(test.pvalue), effect_size)
