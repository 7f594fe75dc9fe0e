from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bugstudy.analysis import ranks
from bugstudy.analysis.codebook import Code, Codebook, Dimension
from bugstudy.analysis.figures import draw_figure
from bugstudy.analysis.lift import lift_of
from bugstudy.analysis.survey.account import Sample
from bugstudy.analysis.tables import all_tables, one_table
from tests.bugstudy.analysis.test_estimates import BY_PROJECT, UNEQUAL, sample
from tests.datasets import A1, A2, CAUSE, EFFECT, A, B, C, X, Y, bugs, dataset

SIZE = Dimension(3, "size", "Size", kind="number", measure="lines")


def sized(*rows):
    data = dataset(*rows, dimensions=(CAUSE, EFFECT, SIZE))
    sizes = data.read_changed_lines()
    return replace(data, read_measured=lambda _: sizes)


def test_quartiles_and_tests_are_those_of_pandas_and_scipy():
    random = np.random.default_rng(3)
    groups = {code: np.round(random.lognormal(mean, 1, 25)) for code, mean in ((A, 2), (B, 3), (C, 2.2))}
    table = one_table(
        sized(*({"cause": code, "lines": n} for code, each in groups.items() for n in each.tolist())), "size-by-cause"
    )

    raw = []
    for name, own in zip("ABC", groups.values(), strict=True):
        rest = np.concatenate([each for each in groups.values() if each is not own])
        assert table.rows[name][:6] == [25, 0, 25, *pd.Series(own).quantile([0.25, 0.5, 0.75])]
        assert table.cell(name, "Cliff's delta") == pytest.approx(np.sign(np.subtract.outer(own, rest)).mean())
        raw.append(stats.mannwhitneyu(own, rest).pvalue)
    low, middle, high = sorted(raw)
    assert sorted(table.cell(name, "p") for name in "ABC") == pytest.approx(
        [max(3 * low, 0.0001), 2 * middle, max(high, 2 * middle)]
    )
    test = stats.kruskal(*groups.values())
    assert f"75 items: H = {test.statistic:.2f}, 2 degrees" in table.notes[-1]
    assert f"epsilon squared {test.statistic / 74:.3f}" in table.notes[-1]


def test_a_small_group_gets_the_exact_p_and_two_groups_no_correction():
    table = one_table(sized(*({"project": "P" if n < 3 else "Q", "lines": n} for n in range(7))), "size")
    # Two of the 35 ways to choose three of seven lie this far out.
    assert [table.cell(name, "p") for name in "PQ"] == pytest.approx([2 / 35] * 2, abs=0.006)
    assert ranks.against_the_rest(np.ones(9), np.ones(9)) is None


def test_an_item_counts_once_and_a_missing_value_is_no_zero():
    data = sized(*bugs(3, item=90, cause=A1, lines=100), {"cause": A2, "lines": 0}, {"cause": A}, {"cause": B})
    table = one_table(data, "size-by-cause")
    assert table.rows["A"][:6] == [4, 1, 2, 25, 50, 75]
    assert table.rows["B"] == [0, 1, 0, *[None] * 5]
    assert "Size is missing for 2 of 6 bugs, where the evidence lacks the line counts." in table.notes
    assert [data.count(*cell) for cell in table.conditions["A"][:2]] == [4, 1]
    assert "size" not in all_tables(sized({"cause": A}), extended=True)


def test_a_labelled_number_belongs_to_its_bug_and_keeps_its_digits():
    data = dataset(*bugs(3, item=1), dimensions=(Dimension(3, "time", "Time", kind="number"),))
    data = replace(data, bugs=tuple(bug._replace(numbers={3: n / 1000}) for n, bug in enumerate(data.bugs, 1)))
    assert all_tables(data)["time"].texts("Total")[:5] == ["3", "0", "0.00150", "0.00200", "0.00250"]


