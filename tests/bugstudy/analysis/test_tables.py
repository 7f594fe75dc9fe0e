from dataclasses import replace
from datetime import date

import pytest
from scipy.stats import spearmanr

from bugstudy.analysis.codebook import Code, Dimension
from bugstudy.analysis.table import rounded
from bugstudy.analysis.tables import all_tables, one_table
from bugstudy.errors import Refusal
from tests.datasets import A1, A2, CAUSE, EFFECT, MERGED, RETIRED, A, B, C, X, Y, bugs, dataset, named


def test_the_fixed_ids():
    assert list(all_tables(dataset())) == [
        *("collection", "cause", "cause-percent", "cause.a", "cause-by-effect", "cause-spearman"),
        *("effect", "effect-percent", "effect-by-cause", "effect-spearman"),
    ]


def test_inner_and_merged_codes_count_once_under_their_top():
    tables = all_tables(dataset({"cause": A}, {"cause": A2, "project": "Q"}, {"cause": MERGED}, {"cause": B}))
    assert tables["cause"].columns == ["P", "Q", "Total"]
    assert tables["cause"].rows == {"A": [2, 1, 3], "B": [1, 0, 1], "C": [0, 0, 0], "Total": [3, 1, 4]}
    leaves = {"A1": [1, 0, 1], "A2": [0, 1, 1], "A (unspecified)": [1, 0, 1], "Total": [2, 1, 3]}
    assert tables["cause.a"].rows == leaves


def test_a_retired_code_shows_only_while_it_has_bugs():
    assert one_table(dataset({"cause": RETIRED}), "cause").rows["Gone"] == [1, 0, 1]


def test_none_and_blanks_stay_out_of_shares_and_are_counted_in_the_note():
    table = one_table(dataset(*bugs(3, cause=B), {"cause": C}, *bugs(2, cause=()), {}), "cause-percent")
    assert table.rows == {"A": [0, None, 0], "B": [75, None, 75], "C": [25, None, 25]}
    assert '3 of 7 bugs (2 labelled "No cause", 1 left blank or not asked)' in table.notes[1]


def test_a_dependent_dimension_tells_blanks_from_bugs_outside_it():
    dimensions = (CAUSE, replace(EFFECT, only_under_id=A))
    data = dataset({"cause": A1, "effect": X}, {"cause": A2}, *bugs(2, cause=B), dimensions=dimensions)
    assert "(2 outside A, 1 left blank or not asked)" in one_table(data, "effect").notes[0]


def test_a_bug_with_several_codes_counts_once_in_each_and_in_the_total():
    tables = all_tables(dataset({"cause": (A1, A2, MERGED, B), "effect": (X, Y)}, {"cause": B, "effect": X}))
    assert [row[-1] for row in tables["cause"].rows.values()] == [1, 2, 0, 2]
    assert [row[-1] for row in tables["cause-percent"].rows.values()] == [50, 100, 0]
    assert [row[-1] for row in tables["cause.a"].rows.values()] == [1, 1, 1]
    assert tables["cause-by-effect"].rows == {"A": [1, 1], "B": [2, 1], "C": [0, 0]}
    assert "several codes" in tables["cause"].notes[0]


def test_no_name_or_slug_hides_another():
    tree = [(1, "C", None), (2, "C++", None), (3, "Total", None), (4, "Old", 1), (5, "New", 1), (6, "Other", 4)]
    cause = Dimension(1, "cause", "Cause", tuple(Code(*code) for code in [*tree, (7, "Other", 5), (8, "Total", 2)]))
    rows = [{"cause": code} for code in (3, 6, 7, 7, 8, 8, 8, 8)]
    tables = all_tables(dataset(*rows, dimensions=(cause,), projects=("Total",)))
    assert tables["cause"].columns == ["Total (project)", "Total"]
    assert tables["cause"].rows == {"C": [3, 3], "C++": [4, 4], "Total (code)": [1, 1], "Total": [8, 8]}
    assert tables["cause.c"].rows == {"Old > Other": [1, 1], "New > Other": [2, 2], "Total": [3, 3]}
    assert tables["cause.c-2"].rows == {"Total (code)": [4, 4], "Total": [4, 4]}


def test_spearman_is_scipys_over_the_codes_in_use():
    cause = Dimension(1, "cause", "Cause", tuple(Code(id, f"Code {id}") for id in range(1, 9)))
    counts = {"P": [5, 3, 3, 0, 1], "Q": [1, 4, 2, 2, 0], "R": [0] * 5}
    rows = [row for name in counts for id, n in enumerate(counts[name], 1) for row in bugs(n, cause=id, project=name)]
    table = one_table(dataset(*rows, dimensions=(cause,), projects=tuple(counts)), "cause-spearman")
    assert table.rows["P"] == [1, pytest.approx(spearmanr(counts["P"], counts["Q"]).statistic), None]


def test_shares_over_time_keep_empty_quarters_and_name_the_undated():
    days = {"2019-12-31": B, "2020-04-01": B, "2020-06-30": C}
    table = one_table(dataset(*({"cause": c, "day": d} for d, c in days.items()), {"cause": B}), "cause-over-time")
    assert table.columns == ["2019-Q4", "2020-Q1", "2020-Q2"]
    assert table.rows["B"] == [100, None, 50]
    assert "lack of a date, which a scrape gives: 1 bug." in table.notes[-1]


def test_a_fix_of_several_bugs_counts_once_in_the_sizes():
    data = dataset(*bugs(3, cause=B, item=99, lines=100), {"cause": B, "lines": 0}, {"cause": B})
    assert one_table(data, "cause-fix-size").rows["B"] == [4, 2, 25, 50, 75]


def test_a_filter_includes_both_days_and_says_what_it_left_out():
    days = ["2020-01-31", "2020-02-01", "2020-02-29", "2020-03-01", None]
    data = dataset(*({"cause": B, "day": day} for day in days), {"cause": B, "day": "2020-02-02", "project": "Q"})
    table = one_table(data.filtered(projects=["P"], since=date(2020, 2, 1), until=date(2020, 2, 29)), "cause")
    assert (table.columns, table.rows["B"]) == (["P", "Total"], [2, 2])
    assert table.provenance[-1] == "Left out for lack of a date, which a scrape gives: 1 bug."
    with pytest.raises(Refusal, match="The projects are: P, Q"):
        data.filtered(projects=["R"])


@pytest.mark.parametrize("data", [dataset(), dataset(projects=()), dataset({}), named("Only")])
def test_every_table_exists_for_a_study_with_next_to_nothing(data):
    for table in all_tables(data, extended=True).values():
        assert all(len(row) == len(table.columns) for row in table.to_json()["rows"].values())
        assert table.to_frame().shape == (len(table.rows), len(table.columns))


def test_halves_round_up():
    assert [rounded(100 * 1 / 32, 2), rounded(100 * 201 / 20000, 2), str(rounded(-0.001, 2))] == [3.13, 1.01, "0.0"]
