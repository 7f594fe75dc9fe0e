"""Rows that may or may not count, keys of several columns, and the pairing of two files' rows."""

import json

import pytest

from annotations.models import Import, Study
from bugstudy.errors import Refusal
from tests.annotations.spreadsheets.imports.helpers import PULL, agreement, codes, exported, run, tally, workbook

S = "--item url --label s --new-codes"
IN_REPOSITORY = f"{S} --repo acme/opt"


def with_a_hidden_row(book):
    book["bugs"].row_dimensions[3].hidden = True


HIDDEN = workbook(with_a_hidden_row, bugs=[["url", "s"], [f"{PULL}1", "Crash"], [f"{PULL}2", "Hang"]])
TOTALLED = "url,s\n11,Crash\n12,Crash\n13,Hang\n3,3\n"
TWO_TABLES = "url,s\n11,Crash\n12,Hang\n\nOld list,\n7,Crash\n"
SEVERAL = 'url,s\n"~1, ~2",Crash\n"#4; #5",Crash\n"~3 and ~3#issuecomment-7",Hang\n'
SHIFTED = "url,why,s\n~1,Stops,Crash\n~2,Crash\n~3,Waits,Hang\n"
KEYLESS = "url,s\n~1,Crash\n,Hang\n~3,Crash\n\n,Leak\n"
SLIP = "url,s\n~1,Incompatibility\n~2,Incompatability\n~3,Incompatibility\n"