def test_lift_is_among_the_bugs_with_both_and_marks_small_cells():
    rows = [*bugs(8, cause=A1, effect=X), *bugs(2, cause=A2, effect=Y), *bugs(10, cause=B, effect=Y), *bugs(9, cause=B)]
    table = one_table(dataset(*rows), "cause-by-effect-lift")
    assert {name: (*row[:3], row[-1]) for name, row in table.rows.items()} == {
        "A with X": (8, 4, 2, ""),
        "B with Y": (10, 6, pytest.approx(10 / 6), ""),
        "A with Y": (2, 6, pytest.approx(1 / 3), "small"),
        "B with X": (0, 4, 0, "small"),
    }
    doubled = dataset(*(row | {"item": number} for number, row in enumerate(rows) for _ in range(2)))
    assert one_table(doubled, "cause-by-effect-lift").rows["A with X"][2:5] == table.rows["A with X"][2:5]


def test_the_interval_of_lift_covers_the_truth():
    cases = [(600, 0.07, 0.08, 11), (600, 0.2, 0.6, 1), (300, 0.1, 0.05, 1), (100, 0.1, 0.1, 3), (60, 0.4, 0.5, 0.3)]
    random, covered = np.random.default_rng(0), []
    for total, first, second, lift in cases:
        both = lift * first * second
        samples = random.multinomial(total, [both, first - both, second - both, 0], 300).tolist()
        plain = Sample(np.ones(total), np.arange(total), is_even=True, is_plain=True)
        found = (
            lift_of(plain, np.repeat([1, 1, 0, 0], each) > 0, np.repeat([1, 0, 1, 0], each) > 0) for each in samples
        )
        covered += [low <= lift <= high for _, low, high in filter(None, found)]
    assert 0.935 < np.mean(covered) < 0.975


def test_the_tree_loses_no_bug():
    table = one_table(dataset(*bugs(2, cause=A2), {"cause": A}, *bugs(4, cause=B), {"cause": ()}), "cause-tree")
    counts = [("B", 4), ("A", 3), ("A > A2", 2), ("A > A1", 0), ("A > (unspecified)", 1), ("C", 0), ("Total", 7)]
    assert [(name, row[0]) for name, row in table.rows.items()] == counts
    assert {"Cause", "7", "A", "3 (42.9%)", "(unspecified)"} <= {
        text.get_text() for text in draw_figure(table).axes[0].texts
    }


def test_ordered_codes_keep_their_order_in_tables_and_figures():
    numeric = Dimension(
        1, "cause", "Cause", (Code(1, "10"), Code(2, "2"), Code(3, "-1.5"), Code(4, "?", state="proposed"))
    )
    data = dataset(*bugs(3, cause=1), *bugs(2, cause=2), {"cause": 3}, dimensions=(numeric,))
    for id in ("cause", "cause-intervals"):
        labels = draw_figure(one_table(data, id)).axes[0].get_yticklabels()
        assert [label.get_text() for label in labels] == ["-1.5", "2", "10"]
    assert Codebook.from_json([{"id": 1, "key": "a", "name": "A", "codes": []}]).by_id[1].has_order is False


def test_an_unequal_sample_gets_weighted_intervals_and_tests_and_a_measured_dimension_its_estimate():
    part = Dimension(4, "part", "Part", (Code(31, "Core"), Code(32, "Rest")), measure="component")
    data = sample(UNEQUAL, BY_PROJECT)
    values = {
        SIZE: {bug.candidate_id: bug.candidate_id for bug in data.bugs},
        part: {bug.candidate_id: (31 if A in bug.labels[CAUSE.id] else 32,) for bug in data.bugs},
    }
    data = replace(data, codebook=Codebook((CAUSE, SIZE, part)), read_measured=values.get)
    sizes, lifts = one_table(data, "size-by-cause"), one_table(data, "cause-by-part-lift")
    assert sizes.cell("A", "p") < 0.01 and lifts.cell("A with Core", "Lift") == pytest.approx(1 / 0.74)
    assert not any("Whitney" in note for note in sizes.notes)
    assert one_table(data, "part-estimate").values("Core")[0] == 74
