"""Claims that are only just true, or only just false, on seeded samples from known shares."""

import tracemalloc

import numpy as np
import pytest

from bugstudy.analysis.claim_checks import claim_evaluate
from bugstudy.analysis.claim_results import FAILS, HOLDS, UNTOLD
from bugstudy.analysis.claims import claim_from_json
from bugstudy.analysis.codebook import Code, Codebook, Dimension
from bugstudy.analysis.dataset import Bug, Dataset, Project

MOST_ERRORS = 0.06
FALLING = list(np.arange(8, 0, -1) / 36)


def sample(chance, shares_by_project, items, bugs_each=1):
    """The bugs of an item have one code."""
    codes = tuple(Code(id, f"C{id}") for id in range(1, len(shares_by_project[0]) + 1))
    drawn = [
        (project, code + 1)
        for project, shares in enumerate(shares_by_project)
        for code in chance.choice(len(codes), size=items, p=shares).tolist()
    ]
    bugs = (
        Bug(item, position, item, project, {1: (code,)})
        for item, (project, code) in enumerate(drawn)
        for position in range(bugs_each)
    )
    projects = tuple(Project(id, f"P{id}") for id in range(len(shares_by_project)))
    return Dataset(Codebook((Dimension(1, "cause", "Cause", codes),)), projects, tuple(bugs))


def claim(*checks):
    return claim_from_json({"text": "Words", "checks": [check | {"dimension": "cause"} for check in checks]})


def share(code, bound, figure):
    return {"kind": "share", "code": f"C{code}", bound: figure}


def rank(code, place):
    return {"kind": "rank", "code": f"C{code}", "is": str(place)}


def rate(outcome, shares_by_project, checks, items, bugs_each=1, draws=300):
    chance, stated = np.random.default_rng(1), claim(*checks)
    samples = (sample(chance, shares_by_project, items, bugs_each) for _ in range(draws))
    return sum(claim_evaluate(each, stated).outcome == outcome for each in samples) / draws


TRUE = {
    "ten exact shares": ([0.1] * 10, [share(code, "is", "10.00") for code in range(1, 11)], 300),
    "ten bounds": ([0.1] * 10, [share(code, "at_least", "10") for code in range(1, 11)], 300),
    "a rare code in few bugs": ([0.005, 0.995], [share(1, "at_most", "0.5")], 30),
    "first of many near ties": ([0.1009] + [0.0999] * 9, [rank(1, 1)], 300),
    "a narrow lead": ([0.501, 0.499], [{"kind": "more", "code": "C1", "than": "C2"}], 200),
    "four like bugs an item": ([0.5, 0.5], [share(1, "at_least", "50")], 100, 4),
}
FALSE = {
    "a bound": ([0.569, 0.431], [share(1, "at_least", "57")], 600),
    "an exact share": ([0.5937, 0.4063], [share(1, "is", "63")], 600),
    "a rare code": ([0.051, 0.949], [share(1, "at_most", "5")], 75),
    "first": ([0.449, 0.451, 0.1], [rank(1, 1)], 200),
    "second": ([0.6, 0.199, 0.201], [rank(2, 2)], 200),
    "a lead": ([0.499, 0.501], [{"kind": "more", "code": "C1", "than": "C2"}], 200),
    "four like bugs an item": ([0.499, 0.501], [share(1, "at_least", "50")], 100, 4),
}


@pytest.mark.parametrize("name", TRUE)
def test_a_true_claim_is_seldom_refuted(name):
    shares, *case = TRUE[name]
    assert rate(FAILS, [shares], *case) <= MOST_ERRORS


@pytest.mark.parametrize("name", FALSE)
def test_a_false_claim_is_seldom_upheld(name):
    shares, *case = FALSE[name]
    assert rate(HOLDS, [shares], *case) <= MOST_ERRORS


def test_plain_claims_do_get_a_verdict():
    shares = [[0.6, 0.3, 0.1]]
    assert rate(HOLDS, shares, [rank(2, 2), share(1, "at_least", "50")], 400, draws=50) > 0.9
    assert rate(FAILS, shares, [rank(2, 1)], 400, draws=50) > 0.9


def test_a_refuted_rank_gives_the_reason_and_not_the_near_ties():
    data = sample(np.random.default_rng(1), [[0.7, 0.1, 0.1, 0.1]], 200)
    checks = claim_evaluate(data, claim(rank(2, 1), rank(1, 2))).checks
    assert [(check.outcome, check.remark) for check in checks] == [
        (FAILS, "It is clearly below 1 code."),
        (FAILS, "It is clearly above 3 of the 3 codes beside it."),
    ]


def test_correlations_are_seldom_misjudged():
    same = [{"kind": "correlation", "at_least": "1.00"}]
    assert rate(FAILS, [FALLING] * 3, same, 150, draws=50) <= MOST_ERRORS
    assert rate(FAILS, [FALLING] * 15, same, 60, draws=17) <= MOST_ERRORS
    assert rate(HOLDS, [[0.48, 0.42, 0.1], [0.449, 0.451, 0.1]], same, 2000, draws=50) <= MOST_ERRORS


def test_two_hundred_projects_take_little_memory():
    data = sample(np.random.default_rng(1), [FALLING] * 200, 30)
    stated = claim({"kind": "correlation", "at_least": "0.74"})
    claim_evaluate(sample(np.random.default_rng(1), [FALLING] * 2, 30), stated)
    tracemalloc.start()
    outcome = claim_evaluate(data, stated).outcome
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (outcome, peak < 100e6) == (UNTOLD, True)
