"""Export, then import into an empty study, gives the same study."""

import csv
import io
import json
import tempfile
from datetime import datetime
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pandas
import pytest
from django.db import transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from annotations.access.viewer import Owner
from annotations.codebooks.additions import code_add, dimension_add
from annotations.evidence.lookup import items_get_or_create
from annotations.models import Assignment, Event, Study
from annotations.spreadsheets.exports.services import export_pieces, export_response
from annotations.spreadsheets.exports.writers import CUT_MARK, EXCEL_CELL, FORMATS
from annotations.studies.services import project_add, study_create
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.decisions import events_record
from annotations.verdicts.storage import answer_read, verdicts_create
from bugstudy.analysis.codebook import name_key
from bugstudy.errors import Refusal
from scrapers.models import Item
from scrapers.registry import Reference
from tests.annotations.spreadsheets.imports.helpers import run
from tests.team import Team

read_excel = partial(pandas.read_excel, engine="openpyxl")
AWKWARD = ["=1+1", "-fix", "'tis", "'=1", "''+1", "@me", "-3", "'-3", "#N/A", "None", "NA", "007", "1.10", "a; b"]
AWKWARD += ["a > b", '["x"]', "[]", 'say "a,b"', "a\r\nb\r", "\tx", " x ", "_x000D_", "<&>", "\x1b[0m", "\u2028", "é🐛"]
AWKWARD += ["<r>&</r>"]
texts = st.sampled_from(AWKWARD) | st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=9
)
values = texts.map(str.strip).filter(bool)
names = values.map(lambda text: " ".join(text.split()))
REFERENCES = [
    Reference("pull_request", "acme/opt", 1),
    Reference("issue", "acme/lib", 1234567),
    Reference("commit", "acme/opt", None, "1234567" + "e" * 33),
    Reference("link", url="https://bugs.example.org/show?id=9&x=1"),
    Reference("finding", url="tvmfuzz:0a1b"),
    Reference("key", url="7"),
]


def study_draw(draw):
    """A study in which each of two raters and the decision says something else of each item."""
    study = study_create(slug="first", name="First", lead=Team.user("lead"))
    project = project_add(study=study, name=draw(names))
    reason, _ = study.exclusion_reasons.get_or_create(name=draw(names.filter(lambda n: name_key(n) != "not a bug")))
    labels = {}
    for key, options in {"kind": {"none_name": draw(names)}, "tags": {"allows_many": True}}.items():
        dimension = dimension_add(study=study, key=key, name=draw(names), **options)
        given = draw(st.lists(names, min_size=1, max_size=3, unique_by=name_key))
        codes = [code_add(dimension=dimension, name=name) for name in given]
        codes.append(code_add(dimension=dimension, name=draw(names), parent=codes[0]))
        ids = st.sets(
            st.sampled_from([code.id for code in codes]), min_size=key == "tags", max_size=1 + (key == "tags")
        )
        labels[key] = ids.map(sorted).map(tuple)
    plain = {"text": values, "number": st.sampled_from(["-3", "1.50", "+1e3"]), "date": st.just("2020-11-08")}
    for kind, strategy in plain.items():
        labels[dimension_add(study=study, name=kind, kind=kind).key] = strategy
    item_ids = items_get_or_create(study, REFERENCES)
    for item_id in item_ids:
        Item.objects.filter(id=item_id).update(title=draw(texts), body=draw(texts))
    candidates = [study.candidates.create(item_id=item_id, project=project, origin="hand") for item_id in item_ids]
    bugs = st.lists(st.fixed_dictionaries({}, optional=labels), min_size=1, max_size=2).map(tuple)
    codebook, now = codebook_of(study), study.created_at
    round = study.rounds.create(name="One", state="closed", opened_at=now, closed_at=now, codebook=codebook.to_json())
    raters = [study.members.create(name=name) for name in ("=a", "b")]
    for place, candidate in enumerate(candidates):
        others = st.sampled_from([Answer(exclusion_id=reason.id), Answer(duplicate_of_id=candidates[place - 1].id)])
        verdict_ids = verdicts_create([draw(bugs.map(Answer) | others) for _ in range(3)], codebook)
        settled = {"verdict_id": verdict_ids.pop(), "member": raters[0], "reason": draw(texts) or "None given."}
        events_record(study.id, [Event(candidate=candidate, kind="adjudication", dimensions=list(labels), **settled)])
        for rater, verdict_id in zip(raters, verdict_ids, strict=True):
            assignment = round.assignments.create(candidate=candidate, rater=rater, position=place)
            assignment.annotation = assignment.revisions.create(revision=1, verdict_id=verdict_id, note=draw(texts))
            assignment.save()
    return study


def contents(study, annotations):
    """Read from the database, so that a fault in the export cannot hide itself."""
    codebook = codebook_of(study)

    def label(key, given):
        dimension = codebook.by_key[key]
        paths = given if isinstance(given, str) else sorted([c.name for c in dimension.path(code)] for code in given)
        return dimension.name, dimension.kind, dimension.allows_many, dimension.none_name, paths

    def said(candidate, verdict_id, note):
        answer, item = answer_read(verdict_id), candidate.item
        bugs = [{key: label(key, given) for key, given in bug.items()} for bug in answer.bugs]
        reason = answer.exclusion_id and study.exclusion_reasons.get(id=answer.exclusion_id).name
        original = answer.duplicate_of_id and str(study.candidates.get(id=answer.duplicate_of_id).item)
        return item.kind, item.title, item.body, candidate.project.name, bugs, reason, original, note

    if annotations:
        return {
            (a.rater.name, str(a.candidate.item)): said(a.candidate, a.annotation.verdict_id, a.annotation.note)
            for a in Assignment.objects.filter(round__study=study)
        }
    return {str(c.item): said(c, c.decision.verdict_id, c.decision.reason) for c in study.candidates.decided()}