@pytest.mark.parametrize(
    ("content", "answer", "counts"),
    [
        (HIDDEN, "--hidden read", {"Crash": 1, "Hang": 1}),
        (HIDDEN, "--hidden skip", {"Crash": 1}),
        (TOTALLED, "--totals skip", {"Crash": 2, "Hang": 1}),
        (TOTALLED, "--totals read", {"Crash": 2, "Hang": 1, "3": 1}),
        (TWO_TABLES, "--second-table skip", {"Crash": 1, "Hang": 1}),
        (TWO_TABLES, "--second-table read", {"Crash": 2, "Hang": 1}),
        (SEVERAL, "--several-items first", {"Crash": 2, "Hang": 1}),
        (SEVERAL, "--several-items each", {"Crash": 4, "Hang": 1}),
        ('url,s\n"102,103",Crash\n', "--several-items each", {"Crash": 2}),
        (SHIFTED, "--uneven skip", {"Crash": 1, "Hang": 1}),
        (KEYLESS, "--keyless skip", {"Crash": 2}),
        (SLIP, "--same Incompatability=Incompatibility", {"Incompatibility": 3}),
        (SLIP, "--literal Incompatability", {"Incompatibility": 2, "Incompatability": 1}),
        ("url,s\n~1,Crash\n~1,Crash\n", "--repeats first", {"Crash": 1}),
        ("id,url,s\n1,~1,Crash\n2,~1,Crash\n", "--repeats bugs", {"Crash": 2}),
        ("url,s\n~1,Memory>Leak\n", "--path-separator '>'", {"Memory > Leak": 1}),
        ("url,s\n~1,Memory>Leak\n", "--path-separator ' > '", {'[["Memory>Leak"]]': 1}),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("--") else "",
)
def test_each_answer_gives_its_own_figures(answered, content, answer, counts):
    answered(content, IN_REPOSITORY, answer)
    assert tally("s") == counts


@pytest.mark.parametrize(
    "content",
    [
        "url,s,why\n~1,Crash,Stops\n~2,Hang\n",
        "url,s\n~1,Crash\n~2,Hang\n\nCodebook,\n,Crash\n,Hang\n",
        "url,s\nsee ~1,Crash\n~2,Hang\n",
        "id,url,s\n1,~1,Crash\n2,~1,Hang\n",
    ],
    ids=["a short row", "a table underneath", "one link among words", "an id for each bug"],
)
def test_one_sensible_reading_needs_no_question(load, content):
    load(content, S)
    assert tally("s") == {"Crash": 1, "Hang": 1}


@pytest.mark.parametrize(
    "names", [("Sync", "Async"), ("Type A", "Type B"), ("CWE-120", "CWE-121"), ("Input", "Output")]
)
def test_names_that_are_alike_and_no_slips(load, names):
    load("url,s\n~1,{}\n~2,{}\n".format(*names), S)
    assert tally("s") == dict.fromkeys(names, 1)


def test_a_second_raters_slip_is_no_disagreement(load):
    load("url,s\n~1,Memory leak\n~2,Hang\n", "--label s@a=s --new-codes")
    content, flags = "url,s\n~1,Memory-leak\n~2,Hang\n", "--label s@b=s --new-codes"
    with pytest.raises(Refusal, match="--same 'Memory-leak=Memory leak'"):
        load(content, flags)
    load(content, f"{flags} --same 'Memory-leak=Memory leak'")
    assert agreement("n", "kappa")["s"] == (2, 1)


@pytest.mark.parametrize(("answer", "numbers"), [("link", [40, 50, 60]), ("text", [1, 2, 3])])
def test_numbers_with_links_to_other_items(answered, answer, numbers):
    def change(book):
        for row, number in enumerate([40, 50, 60], 2):
            book["bugs"].cell(row, 1).hyperlink = f"{PULL}{number}"

    answered(workbook(change, bugs=[["url", "s"], [1, "A"], [2, "B"], [3, "C"]]), S, f"--mismatch {answer}")
    assert [row["number"] for row in exported()] == numbers


@pytest.mark.parametrize(("answer", "project"), [("first", "Kiln"), ("last", "Loom")])
def test_an_item_in_two_projects(answered, answer, project):
    content = "url,tool,s\n~1,Kiln,Crash\n~1,Loom,Hang\n"
    answered(content, f"{S} --project tool --repeats bugs", f"--two-projects {answer}")
    assert tally("project") == {project: 2}


def test_filling_down_an_item_and_a_rater(answered):
    content = "url,who,s\n~1,a,Crash\n,b,Crash\n~2,,Hang\n,a,Hang\nTotal,,4\n"
    answered(content, f"{S} --rater who --fill-down who", "--fill-down url")
    assert agreement("n", "kappa")["s"] == (2, 1)


def test_rows_as_one_bug_keep_every_code_and_note(load):
    content = "url,s,t,why\n~1,Crash,Early,One\n~1,Hang,,Two\n~1,Crash,,One\n~2,Hang,Late,\n"
    said = load(content, f"{S} --label t --field why --repeats codes")
    assert [(row["s"], row["t"], row["why"]) for row in exported()] == [
        ("Crash; Hang", "Early", "One\nTwo"),
        ("Hang", "Late", None),
    ]
    assert "Read 4 rows, of which 0 left out" in said.out
    with pytest.raises(Refusal, match="T, which takes one for each bug"):
        load("url,t\n~3,Early\n~3,Late\n", "--label t --repeats codes")


@pytest.mark.parametrize("item", ["~", "KILN-"])
def test_a_key_of_several_columns(load, item):
    flags = "--item url --item part --new-codes --label s@{}=s"
    load(f"url,part,s\n{item}1,Front door,Crash\n{item}1,fan,Hang\n{item}2,fan,Hang\n", flags.format("a"))
    load(f"part,s,url\nfan,Hang,{item}2\nＦAN. ,Hang,{item}1\nfront door,Crash,{item}1\n", flags.format("b"))
    assert agreement("n", "kappa")["s"] == (3, 1)
    assert tally("project") == {"acme/opt" if item == "~" else "KILN": 3}


FIRST = "text,s\nThe door sticks,Crash\nThe fan stalls,Hang\nThe vent leaks,Leak\n"
EACH_ROW = "--each-row --new-codes --label s@{}=s"


def test_rows_are_paired_by_their_other_cells(load):
    load(FIRST, EACH_ROW.format("a"))
    load("s,text\nLeak,The vent leaks\nCrash,The door sticks\n", EACH_ROW.format("b"))
    assert agreement("n", "kappa")["s"] == (2, 1)


def test_raters_sheets_are_paired_by_their_other_cells(load):
    rows = [line.split(",") for line in FIRST.splitlines()]
    load(
        workbook(x=rows, y=[rows[0], *rows[:0:-1]]),
        "--each-row --new-codes --label s --sheet-rater x=a --sheet-rater y=b",
    )
    assert agreement("n", "kappa")["s"] == (3, 1)


@pytest.mark.parametrize("second", ["s\nCrash\nHang\nLeak\n", FIRST.replace("stalls", "stops")])
def test_rows_are_paired_by_their_order_only_when_asked(load, second):
    load(FIRST, EACH_ROW.format("a"))
    with pytest.raises(Refusal, match="--pair order"):
        load(second, EACH_ROW.format("b"))
    load(second, f"{EACH_ROW.format('b')} --pair order")
    assert agreement("n", "kappa")["s"] == (3, 1)


def test_rows_that_an_earlier_release_imported_are_not_paired_unasked(load):
    load(FIRST, EACH_ROW.format("a"))
    record = Import.objects.get()
    del record.report["rows"]
    record.save()
    with pytest.raises(Refusal, match="--pair order"):
        load(FIRST.replace("Crash", "Hang"), EACH_ROW.format("b"))


def test_an_items_bugs_get_a_second_files_rows_by_their_order_only_when_asked(load):
    load("url,s\n~1,Crash\n~1,Hang\n", f"{S} --repeats bugs")
    content, flags = "url,t\n~1,Early\n~1,Late\n", "--label t --new-codes --repeats bugs"
    with pytest.raises(Refusal, match="--pair order"):
        load(content, flags)
    load(content, f"{flags} --pair order")
    assert [(row["s"], row["t"]) for row in exported()] == [("Crash", "Early"), ("Hang", "Late")]


def test_one_file_is_paired_with_itself(load):
    for rater in "ab":
        load("a,b\nCrash,Crash\n,Leak\nHang,Hang\n", f"--each-row --new-codes --label s@{rater}={rater}")
    assert agreement("n", "kappa")["s"] == (2, 1)
    for _ in "ab":
        run("undo_import", "--study", "study")
    load("a\nLeak\n", "--each-row --new-codes --label s=a")
    assert codes("s") == {"Leak": 1}


def test_argillas_nested_responses_and_drafts(load):
    def record(number, *answers):
        responses = [{"value": value, "user_id": user, "status": status} for user, value, status in answers]
        return {"id": f"KILN-{number}", "fields": {"text": "A fault"}, "responses": {"s": responses}}

    records = [
        record(1, ("a", "Crash", "submitted"), ("b", "Crash", "submitted")),
        record(2, ("b", "Hang", "submitted"), ("a", "Hang", "submitted")),
        record(3, ("a", "Hang", "submitted"), ("b", "Crash", "discarded")),
    ]
    load(json.dumps(records), "--new-codes")
    assert agreement("n", "kappa")["s"] == (2, 1)
    assert Study.objects.get().candidates.count() == 3
