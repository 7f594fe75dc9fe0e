import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from bugstudy.analysis.agreement import NO_ITEMS, ONE_CATEGORY, cohen_kappa
from bugstudy.analysis.ordinal_agreement import ordinal_alpha, weighted_kappa


@pytest.mark.parametrize("weights", ["linear", "quadratic"])
def test_weighted_kappa_is_scikit_learns_also_where_a_step_is_unused(weights):
    random = np.random.default_rng(1)
    for steps in ([0, 1, 2, 3], [0, 1, 4], [2, 5]):
        first = random.choice(steps, 40)
        second = np.where(random.random(40) < 0.5, first, random.choice(steps, 40))
        expected = cohen_kappa_score(first, second, labels=range(6), weights=weights)
        assert weighted_kappa(zip(first, second, strict=True), weights).value == pytest.approx(expected)


def test_the_error_of_weighted_kappa():
    # The dermatologists of the SAS/STAT guide's agreement study.
    matrix = [[10, 4, 1, 0], [5, 10, 12, 2], [2, 4, 12, 5], [0, 2, 6, 13]]
    pairs = [(a, b) for a, row in enumerate(matrix) for b, count in enumerate(row) for _ in range(count)]
    random = np.random.default_rng(1)
    resampled = [weighted_kappa(map(tuple, random.choice(pairs, len(pairs))), "linear").value for _ in range(600)]
    assert weighted_kappa(pairs, "linear").se == pytest.approx(np.std(resampled), rel=0.08)
    two_steps = [(a > 1, b > 1) for a, b in pairs]
    assert weighted_kappa([(int(a), int(b)) for a, b in two_steps], "linear").se == pytest.approx(
        cohen_kappa(two_steps).se
    )


def test_ordinal_alpha_of_krippendorffs_own_example():
    # "Computing Krippendorff's Alpha-Reliability" (2011): four observers and twelve units, with gaps.
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    alpha = ordinal_alpha([int(value) for value in unit if value != "."] for unit in zip(*observers, strict=True))
    assert (round(alpha.value, 3), alpha.n) == (0.815, 11)
    assert alpha.ci_low < alpha.value < alpha.ci_high


def test_what_is_undefined_says_why():
    assert [weighted_kappa(pairs, "linear").reason for pairs in ([], [(1, 1)] * 3)] == [NO_ITEMS, ONE_CATEGORY]
    assert [ordinal_alpha(items).reason for items in ([[1]], [[1, 1]] * 3)] == [NO_ITEMS, ONE_CATEGORY]
