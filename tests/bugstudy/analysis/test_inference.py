import numpy as np
import pytest
from scipy.stats import binom, chi2_contingency

from bugstudy.analysis.inference import association, bootstrap_counts, difference_interval, holds_rank, share_interval
from bugstudy.analysis.tables import one_table
from tests.datasets import B, C, X, Y, bugs, dataset

CELLS = [(f"code:{B}",), (f"code:{C}",)]


def test_intervals_are_those_of_newcombes_worked_examples():
    assert share_interval(81, 263) == pytest.approx((25.53, 36.62), abs=0.005)
    assert share_interval(0, 20) == pytest.approx((0, 16.11), abs=0.005)
    assert difference_interval((48, 80), (56, 70)) == pytest.approx((5.24, 33.39), abs=0.005)


def test_the_bootstrap_agrees_with_the_binomial_and_ignores_the_order():
    rows = bugs(33, cause=B) + bugs(27, cause=C)
    resamples = bootstrap_counts(dataset(*rows), CELLS)
    assert holds_rank(resamples, 0, 1).mean() == pytest.approx(binom.sf(30, 60, 33 / 60), abs=0.03)
    assert (resamples == bootstrap_counts(dataset(*reversed(rows)), CELLS)).all()


def test_the_bugs_of_one_item_are_drawn_together():
    resamples = bootstrap_counts(dataset(*bugs(20, cause=B, item=999), *bugs(9, cause=C)), CELLS)
    assert (resamples[:, 0] % 20 == 0).all()
    assert holds_rank(resamples, 0, 1).mean() == pytest.approx(1 - 0.9**10, abs=0.03)


def test_the_p_value_is_right_for_a_sparse_table_where_chi_squares_is_not():
    # Of the 12 places for the first row's one bug, only this one gives so large a statistic.
    counts = np.array([[1, 0, 0, 0], [0, 5, 6, 0], [0, 0, 0, 0]])
    test = association(counts)
    assert (test.chi_square, test.degrees_of_freedom) == (pytest.approx(12), 2)
    assert test.p_value == pytest.approx(1 / 12, abs=0.01)
    assert chi2_contingency(counts[:2, :3]).pvalue < 0.01


def test_the_effect_size_runs_from_none_to_full():
    assert association(np.array([[10, 20], [20, 40]])).effect_size == 0
    assert association(np.array([[30, 0], [0, 30]])).effect_size == pytest.approx(1)


def test_no_test_is_made_where_a_bug_counts_twice_or_there_is_one_column():
    table = one_table(dataset(*bugs(5, cause=B, effect=(X, Y)), *bugs(5, cause=C, effect=X)), "cause-association")
    assert table.rows == {"Project": [10, None, None, None, None], "Effect": [10, None, None, None, None]}
    assert table.notes[2] == "No test against Effect: some bugs count under several codes."
