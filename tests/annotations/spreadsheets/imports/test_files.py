"""Files as people save them give the same result, or a message that names the cause."""

import io
import json
import zipfile

import pytest

from annotations.models import Study
from annotations.spreadsheets.imports.formats import sheets
from bugstudy.errors import Refusal
from tests.annotations.spreadsheets.imports.helpers import PULL, exported, tally, workbook

FLAGS = "--item url --label symptom=symptom --new-codes"
CLEAN = "url,symptom\n~1,Échec\n~2,Échec\n~3,None\n"
COUNTS = {"Échec": 2, "None": 1}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",,\n"),
        "Our bugs; 2020, with thanks\n\n" + CLEAN + "\n,\nTotal,3\n",
        ' URL , Symptom\n ~1 , "Échec"\n~2,\u00a0e\u0301CHEC\u200b \n~3,None',
        "url,symptom\n~1,Échec\n~２,Éｃｈｅｃ\n~3,None\n",
        "url;symptom;a, b\n~1;Échec;c, d\n~2;Échec;e, f, g\n~3;None;h\n",
        "url,symptom\n~1,Échec\nurl,symptom\n~2,Échec\n~3,None\n~4,#N/A\n",
        "".join(json.dumps({"url": f"~{n}", "symptom": s}) + "\n" for n, s in enumerate(["Échec", "Échec", "None"], 1)),
    ],
)
def test_the_same_labels_however_saved(load, content):
    load(content)
    assert tally("symptom") == COUNTS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_then_read(load, encoding):
    content = CLEAN.replace("~", PULL).encode(encoding)
    with pytest.raises(Refusal, match=f"--encoding {encoding}"):
        load(content)
    load(content, f"{FLAGS} --encoding {encoding}")
    assert tally("symptom") == COUNTS


def zipped(**parts):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return content.getvalue()


SMALL_BOOK = workbook(bugs=[["url", "symptom"], [f"{PULL}1", "Crash"]])
UNREADABLE = {
    "is empty": b"",
    "is a PDF": b"%PDF-1.7\n",
    "not a whole XLS workbook": b"\xd0\xcf\x11\xe0\xa1\xb1",
    "web page": b"\n<!DOCTYPE html><html>",
    "ZIP archive": zipped(mimetype="application/vnd.oasis.opendocument.spreadsheet"),
    "not a whole XLSX": SMALL_BOOK[:-200],
    "Parquet file is damaged": b"PAR1\x15\x04",
    "UTF-16": CLEAN.replace("É", "E").encode("utf-16-le"),
    "no rows under its header": "url,symptom\n",
    "Row 2 has a stray or unclosed quote": 'url,symptom\n~1,"Crash\n~2,Hang\n',
    "Row 3: it has 3 cells": "url,symptom\n~1,Crash\n~2,Wrong type, shape\n",
    "Row 2 has a cell longer": "url,symptom\n~1," + "x" * (sheets.LONGEST_CELL + 1),
    "Line 2 is not valid JSON": '{"url": "~1"}\n{"url": \n',
    "nested too deeply": '{"url": ' + "[" * 100_000,
    "Row 1 holds a character": '{"url": "~1", "symptom": "\\ud800"}',
    "Did you mean 'symptoms'": "url,symptoms\n~1,Crash\n",
    r"several columns 'symptom'. Name one of: 'symptom \(B\)'": "url,symptom,symptom\n~1,Crash,Hang\n",
    "not a whole OpenDocument": zipped(**{"content.xml": "<a>"}),
    "JSON is valid, but its row 1": '["a", "b"]',
    "not valid JSON: Expecting value, at line 3": '{\n"a": {"symptom": "Crash"},\n"b": }',
    "the key '7' twice": '{"7": {"symptom": "Crash"}, "7": {"symptom": "Hang"}}',
    "row 2: the formula =A1 has no saved result": workbook(bugs=[["url", "symptom"], [f"{PULL}1", "=A1"]]),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_a_refusal_names_its_cause_and_leaves_nothing(load, cause):
    with pytest.raises(Refusal, match=cause):
        load(UNREADABLE[cause])
    assert not Study.objects.exists()


def test_a_lock_file(load):
    with pytest.raises(Refusal, match="lock file"):
        load(b"\x05owner", name="~$labels.xlsx")


@pytest.mark.parametrize(
    ("limit", "value", "content", "cause"),
    [
        ("LARGEST_FILE", 20, CLEAN, "larger than the limit"),
        ("MOST_ROWS", 2, CLEAN, "limit of 2 rows"),
        ("MOST_ROWS", 2, '{"url": "~1"}\n' * 3, "limit of 2 rows"),
        ("MOST_ROWS", 2, workbook(bugs=[["url"]] * 4), "limit of 2 rows"),
        ("MOST_COLUMNS", 1, CLEAN, "limit of 1 columns"),
        ("LARGEST_UNPACKED", 1000, SMALL_BOOK, "Unpacked"),
    ],
    ids=["size", "csv rows", "json rows", "xlsx rows", "columns", "unpacked"],
)
def test_limits(load, monkeypatch, limit, value, content, cause):
    monkeypatch.setattr(sheets, limit, value)
    with pytest.raises(Refusal, match=cause):
        load(content)


def test_a_workbooks_links_merges_and_hidden_rows(load):
    def change(book):
        book["bugs"]["A2"].hyperlink = f"{PULL}1"
        book["bugs"].merge_cells("A2:A3")
        book["bugs"].row_dimensions[4].hidden = True

    rows = [["url", "symptom"], ["see", "Crash"], [None, True], [f'=HYPERLINK("{PULL}2", "#2")', 3.0]]
    said = load(workbook(change, notes=[["Read me"]], bugs=rows), f"{FLAGS} --repeats bugs --hidden read")
    assert [(row["number"], row["symptom"]) for row in exported()] == [(1, "Crash"), (1, "True"), (2, "3")]
    assert "Sheet 'notes' was not read" in said.err


def test_a_sheet_of_all_is_taken_over_its_parts(load):
    header, first, second = ["url", "symptom"], [f"{PULL}1", "Crash"], [f"{PULL}2", "Hang"]
    load(workbook(a=[header, first], all=[header, first, second], b=[header, second]))
    assert tally("symptom") == {"Crash": 1, "Hang": 1}


def test_a_total_in_the_column_of_numbers_is_no_item(load):
    said = load("name,url,symptom\nx,1,Crash\ny,7,Crash\nTotal,2,2\n", f"{FLAGS} --repo acme/opt")
    assert tally("number") == {1: 1, 7: 1}
    assert "Row 4: a row of totals" in said.err
