import numpy as np
import pytest
from scipy.stats import binom, chi2_contingency, rankdata

from bugstudy.analysis.inference import association, average_ranks, bootstrap_counts, holds_rank
from bugstudy.analysis.shares import Share
from bugstudy.analysis.survey.account import Sample, account_of
from bugstudy.analysis.tables import one_table
from tests.datasets import B, C, X, Y, bugs, dataset

CELLS = [(f"code:{B}",), (f"code:{C}",)]


def resampled(*rows):
    return bootstrap_counts(data := dataset(*rows), account_of(data).sample(), CELLS)


def association_in(counts):
    rows, columns = (np.repeat(each.ravel(), counts.ravel()) for each in np.indices(counts.shape))
    sample = Sample(np.ones(len(rows)), np.arange(len(rows)), is_even=True, is_plain=True)
    return association(sample, *([each == n for n in range(4)] for each in (rows, columns)))


def test_intervals_are_those_of_newcombes_worked_examples():
    assert Share(81 / 263, 263).interval() == pytest.approx((25.53, 36.62), abs=0.005)
    assert Share(0, 20).interval() == pytest.approx((0, 16.11), abs=0.005)


def test_the_bootstrap_agrees_with_the_binomial_and_ignores_the_order():
    rows = bugs(33, cause=B) + bugs(27, cause=C)
    resamples = resampled(*rows)
    assert holds_rank(resamples, 0, 1).mean() == pytest.approx(binom.sf(30, 60, 33 / 60), abs=0.03)
    assert (resamples == resampled(*reversed(rows))).all()


def test_the_bugs_of_one_item_are_drawn_together():
    resamples = resampled(*bugs(20, cause=B, item=999), *bugs(9, cause=C))
    assert (resamples[:, 0] % 20 == 0).all()
    assert holds_rank(resamples, 0, 1).mean() == pytest.approx(1 - 0.9**10, abs=0.03)


def test_the_p_value_is_right_for_a_sparse_table_where_chi_squares_is_not():
    # Of the 12 places for the first row's one bug, only this one gives so large a statistic.
    counts = np.array([[1, 0, 0, 0], [0, 5, 6, 0], [0, 0, 0, 0]])
    test = association_in(counts)
    assert (test.chi_square, test.degrees_of_freedom) == (pytest.approx(12), 2)
    assert test.p_value == pytest.approx(1 / 12, abs=0.01)
    assert chi2_contingency(counts[:2, :3]).pvalue < 0.01


def test_the_effect_size_runs_from_none_to_full():
    assert association_in(np.array([[10, 20], [20, 40]])).effect_size == 0
    assert association_in(np.array([[30, 0], [0, 30]])).effect_size == pytest.approx(1)


def test_no_test_is_made_where_a_bug_counts_twice_or_there_is_one_column():
    table = one_table(dataset(*bugs(5, cause=B, effect=(X, Y)), *bugs(5, cause=C, effect=X)), "cause-association")
    assert table.rows == {"Project": [10, None, None, None, None], "Effect": [10, None, None, None, None]}
    assert table.notes[2] == "No test against Effect: some bugs count under several codes."


@pytest.mark.parametrize("shape", [(1, 1), (7, 4), (20, 12, 3)])
@pytest.mark.parametrize("values", [[5], [0, 1, 2], range(100), [0.1, 0.5, 0.5, 0.7, 0.9, np.nan]])
def test_ranks_are_scipy_s(shape, values):
    counts = np.random.default_rng(1).choice(values, size=shape)
    np.testing.assert_array_equal(average_ranks(counts), rankdata(counts, axis=-2))
