"""Labels as typed, items of every kind, and raters in every layout."""

import pytest

from annotations.models import Study
from bugstudy.errors import Refusal
from tests.annotations.spreadsheets.imports.helpers import PULL, exported, tally, workbook
from tests.processes import Installation

PRESET = "--preset dl-compilers --item url"
ARGS = "API Misuse > Wrong API > Wrong API Args"


@pytest.mark.parametrize(
    "cell",
    [
        " wrong  api ARGS ",
        ARGS,
        "API Misuse/Wrong API Args",
        "api misuse::wrong api::wrong api args",
        '"[{""taxonomy"": [[""API Misuse"", ""Wrong API"", ""Wrong API Args""]]}]"',
    ],
)
def test_a_child_code_by_its_name_or_path(load, cell):
    load(f"url,cause\n~1,{cell}\n", f"{PRESET} --label 'Root cause=cause'")
    assert tally("root_cause") == {ARGS: 1}


def test_a_child_code_in_its_own_column(load):
    content = "url,a,b\n~1,Type,Other\n~2,API,other\n~3,Typo,\n~4,Typo,Typo\n"
    load(content, "--item url --label cause=a --label cause=b --new-codes")
    assert tally("cause") == {"Type > Other": 1, "API > other": 1, "Typo": 2}
    with pytest.raises(Refusal, match="could be 'Type > Other', 'API > other'"):
        load("url,a\n~5,Other\n", "--item url --label cause=a --new-codes")


def test_an_unknown_code_is_refused_with_the_nearest(load):
    with pytest.raises(Refusal, match=r"Row 3: 'Crsh' is not a code of Symptom\. The nearest is 'Crash'"):
        load("url,symptom\n~1,Hang\n~2,Crsh\n", f"{PRESET} --label symptom=symptom")
    assert not Study.objects.exists()


def test_words_for_nothing_are_labels_and_an_empty_cell_is_missing(load):
    content = "url,symptom,stage\n~1,None,No stage\n~2,NA,\n~3,unknown,\n~4,,\n"
    said = load(content, f"{PRESET} --label symptom=symptom --label stage=stage --new-codes --literal NA")
    assert [(row["symptom"], row["stage"]) for row in exported()][:3] == [
        ("None", "No stage"),
        ("NA", None),
        ("unknown", None),
    ]
    assert "Row 5" in said.err
    assert Study.objects.get().dimensions.get(key="stage").codes.count() == 3


def test_a_cell_is_split_only_when_asked(load):
    load('url,symptom\n~1,"Wrong type, shape"\n')
    load('url,symptom\n~2,"Crash, wrong type, shape; Hang"\n', "--label symptom=symptom --split symptom --new-codes")
    assert tally("symptom") == {"Wrong type, shape": 1, "Crash; Hang; Wrong type, shape": 1}


def test_plain_fields(load):
    flags = "--item url --label symptom --field lines:number=loc --field why --new-codes"
    load("url,symptom,loc,why\n~1,Crash,-3, See: a \n", flags)
    assert [(row["lines"], row["why"]) for row in exported()] == [("-3", "See: a")]
    with pytest.raises(Refusal, match="Row 2: Lines takes a number"):
        load("url,symptom,loc,why\n~2,Crash,many,\n", flags)


def test_items_find_their_projects(load):
    links = ["github.com/dmlc/tvm/pull/1", "apache/tvm#1", "~2/files", "acme/opt@0a1b2c3", "https://bugs.example.org/9"]
    load("url,symptom\n" + "".join(f"{link},Crash\n" for link in links), f"{PRESET} --label symptom --repeats bugs")
    assert tally("project") == {"TVM": 2, "acme/opt": 2, "bugs.example.org": 1}
    assert Study.objects.get().candidates.count() == 4


def test_a_number_can_win_over_its_link(load):
    said = load(
        "n,link,symptom\n1,~1,Crash\n2,~1,Hang\n", "--item n --repo link --label symptom --new-codes --mismatch text"
    )
    assert tally("number") == {1: 1, 2: 1}
    assert "Row 3: the row names acme/opt#2, but its link is to acme/opt#1" in said.err


