"""Weighted figures against those of other programs, and estimates against each other."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from bugstudy.analysis.codebook import Code, Codebook, Dimension
from bugstudy.analysis.dataset import Bug, Dataset, Project
from bugstudy.analysis.population import ANY_BUG, Population, Predictor, Stratum
from bugstudy.analysis.survey.estimator import estimator_of
from bugstudy.analysis.tables import one_table
from bugstudy.analysis.weighted_ranks import Values
from tests.datasets import CAUSE, EFFECT, A, B, X, Y

SIZE = Dimension(3, "size", "Size", kind="number")
P, Q = range(1, 901), range(901, 1001)
DRAWN = [*P[::15], *Q[::2]]
CELL = (f"code:{A}",), (f"coded:{CAUSE.id}",)


def surveyed(unasked=(), **fields):
    """60 of P's 900 items and 50 of Q's 100. The figures below are R's survey 4.5 for the same rows."""
    bugs = []
    for id in (id for id in DRAWN if id % 7):
        cause = A if (id // 15 * 7 + id) % 10 < (6 if id in P else 3) else B
        labels = {EFFECT.id: (X if id * 3 % 13 < 6 else Y,)} | ({} if id in unasked else {CAUSE.id: (cause,)})
        bugs.append(Bug(id, 0, id, 1 + (id in Q), labels, numbers={SIZE.id: id * 37 % 101 + 12 * (id in Q)}))
    strata = [Stratum(P, P[::15], 60 / 900), Stratum(Q, Q[::2], 50 / 100)]
    population = Population([*P, *Q], [1] * 900 + [2] * 100, [None] * 1000, DRAWN, [], strata, **fields)
    projects = Project(1, "P"), Project(2, "Q")
    return Dataset(Codebook((CAUSE, EFFECT, SIZE)), projects, tuple(bugs), population=population)


def test_a_domain_is_estimated_as_by_a_survey_package():
    """svyratio and svytotal, on a subset of the design that postStratify gives the domain's known sizes."""
    data = surveyed()
    data = replace(data, population=data.population.without({id for id in (*P, *Q) if id % 11 >= 7}))
    ratio, estimator = estimator_of(data).ratio(*CELL), estimator_of(data)
    assert (ratio.share.fraction, estimator.bugs(*CELL[0]).value) == pytest.approx((0.54358041, 293.38), rel=1e-5)
    assert ratio.variance**0.5 == pytest.approx(0.075583, rel=0.02)


def test_a_second_phase_is_estimated_as_by_a_survey_package():
    """svyratio on twophase, with the items that hold a bug as the second phase's stratum."""
    with_bugs = [id for id in DRAWN if id % 7]
    asked = [id for id in with_bugs if id % 4 == 1]
    unasked, phase = sorted({*with_bugs} - {*asked}), [Stratum(with_bugs, asked, len(asked) / len(with_bugs))]
    data = surveyed(unasked, unasked_ids={"cause": unasked}, dimension_strata={"cause": phase})
    ratio = estimator_of(data).ratio(*CELL)
    assert ratio.share.fraction == pytest.approx(0.55230126)
    # R takes the weights as fixed. Ours are scaled to the first phase's number of bugs, which one sample shows anew.
    assert ratio.variance**0.5 == pytest.approx(0.112881, rel=0.08)


def test_weighted_tests_and_quartiles_are_a_survey_packages():
    """svychisq, svyranktest and svyquantile. Ours take the variance where the hypothesis holds, so p is near theirs."""
    tests, sizes = one_table(surveyed(), "cause-association"), one_table(surveyed(), "size")
    assert tests.cell("Effect", "p") == pytest.approx(0.59804, rel=0.02)
    assert 0.00426 / 2 < tests.cell("Project", "p") < 0.00426 * 2
    assert 0.011889 / 2 < sizes.cell("Q", "p") < 0.011889 * 2
    assert sizes.cell("Q", "Cliff's delta") == pytest.approx(2 * 0.15176404, rel=0.01)
    assert sizes.rows["Total"][2:5] == [23, 58, 73]


def waits(random, count, ages):
    needed, age = random.exponential(87, count), random.uniform(*ages, count)
    return np.minimum(needed, age).round(), needed > age


def test_open_values_are_treated_as_by_scipy_and_seldom_show_a_false_difference():
    random, is_first, found = np.random.default_rng(0), np.arange(200) < 120, []
    for _ in range(300):
        value, is_open = map(
            np.concatenate, zip(waits(random, 120, (200, 900)), waits(random, 80, (5, 90)), strict=True)
        )
        values = Values(value, np.ones(200), np.arange(200), is_open)
        found.append(values.against_the_rest(is_first).p_value)
    first, second = (stats.CensoredData.right_censored(value[each], is_open[each]) for each in (is_first, ~is_first))
    assert found[-1] == pytest.approx(stats.logrank(first, second).pvalue, abs=0.03)
    assert values.only(~is_first).at_or_below() == pytest.approx(
        stats.ecdf(second).cdf.evaluate(np.sort(value[~is_first]))
    )
    assert np.mean(np.array(found) < 0.05) <= 0.07


SEVEN = Dimension(1, "cause", "Cause", tuple(Code(id, f"Code {id}") for id in range(1, 8)))


def with_a_model(random, size, drawn, is_right):
    """Nine items in ten hold one bug. The model gives a cause to each that it takes for a bug."""
    ids = np.arange(size)
    causes = random.choice(8, size, p=[0.1, 0.32, 0.22, 0.14, 0.1, 0.06, 0.04, 0.02])
    said = np.where(random.random(size) < is_right, causes, (causes + random.integers(1, 8, size)) % 8)
    labels = [(id, code, 1.0) for id in ids if said[id] for code in (said[id], ANY_BUG)]
    taken = sorted(random.choice(ids, drawn, replace=False).tolist())
    model = Predictor("the model", False, ids, labels)
    population = Population(
        ids, np.ones(size), [None] * size, taken, [], [Stratum(ids, taken, drawn / size)], lambda: [model]
    )
    bugs = tuple(Bug(id, 0, id, 1, {1: (int(causes[id]),)}) for id in taken if causes[id])
    return Dataset(Codebook((SEVEN,)), (Project(1, "P"),), bugs, population=population), np.bincount(
        causes, minlength=8
    )[1:]


@pytest.mark.parametrize(("size", "is_right"), [(245, 0.65), (1000, 0.65), (1000, 0.9)])
def test_with_a_model_the_codes_add_up_no_bound_is_impossible_and_no_table_is_wider(size, is_right):
    random, covered, sharpened = np.random.default_rng(0), [], 0
    for _ in range(25):
        data, truth = with_a_model(random, size, 75, is_right)
        frame, totals = one_table(data, "cause-estimate").to_frame(), one_table(data, "collection-estimate")
        decided = np.array([data.count(f"code:{code.id}") for code in SEVEN.codes])
        assert (frame["Share"].sum(), frame["Bugs"].sum()) == pytest.approx((100, totals.cell("Total", "Bugs")))
        assert (frame["Bugs low"] >= decided).all() and (frame["Low"] >= 100 * decided / size - 1e-9).all()
        assert (frame["High"] - frame["Low"]).mean() <= (frame["People high"] - frame["People low"]).mean()
        covered += list((frame["Low"] <= 100 * truth / truth.sum()) & (100 * truth / truth.sum() <= frame["High"]))
        sharpened += "Sharpened" in " ".join(frame.attrs["notes"])
    assert np.mean(covered) >= 0.93 and sharpened >= 5
