import csv
import io

import openpyxl
import pytest
from markdown_it import MarkdownIt

from bugstudy.analysis.figures import draw_figure, has_figure, render_figure
from bugstudy.analysis.latex import to_latex
from bugstudy.analysis.renderers import CONTENT_TYPES, render_tables, to_csv, to_markdown, to_xlsx
from bugstudy.analysis.tables import all_tables, one_table
from bugstudy.errors import Refusal
from tests.datasets import dataset, named

NAMES = ["R&D 100% a_b #1 \\input{x}", "[1] $x^$ ~ <b>|</b>", '*=1+1 --flag "é" `q`', "=SUM(A1)", "_under"]
SYNTHETIC = {"caveat": "synthetic", "provenance": ("A synthetic study.",)}


def test_latex_keeps_names_as_text():
    latex = to_latex(all_tables(named(*NAMES)).values())
    assert r"R\&D 100\% a\_b \#1 \textbackslash{}input\{x\} & 1 & 0" in latex
    assert r"Total & -- & -- & -- & 15 \\" in latex


def test_markdown_shows_names_as_they_are():
    tokens = MarkdownIt().enable("table").parse(to_markdown([one_table(named(*NAMES), "cause")]))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    assert set(NAMES) <= {children[0].content for children in inline}


def test_spreadsheets_get_numbers_and_no_formulas():
    table = one_table(named(*NAMES, "bell\x07"), "cause-percent")
    rows = list(csv.reader(io.StringIO(to_csv([table]))))
    assert (rows[4][0], rows[4][-1]) == ("'=SUM(A1)", "19.05")
    sheet = openpyxl.load_workbook(io.BytesIO(to_xlsx([table])))["cause-percent"]
    assert (sheet["A5"].value, sheet["A5"].data_type, sheet["H5"].value) == ("=SUM(A1)", "s", 19.05)


def test_several_tables_make_one_tidy_csv():
    rows = list(csv.DictReader(io.StringIO(to_csv(all_tables(named("a", "b")).values()))))
    assert {"table": "cause", "row": "b", "column": "Total", "value": "2"} in rows


@pytest.mark.parametrize("format", sorted(CONTENT_TYPES.keys() - {"xlsx"}))
def test_every_format_says_that_a_study_is_synthetic(format):
    assert b"synthetic" in render_tables([one_table(named("a", **SYNTHETIC), "cause")], format)


def test_a_figure_says_that_a_study_is_synthetic():
    assert b"A synthetic study." in render_figure(one_table(named(*NAMES, **SYNTHETIC), "cause"), "svg")


def test_bars_are_as_long_as_the_counts_with_the_longest_first():
    (axes,) = draw_figure(one_table(named("a", "b"), "cause")).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["b", "a"]
    assert [[bar.get_width() for bar in project] for project in axes.containers] == [[0, 1], [2, 0]]


@pytest.mark.parametrize(("format", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_a_figure_is_the_same_file_each_time(format, start):
    first, second = (render_figure(one_table(named("a"), "cause"), format) for _ in range(2))
    assert first.startswith(start)
    assert first == second
    assert b"/Type3" not in first


def test_an_empty_table_has_no_figure():
    assert not any(map(has_figure, all_tables(dataset(), extended=True).values()))
    with pytest.raises(Refusal, match="has no figure"):
        render_figure(one_table(dataset(), "cause"), "svg")