def test_a_file_fills_in_a_stub_but_never_changes_evidence(load, team):
    team.candidates(1, title="As scraped")
    content = "url,symptom,title,body\napache/tvm#1,Crash,Typed,Text\napache/tvm#2,Crash,Typed,Text\n"
    load("url,symptom\napache/tvm#2,Crash\n")
    load(content)
    rows = sorted(exported(with_text=True), key=lambda row: row["number"])
    assert [(row["title"], row["body"]) for row in rows] == [("Typed", "Text")] * 2
    assert (rows[0]["scraped:title"], rows[0]["scraped:body"]) == ("As scraped", None)


RATED = [("a", 1, "Crash"), ("a", 2, "Hang"), ("b", 1, "Crash"), ("b", 2, "Crash")]


@pytest.mark.parametrize(
    "files",
    [
        [("url,s\n~1,Crash\n~2,Hang", "--label symptom@a=s"), ("url,s\n~2,Crash\n~1,crash", "--label symptom@b=s")],
        [("url,who,s\n~1,a,Crash\n~1,b,Crash\n~2,A ,Hang\n~2,b,Crash", "--rater who --label symptom=s")],
        [("url,a,,b,\n,s,t,s,t\n~1,Crash,,Crash,\n~2,Hang,,Crash,", "--label 'symptom@a=a s' --label 'symptom@b=b s'")],
        [
            (
                workbook(
                    x=[["url", "s"], [f"{PULL}1", "Crash"], [f"{PULL}2", "Hang"]],
                    y=[["s", "url"], ["Crash", f"{PULL}1"], ["Crash", f"{PULL}2"]],
                ),
                "--sheet-rater x=a --sheet-rater y=b --label symptom=s",
            )
        ],
    ],
    ids=["a file each", "in a cell", "column groups", "a sheet each"],
)
def test_raters_in_every_layout(load, files):
    for content, flags in files:
        load(content, f"--item url --new-codes {flags}")
    assert sorted((row["rater"], row["number"], row["symptom"]) for row in exported(annotations=True)) == RATED
    assert [(row["number"], row["origin"]) for row in exported()] == [(1, "agreement")]
    round = Study.objects.get().rounds.get()
    assert (round.name, round.state, round.disputes.filter(closed_at=None).count()) == ("imported", "closed", 1)


def test_an_imported_rater_is_never_an_account(load, team):
    for number in (1, 2):
        load(f"url,symptom\n~{number},Crash\n", "--item url --label symptom@Rater-A=symptom", study="compilers")
    assert tally("rater", "compilers", annotations=True) == {"Rater-A (imported)": 2}
    assert not team.rater_a.assignments.exists()


def test_a_link_among_words_or_beside_a_key(load):
    content = 'n,link,symptom\n"see ~1, ~2",,Crash\nOPT-9,https://bugs.example.org/OPT-9,Crash\n,~3,Crash\nx,~4,Crash\n'
    said = load(content, "--item n --repo link --label symptom --new-codes --several-items first --keyless skip")
    assert list(tally("item")) == [f"{PULL}1", "https://bugs.example.org/OPT-9", f"{PULL}3"]
    assert "Note: Row 2" in said.err
    assert "Left out: Row 5" in said.err


def test_fetches_the_evidence_when_asked(tmp_path, github):
    github.add("acme/opt").pull(1, "Fix the crash", body="It stops.")
    (tmp_path / "labels.csv").write_text(f"url,symptom\n{PULL}1,Crash\n")
    installation = Installation(tmp_path / "home", **github.environment)
    arguments = "import_labels", tmp_path / "labels.csv", "--study", "study", "--new-codes"
    assert "--fetch" in installation.run(*arguments).stderr
    assert not github.log
    installation.run(*arguments, "--fetch")
    assert '"It stops."' in installation.run("export_labels", "--study", "study", "--with-text").stdout
