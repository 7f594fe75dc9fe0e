"""Agreement on ordered codes, where a near miss counts for more than a far one. A rating is a place on the scale."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from bugstudy.analysis.agreement import (
    BOOTSTRAP_RESAMPLES,
    BOOTSTRAP_SEED,
    NO_ITEMS,
    ONE_CATEGORY,
    Estimate,
    with_normal_interval,
)

Weights = Literal["linear", "quadratic"]


def weighted_kappa(pairs: Iterable[tuple[int, int]], weights: Weights) -> Estimate:
    """Cohen (1968), with the error of Fleiss, Cohen and Everitt (1969). `observed` counts exact agreement only."""
    cells = Counter(pairs)
    n = cells.total()
    places = sorted({place for cell in cells for place in cell})
    if len(places) < 2:
        return Estimate(n, 1.0, reason=ONE_CATEGORY) if n else Estimate(0, reason=NO_ITEMS)
    shares = np.zeros((len(places), len(places)))
    shares[tuple(np.searchsorted(places, list(cells)).T)] = np.array(list(cells.values())) / n
    distance = np.abs(np.subtract.outer(places, places)) ** (1 if weights == "linear" else 2)
    by_first, by_second = shares.sum(axis=1), shares.sum(axis=0)
    expected = by_first @ distance @ by_second
    kappa = float(1 - (shares * distance).sum() / expected)
    influence = distance - (1 - kappa) * np.add.outer(distance @ by_second, by_first @ distance)
    variance = (shares * (influence - (shares * influence).sum()) ** 2).sum() / (n * expected**2)
    return with_normal_interval(n, float(shares.trace()), kappa, variance)


def ordinal_alpha(items: Iterable[Sequence[int]]) -> Estimate:
    """Krippendorff's, for any number of raters. The interval holds the middle 95% of a seeded bootstrap over items."""
    patterns = Counter(tuple(sorted(item)) for item in items if len(item) > 1)
    if not (n := patterns.total()):
        return Estimate(0, reason=NO_ITEMS)
    places = sorted({place for pattern in patterns for place in pattern})
    counts = np.array([np.bincount(np.searchsorted(places, each), minlength=len(places)) for each in patterns], float)
    weights, sizes = np.array(list(patterns.values())), counts.sum(axis=1)
    observed = float(weights @ ((counts * (counts - 1)).sum(axis=1) / (sizes * (sizes - 1))) / n)

    def alphas(samples: np.ndarray) -> np.ndarray:
        # The ordinal distance between two places is the squared difference of their mean ranks among all ratings.
        totals = samples @ counts
        ranks, ratings = totals.cumsum(axis=1) - totals / 2, totals.sum(axis=1)
        within = (samples * (sizes * (ranks**2 @ counts.T) - (ranks @ counts.T) ** 2) / (sizes - 1)).sum(axis=1)
        overall = ratings * (totals * ranks**2).sum(axis=1) - (totals * ranks).sum(axis=1) ** 2
        is_defined = np.count_nonzero(totals, axis=1) > 1
        return 1 - ((ratings - 1) * within)[is_defined] / overall[is_defined]

    if not (alpha := alphas(weights[None, :])).size:
        return Estimate(n, observed, reason=ONE_CATEGORY)
    resampled = alphas(np.random.default_rng(BOOTSTRAP_SEED).multinomial(n, weights / n, BOOTSTRAP_RESAMPLES))
    low, high = map(float, np.quantile(resampled, [0.025, 0.975]))
    return Estimate(n, observed, float(alpha[0]), float(resampled.std(ddof=1)), low, high)
