import json

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from bugstudy.analysis.agreement import RatedItems, cautions, cohen_kappa


def pairs_of(matrix):
    return [(a, b) for a, row in enumerate(matrix) for b, count in enumerate(row) for _ in range(count)]


def computed(data):
    """Each figure of a worked example, with the estimate that it belongs to."""
    if "matrix" in data:
        items = pairs = pairs_of(data["matrix"])
    else:
        items = [[rating for rating in row if rating is not None] for row in data["ratings"]]
        pairs = [tuple(row[:2]) for row in data["ratings"] if None not in row[:2]]
    rated, kappa = RatedItems(items), cohen_kappa(pairs)
    fleiss, alpha, ac1 = (
        rated.fleiss_kappa(),
        rated.krippendorff_alpha(),
        rated.gwet_ac1(len(data.get("categories", []))),
    )
    # For a two-rater table, the examples' AC1 variance divides by n where Gwet's general formula has n - 1.
    ac1_se = ac1.se * np.sqrt(1 - 1 / ac1.n) if "matrix" in data else ac1.se
    return {
        "observed_agreement": (rated.observed, alpha),
        "fleiss_kappa": (fleiss.value, fleiss),
        "krippendorff_alpha": (alpha.value, alpha),
        "gwet_ac1": (ac1.value, ac1),
        "gwet_ac1_se": (ac1_se, ac1),
        "cohen_kappa": (kappa.value, kappa),
        "cohen_se": (kappa.se, kappa),
        "cohen_ci_low": (kappa.ci_low, kappa),
        "cohen_ci_high": (kappa.ci_high, kappa),
        "cohen_se_null": (kappa.se_null, kappa),
    }


def test_published_worked_examples(shared):
    cases = json.loads((shared / "labels/agreement-cases.json").read_text())["cases"]
    assert len(cases) >= 13
    for case in cases:
        figures = computed(case["data"])
        for name, expected in case["expected"].items():
            value, estimate = figures[name]
            if expected is None:
                assert value is None and estimate.reason, (case["name"], name)
            else:
                assert value == pytest.approx(expected, abs=1e-6), (case["name"], name)


def test_cohens_own_table():
    kappa = cohen_kappa(pairs_of([[88, 10, 2], [14, 40, 6], [18, 10, 12]]))
    assert (kappa.n, kappa.observed) == (200, 0.7)
    assert [kappa.value, kappa.se, kappa.ci_low, kappa.ci_high] == pytest.approx([0.492, 0.051, 0.392, 0.591], abs=5e-4)


def test_counting_cells_gives_the_kappa_of_the_items():
    random = np.random.default_rng(1)
    for _ in range(20):
        first, second = random.integers(0, 5, (2, 40))
        assert cohen_kappa(zip(first, second, strict=True)).value == pytest.approx(cohen_kappa_score(first, second))


def test_an_interval_ends_at_one():
    kappa = cohen_kappa(pairs_of([[5, 1], [0, 5]]))
    assert kappa.value + 1.96 * kappa.se > 1 == kappa.ci_high


def test_the_interval_of_alpha_is_seeded_and_near_that_of_kappa():
    pairs = pairs_of([[88, 10, 2], [14, 40, 6], [18, 10, 12]])
    alpha, kappa = RatedItems(pairs).krippendorff_alpha(), cohen_kappa(pairs)
    assert alpha == RatedItems(pairs).krippendorff_alpha()
    assert [alpha.ci_low, alpha.ci_high] == pytest.approx([kappa.ci_low, kappa.ci_high], abs=0.015)


def test_one_item_or_none_is_no_error():
    assert RatedItems([]).krippendorff_alpha().reason
    assert RatedItems([["a", "b"]]).krippendorff_alpha().value == 0
    assert RatedItems([["a", "b"]]).gwet_ac1().se is None
    assert RatedItems([["a", "a"]]).gwet_ac1().reason


def test_cautions_name_skew_and_small_samples():
    [skew] = cautions(cohen_kappa(pairs_of([[80, 10], [5, 5]])), {"Crash": 175, "Hang": 25})
    assert "88% of the labels are “Crash”" in skew
    assert cautions(cohen_kappa(pairs_of([[40, 9], [6, 45]])), {"Crash": 95, "Hang": 105}) == []
    [few] = cautions(cohen_kappa(pairs_of([[4, 1], [1, 4]])), {"Crash": 10, "Hang": 10})
    assert "fewer than 30" in few