@pytest.mark.parametrize("format", FORMATS)
@settings(
    max_examples=8,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data(), annotations=st.booleans())
def test_export_then_import_is_the_identity(db, format, data, annotations):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"labels.{format}"
        with transaction.atomic():
            before = contents(study_draw(data.draw), annotations)
            run("export_labels", "--study", "first", "--with-text", "--output", path, *["--annotations"] * annotations)
            if not annotations:
                assert "Nothing changed" in run("import_labels", path, "--study", "first").out
            transaction.set_rollback(True)
        with transaction.atomic():
            run("import_labels", path, "--study", "second", "--new-codes")
            after = contents(Study.objects.get(), annotations)
            transaction.set_rollback(True)
    assert after == before


def test_a_package_writes_a_verdict_as_an_export_does(team, tmp_path):
    keys = ["origin", "reason", "project"]
    for key in keys:
        dimension_add(study=team.study, key=key, name=key, kind="number")
    team.decide(Answer((team.bug() | dict.fromkeys(keys, "-3.5"),)))
    run("export_package", "--study", "compilers", "--output", tmp_path / "package.zip")
    with ZipFile(tmp_path / "package.zip") as package:
        header, row = csv.reader(io.StringIO(package.read("decisions.csv").decode()))
    cells = dict(zip(header, row, strict=True))
    assert len(cells) == len(header)
    assert [cells[f"label:{key}"] for key in keys] == ["-3.5"] * 3
    assert (cells["origin"], cells["project"]) == ("agreement", "TVM")


@pytest.mark.parametrize("text", ["<r>a & b</r>", "https://example.org", "{=1}", "007"])
def test_a_workbook_takes_no_text_for_markup_a_link_or_a_number(team, text):
    team.decide(team.answer(), title=text)
    cell = openpyxl.load_workbook(content_of(team, "xlsx")).active["G2"]
    assert (cell.value, cell.data_type, cell.hyperlink) == (text, "s", None)


def content_of(team, format, **options):
    return io.BytesIO(b"".join(export_pieces(viewer=Owner(team.study), format=format, **options)))


@pytest.mark.parametrize("title", ["=1+1", "-fix", "@me", "+a"])
def test_a_title_stays_text_in_a_spreadsheet(team, title):
    team.decide(team.answer(), title=title)
    [row] = csv.DictReader(io.TextIOWrapper(content_of(team, "csv"), "utf-8"))
    assert row["title"] == f"'{title}"
    cell = openpyxl.load_workbook(content_of(team, "xlsx")).active["G2"]
    assert (cell.value, cell.data_type) == (title, "s")


@pytest.mark.parametrize("given", ["2020-11-08T23:30:05-02:00", "2020-11-09T01:30:05.999999+00:00"])
def test_times_are_exported_in_utc_to_the_second(team, given):
    [candidate] = team.decide(team.answer(), landed_at=datetime.fromisoformat(given))
    [row] = json.load(content_of(team, "json"))
    assert row["landed_at"] == "2020-11-09T01:30:05Z"
    assert datetime.fromisoformat(row["recorded_at"]) == candidate.decision.event.created_at.replace(microsecond=0)


def test_no_text_ends_a_line_of_json_lines(team):
    team.decide(team.answer(), body=(body := "é\n\r\v\f\x1c\x85\u2028\u2029🐛"))
    [line] = content_of(team, "jsonl", with_text=True).read().decode().splitlines()
    assert json.loads(line)["body"] == body


@pytest.mark.parametrize(
    ("format", "read"), [("csv", pandas.read_csv), ("xlsx", read_excel), ("parquet", pandas.read_parquet)]
)
def test_pandas_reads_a_streamed_export(team, format, read):
    assert len(read(content_of(team, format))) == 0
    team.decide(Answer((team.bug(), team.bug(symptom="Hang"))))
    frame = read(io.BytesIO(b"".join(export_response(viewer=Owner(team.study), format=format).streaming_content)))
    assert frame[["number", "bug", "symptom"]].to_numpy().tolist() == [[1, 1, "Crash"], [1, 2, "Hang"]]


def test_the_papers_layout_keeps_a_title_too(team, tmp_path):
    with transaction.atomic():
        team.decide(team.answer(), title="-fix")
        run("export_labels", "--study", "compilers", "--layout", "paper", "--output", tmp_path / "bugs.csv")
        transaction.set_rollback(True)
    run("import_labels", tmp_path / "bugs.csv", "--study", "compilers")
    assert team.study.candidates.get().item.title == "-fix"


def test_only_evidence_is_cut_to_fit_excel(team):
    team.decide(team.answer(), body="x" * 40_000)
    body = read_excel(content_of(team, "xlsx", with_text=True))["body"][0]
    assert (len(body), body.endswith(CUT_MARK)) == (EXCEL_CELL, True)
    Item.objects.update(title="x" * 40_000)
    with pytest.raises(Refusal, match="Use another format"):
        export_response(viewer=Owner(team.study), format="xlsx")


def test_credit_and_the_synthetic_mark_travel_with_the_labels(team, tmp_path):
    team.decide(team.answer())
    Study.objects.update(credit="Labelled by others.", is_synthetic=True)
    run("export_labels", "--study", "compilers", "--output", tmp_path / "bugs.csv")
    run("import_labels", tmp_path / "bugs.csv", "--study", "copy", "--new-codes")
    assert Study.objects.values_list("credit", "is_synthetic").get(slug="copy") == ("Labelled by others.", True)
