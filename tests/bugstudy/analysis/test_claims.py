from dataclasses import replace

import pytest
from scipy.stats import binomtest

from bugstudy.analysis.claim_baselines import claim_with_baseline
from bugstudy.analysis.claim_checks import claim_evaluate
from bugstudy.analysis.claim_results import FAILS, HOLDS, UNTOLD
from bugstudy.analysis.shares import Share
from bugstudy.analysis.survey.estimator import estimator_of
from bugstudy.errors import Refusal
from findings.claims.files import claims_dump, claims_parse
from tests.datasets import A1, A2, B, C, X, Y, bugs, dataset

CLEAR = dataset(*bugs(70, cause=B, effect=X), *bugs(20, cause=A1, effect=Y), *bugs(10, cause=A2, effect=X))
CLOSE = dataset(*bugs(52, cause=B), *bugs(48, cause=C))
TINY = dataset(*bugs(3, cause=B))
THIRDS = dataset(*bugs(40, cause=B), *bugs(20, cause=C))


def projects(**counts):
    pairs = [(name, *pair) for name, row in counts.items() for pair in zip((A1, B, C), row, strict=True)]
    return dataset(*(bug for name, code, count in pairs for bug in bugs(count, cause=code, project=name)))


def claim(*checks, text="Words"):
    listed = ", ".join(f"{{dimension: cause, {check}}}" for check in checks)
    return claims_parse(f"format: 1\nclaims: [{{text: {text}, checks: [{listed}]}}]")[0]


@pytest.mark.parametrize(
    ("data", "check", "as_printed", "as_sample"),
    [
        (CLEAR, "kind: rank, code: B, is: 1", HOLDS, HOLDS),
        (CLEAR, "kind: rank, code: A, is: 1", FAILS, FAILS),
        (CLEAR, "kind: rank, code: A > A2, is: 1, among: {effect: X}", HOLDS, HOLDS),
        (CLOSE, "kind: rank, code: B, is: 1", HOLDS, UNTOLD),
        (CLOSE, "kind: rank, code: C, is: 1", FAILS, UNTOLD),
        (TINY, "kind: rank, code: B, is: 1", HOLDS, UNTOLD),
        (dataset({"cause": B}, {"cause": C}), "kind: rank, code: B, is: 1", UNTOLD, UNTOLD),
        (CLEAR, "kind: more, code: b, than: [A, C]", HOLDS, HOLDS),
        (CLOSE, "kind: more, code: B, than: C", HOLDS, UNTOLD),
        (CLEAR, "kind: share, code: B, is: 70.0%", HOLDS, UNTOLD),
        (CLEAR, "kind: share, code: B, is: 65", FAILS, UNTOLD),
        (CLEAR, "kind: share, code: B, is: 58", FAILS, FAILS),
        (CLEAR, "kind: share, code: B, is: 58, of: 50", FAILS, UNTOLD),
        (CLEAR, "kind: share, code: B, is: 40, of: 50", FAILS, FAILS),
        (TINY, "kind: share, code: B, is: 100", HOLDS, UNTOLD),
        (CLEAR, "kind: share, code: A1, among: {cause: A}, is: 66.67", HOLDS, UNTOLD),
        (CLEAR, "kind: share, code: B, at_least: 50", HOLDS, HOLDS),
        (CLEAR, "kind: share, code: B, at_least: 70", HOLDS, UNTOLD),
        (CLEAR, "kind: share, code: B, at_most: 50", FAILS, FAILS),
        (CLEAR, "kind: share, code: B, at_most: 50, project: Q", UNTOLD, UNTOLD),
        (CLEAR, "kind: occurs, code: A, with: effect", HOLDS, HOLDS),
        (CLEAR, "kind: occurs, code: B, with: effect", FAILS, UNTOLD),
        (CLEAR, "kind: occurs, code: A, with: effect, except: Y", FAILS, FAILS),
        (CLEAR, "kind: occurs, code: B, with: effect, except: Y", HOLDS, UNTOLD),
        (CLEAR, "kind: share, code: B, at_most: 50, untrue_of: P", FAILS, UNTOLD),
        (CLEAR, "kind: share, code: B, at_most: 50, untrue_of: Q", FAILS, FAILS),
        (projects(P=(90, 40, 5), Q=(80, 30, 2)), "kind: correlation, at_least: 0.9", HOLDS, HOLDS),
        (projects(P=(90, 40, 5), Q=(2, 30, 80)), "kind: correlation, at_least: 0.9", FAILS, FAILS),
        (projects(P=(42, 40, 5), Q=(31, 30, 2)), "kind: correlation, at_least: 0.9", HOLDS, UNTOLD),
        (CLEAR, "kind: correlation, at_least: 0.9", UNTOLD, UNTOLD),
        (CLEAR, "kind: rank, code: Old, is: 1", UNTOLD, UNTOLD),
        (CLEAR, "kind: rank, code: Unknown, is: 1", UNTOLD, UNTOLD),
    ],
)
def test_outcomes(data, check, as_printed, as_sample):
    outcomes = [claim_evaluate(data, claim(check), is_new_sample=is_new).outcome for is_new in (False, True)]
    assert outcomes == [as_printed, as_sample]
    assert claim_evaluate(dataset(), claim(check), is_new_sample=False).outcome == UNTOLD


