import numpy as np
import pytest

from bugstudy.analysis.claim_checks import FAILS, HOLDS, UNTOLD, claim_evaluate
from bugstudy.analysis.codebook import Code, Codebook, Dimension
from bugstudy.analysis.dataset import Bug, Dataset, Project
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


def claim(check):
    return claims_parse(f"claims: [{{text: Words, checks: [{{dimension: cause, {check}}}]}}]")[0]


@pytest.mark.parametrize(
    ("data", "check", "as_printed", "as_sample"),
    [
        (CLEAR, "kind: rank, code: B, is: 1", HOLDS, HOLDS),
        (CLEAR, "kind: rank, code: A, is: 1", FAILS, FAILS),
        (CLEAR, "kind: rank, code: A > A2, is: 1, among: {effect: X}", HOLDS, UNTOLD),
        (CLOSE, "kind: rank, code: B, is: 1", HOLDS, UNTOLD),
        (CLOSE, "kind: rank, code: C, is: 1", FAILS, UNTOLD),
        (TINY, "kind: rank, code: B, is: 1", HOLDS, UNTOLD),
        (dataset({"cause": B}, {"cause": C}), "kind: rank, code: B, is: 1", UNTOLD, UNTOLD),
        (CLEAR, "kind: more, code: b, than: [A, C]", HOLDS, HOLDS),
        (CLOSE, "kind: more, code: B, than: C", HOLDS, UNTOLD),
        (CLEAR, "kind: share, code: B, is: 70.0%", HOLDS, HOLDS),
        (CLEAR, "kind: share, code: B, is: 65", FAILS, HOLDS),
        (CLEAR, "kind: share, code: B, is: 58", FAILS, FAILS),
        (CLEAR, "kind: share, code: B, is: 58, of: 50", FAILS, HOLDS),
        (TINY, "kind: share, code: B, is: 100", HOLDS, UNTOLD),
        (CLEAR, "kind: share, code: A1, among: {cause: A}, is: 66.67", HOLDS, HOLDS),
        (CLEAR, "kind: share, code: B, at_least: 50", HOLDS, HOLDS),
        (CLEAR, "kind: share, code: B, at_least: 70", HOLDS, UNTOLD),
        (CLEAR, "kind: share, code: B, at_most: 50", FAILS, FAILS),
        (CLEAR, "kind: share, code: B, at_most: 50, project: Q", UNTOLD, UNTOLD),
        (CLEAR, "kind: occurs, code: A, with: effect", HOLDS, HOLDS),
        (CLEAR, "kind: occurs, code: B, with: effect", FAILS, UNTOLD),
        (CLEAR, "kind: occurs, code: A, with: effect, except: Y", FAILS, FAILS),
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
    ],
    ids=lambda value: value[:40],
)
def test_a_malformed_check_is_named(check, message):
    with pytest.raises(Refusal, match=message):
        claim(check)


def test_samples_of_projects_that_rank_alike_seldom_refute_that():
    """The shares are the same in every project, so the true correlation is 1."""
    codes = tuple(Code(id, f"Code {id}") for id in range(1, 9))
    codebook, chance = Codebook((Dimension(1, "cause", "Cause", codes),)), np.random.default_rng(1)
    shares = np.arange(8, 0, -1) / 36

    def sample():
        drawn = enumerate(chance.choice(8, size=450, p=shares).tolist())
        sampled = tuple(Bug(n, 0, n, n % 3, {1: (code + 1,)}) for n, code in drawn)
        return Dataset(codebook, tuple(Project(id, f"P{id}") for id in range(3)), sampled)

    stated = claim("kind: correlation, at_least: 1.00")
    assert [claim_evaluate(sample(), stated, is_new_sample=True).outcome for _ in range(20)].count(FAILS) <= 1
