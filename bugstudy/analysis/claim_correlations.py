"""Judge whether projects rank codes alike."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bugstudy.analysis import inference
from bugstudy.analysis.axes import overlaps, top_axis
from bugstudy.analysis.claim_results import FAILS, HOLDS, UNTOLD, Outcome
from bugstudy.analysis.claim_subjects import Subject
from bugstudy.analysis.shares import TAIL, Measure
from bugstudy.analysis.survey.account import account_of
from bugstudy.analysis.table import fixed, rounded
from bugstudy.errors import Refusal

# With fewer bugs in a project, resamples only repeat its sample.
FEWEST_BUGS = 30
# Coefficients held at once, and computed in all, which bound the memory and the time.
BATCH_CELLS, MOST_CELLS, FEWEST_RESAMPLES = 10**6, 10**7, 200
# Stands in for a share that is not in doubt.
MOST_EFFECTIVE_BUGS = 1e12
SLACK = 1e-9


@dataclass(frozen=True)
class Correlation:
    computed: str
    outcome: Outcome
    remark: str
    holds_by_rounding: bool = False


def correlation_judged(subject: Subject, at_least: str, measure: Measure, refuting_tail: float | None) -> Correlation:
    """With no `refuting_tail`, the bugs are described and not taken as a sample."""
    dataset, stated, projects = subject.dataset, float(at_least), subject.projects()
    if len(projects) < 2:
        return Correlation("–", UNTOLD, "It needs bugs in two projects.")
    axis = top_axis(dataset, subject.dimension)
    codes = [code for code in axis.values() if dataset.count(*subject.base, code)]
    bases = [(*subject.base, f"project:{project.id}") for project in projects]
    shares = [[measure((code,), base) for base in bases] for code in codes]
    fractions = np.array([[share.fraction for share in row] for row in shares])
    matrix = inference.rank_correlations(fractions)
    if np.isnan(matrix).any():
        return Correlation("–", UNTOLD, "In some project all codes have the same count.")
    firsts, seconds = np.triu_indices(len(projects), 1)
    pair = int(matrix[firsts, seconds].argmin())
    lowest, decimals = float(matrix[firsts[pair], seconds[pair]]), max(2, len(at_least.partition(".")[2]))
    names = f"{projects[firsts[pair]].name} against {projects[seconds[pair]].name}"

    is_seen, by_rounding = lowest >= stated - SLACK, False
    if refuting_tail is None:
        by_rounding = not is_seen and rounded(lowest, decimals) >= stated
        outcome = HOLDS if is_seen or by_rounding else FAILS
        remark = f"It reaches {at_least} once rounded." if by_rounding else ""
    elif min(dataset.count(*base) for base in bases) < FEWEST_BUGS:
        outcome, remark = UNTOLD, f"A project with fewer than {FEWEST_BUGS} bugs has too few to tell."
    else:
        sizes = np.array([[min(share.effective_bugs, MOST_EFFECTIVE_BUGS) for share in row] for row in shares])
        outcome, remark = _generalised(fractions, sizes, lowest, stated, refuting_tail)
    if refuting_tail is None and not overlaps(dataset, axis) and fractions.size <= inference.MOST_TESTED_CELLS // 10:
        with suppress(Refusal):
            rows, columns = [dataset.mask(code) for code in codes], [dataset.mask(*base) for base in bases]
            test = inference.association(account_of(dataset).sample(*subject.base), rows, columns)
            if not isinstance(test, str) and test.p_value < 2 * TAIL:
                remark += f" This is about ranks: the shares do differ between projects ({test})."
    return Correlation(f"{fixed(lowest, decimals + 1)} (lowest: {names})", outcome, remark.strip(), by_rounding)


def _generalised(
    fractions: NDArray[np.float64], sizes: NDArray[np.float64], lowest: float, stated: float, refuting_tail: float
) -> tuple[Outcome, str]:
    lowests = _resampled_lowests(fractions, sizes)
    support = float((lowests >= stated - SLACK).mean())
    remark = f"True in {fixed(100 * support, 1)}% of {len(lowests):,} resamples."
    if lowest >= stated - SLACK:
        return HOLDS if support >= 1 - TAIL else UNTOLD, remark
    # Noise scrambles ranks, so a sample falls short of the truth as its resamples fall short of it. That estimate is
    # rough, so it is held to a stricter level, and noise must be ruled out for at least one pair of codes.
    reach = 2 * lowest - np.quantile(lowests, refuting_tail / 5)
    if support <= refuting_tail and reach < stated - SLACK and _has_clear_reversal(fractions, sizes, refuting_tail):
        return FAILS, remark
    return UNTOLD, f"{remark} Sampling alone lowers a rank correlation, and could explain this shortfall."


def _has_clear_reversal(fractions: NDArray[np.float64], sizes: NDArray[np.float64], tail: float) -> bool:
    """Whether two projects clearly put some two codes in opposite orders, allowing for all that are tried."""
    from scipy.special import ndtri

    codes, projects = fractions.shape
    needed, variances = -ndtri(tail / (projects * math.comb(codes, 2))), fractions / sizes
    for fraction, variance in zip(fractions, variances, strict=True):
        gaps, noise = fraction - fractions, needed * np.sqrt(variance + variances)
        if ((gaps > noise).any(axis=1) & (gaps < -noise).any(axis=1)).any():
            return True
    return False


def _resampled_lowests(fractions: NDArray[np.float64], sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    """The lowest coefficient between two projects, in new samples as precise as this one. Rows are codes."""
    cells = max(sizes.size, sizes.shape[1] ** 2)
    resamples = min(inference.RESAMPLES, max(FEWEST_RESAMPLES, MOST_CELLS // cells))
    batch, chance = min(resamples, max(1, BATCH_CELLS // cells)), np.random.default_rng(inference.SEED)
    lowests = []
    for _ in range(math.ceil(resamples / batch)):
        drawn = chance.poisson(fractions * sizes, size=(batch, *sizes.shape)) / sizes
        # Sizes differ a little between codes, which must not break ties between equal counts.
        counts = np.rint(drawn * sizes.max(axis=0))
        lowests.append(np.nan_to_num(inference.rank_correlations(counts).min(axis=(1, 2)), nan=-1))
    return np.concatenate(lowests)[:resamples]