@pytest.mark.parametrize(
    ("stated", "outcome", "differs"), [("66.67", HOLDS, 0), ("66.66", HOLDS, 1), ("66.68", FAILS, 1)]
)
def test_a_figure_that_was_cut_off_holds_but_is_pointed_out(stated, outcome, differs):
    result = claim_evaluate(THIRDS, claim(f"kind: share, code: B, is: {stated}"), is_new_sample=False)
    assert (result.outcome, len(result.differences)) == (outcome, differs)


def test_a_file_keeps_its_digits_and_names():
    original = claim("kind: share, code: [No, 1.10], is: 19.20, among: {effect: X}")
    assert claims_parse(claims_dump([original])) == [original]
    assert (original.checks[0]["code"], original.checks[0]["is"]) == (["No", "1.10"], "19.20")


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("kind: guess", "needs a `kind`"),
        ("kind: rank, code: B", "needs `is`"),
        ("kind: rank, code: B, is: 1.5", "whole number"),
        ("kind: rank, code: B, is: 1, is: 2", "a key twice"),
        ("kind: share, code: B, is: 1, at_most: 2", "one of"),
        ("kind: share, code: B, is: 101", "percentage"),
        ("kind: share, code: B, is: 1, of: 0", "number of bugs"),
        ("kind: share, code: B, is: 1, amongst: A", "has no `amongst`"),
        ("kind: share, code: [[B]], is: 1", "needs text"),
        ('kind: share, code: "\\0", is: 1', "needs text"),
        ("kind: share, code: " + "[" * 600, "not YAML"),
        ("kind: share, code: &name B, is: 1, among: {cause: *name}", "no aliases"),
        ("kind: share, code: B, is: 1, by_project: {P: 1% of 5}", "goes with `is` and `of`"),
        ("kind: share, code: B, is: 1, of: 5, by_project: {P: 101% of 5}", "share and number of bugs"),
    ],
    ids=lambda value: value[:40],
)
def test_a_malformed_check_is_named(check, message):
    with pytest.raises(Refusal, match=message):
        claim(check)


def test_very_many_correlations_are_refused():
    checks = ", ".join(["{kind: correlation, dimension: cause, at_least: 0.5}"] * 20)
    with pytest.raises(Refusal, match="at most 10 correlations"):
        claims_parse("claims:\n" + f"- {{text: Words, checks: [{checks}]}}\n" * 10)


def test_intervals_agree_with_scipy_and_with_newcombe():
    for count, total in ((0, 20), (3, 400), (358, 603), (9, 9)):
        share, test = Share(count / total, total), binomtest(count, total)
        assert share.exact_interval() == pytest.approx([100 * end for end in test.proportion_ci()])
        assert share.interval() == pytest.approx([100 * end for end in test.proportion_ci(method="wilson")], abs=1e-9)
    # Newcombe (1998), example (a).
    assert Share(56 / 70, 70).change_interval(Share(48 / 80, 80)) == pytest.approx((5.24, 33.39), abs=0.005)


def test_the_like_bugs_of_one_item_count_as_one():
    rows = [{"cause": B if item < 30 else C, "item": item} for item in range(40)]
    assert estimator_of(dataset(*rows * 3)).for_verdict((f"code:{B}",), ()).effective_bugs == pytest.approx(40)


@pytest.mark.parametrize(("text", "outcome"), [("B leads.", HOLDS), ("B leads with 40%.", FAILS)])
def test_a_published_share_decides_only_where_the_sentence_quotes_it(text, outcome):
    stated = claim("kind: rank, code: B, is: 1", "kind: share, code: B, is: 40.2, of: 500", text=text)
    result = claim_evaluate(CLEAR, stated)
    assert (result.outcome, result.shares[0].has_moved) == (outcome, True)
    assert claim_evaluate(CLEAR, replace(stated, generalises=False)).outcome == FAILS


def test_any_study_is_a_baseline_and_another_mix_of_projects_moves_nothing():
    then = projects(P=(20, 160, 20), Q=(100, 40, 60))
    (stated,) = claims_parse(claims_dump([claim_with_baseline(then, claim("kind: rank, code: B, is: 1"))]))
    assert stated.checks[0]["untrue_of"] == ["Q"]
    assert stated.checks[1]["by_project"] == {"P": "80.00% of 200", "Q": "20.00% of 200"}

    (mixed,) = claim_evaluate(projects(P=(90, 720, 90), Q=(50, 20, 30)), stated).shares
    assert (mixed.then, mixed.now, mixed.has_moved) == (pytest.approx(74), pytest.approx(74), False)
    alone = claim_evaluate(projects(Q=(100, 40, 60)), stated)
    assert (alone.outcome, alone.shares[0].then, alone.shares[0].then_bugs) == (UNTOLD, pytest.approx(20), 200)

    with_another = dataset(*bugs(80, cause=B), *bugs(20, cause=C), *bugs(99, cause=C, project="R"), projects=("P", "R"))
    (common,) = claim_evaluate(with_another, stated).shares
    assert (common.projects, common.now, common.now_bugs) == (("P",), 80, 100)
