import gzip
import html
import io
import json
import re
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime

import pytest

from annotations.access.viewer import Owner
from annotations.codebooks.additions import code_add
from annotations.models import study_lock
from annotations.rounds.remedies import round_reopen
from annotations.selection.projects import project_save
from annotations.spreadsheets.imports.undoing import import_undo
from bugstudy.database.transactions import consistent_read
from bugstudy.errors import Conflict, Refusal
from findings.replication import writing
from findings.replication.reading import package_import
from findings.snapshots import services
from findings.snapshots.services import snapshot_take
from findings.tables.selectors import study_dataset, study_tables
from scrapers.models import ChangedFile, Item
from tests.code_steps import code_merge, code_move
from tests.processes import Installation
from tests.releases import RELEASES
from tests.team import decisions_import

FINDINGS = "/studies/compilers/findings/"
OLDEST = RELEASES[0]


def shown(study, **scope):
    return {id: table.to_json() for id, table in study_tables(study, extended=True, **scope).items()}


def test_a_later_scrape_rule_credit_or_name_moves_nothing_and_a_package_carries_that(team, monkeypatch):
    dates = {"created_at": datetime(2019, 8, 1, tzinfo=UTC), "landed_at": datetime(2020, 2, 1, tzinfo=UTC)}
    sized, unsized = team.decide(team.answer(), team.answer(symptom="Hang"), **dates)
    sized.item.files.create(filename="a.cc", additions=3, deletions=1)
    snapshot_take(study=team.study, name="v1")
    then, filtered = shown(team.study, snapshot="v1"), shown(team.study, snapshot="v1", projects=["TVM"])
    assert then["symptom-over-time"]["columns"] == ["2020-Q1"]

    Item.objects.update(landed_at=datetime(2024, 1, 1, tzinfo=UTC))
    ChangedFile.objects.update(additions=300)
    unsized.item.files.create(filename="b.cc", additions=9, deletions=9)
    team.study.selection |= {"date": "created", "kinds": ["issue"]}
    team.study.credit = "Labelled elsewhere."
    team.study.save()
    team.study.members.create(name="A later model", is_model=True)
    project_save(study=team.study, project=sized.project, name="Apache TVM", repositories=["apache/tvm"])

    assert shown(team.study, snapshot="v1") == then
    for name in ("TVM", "Apache TVM"):
        assert shown(team.study, snapshot="v1", projects=[name]) == filtered
        page = team.client(team.viewer).get(FINDINGS + "bugs/", {"snapshot": "v1", "project": name})
        assert len(page.context["rows"]) == 2
    with pytest.raises(Refusal, match="no project 'TVM'"):
        shown(team.study, projects=["TVM"])
    monkeypatch.setattr(writing, "has_figure", lambda table: False)
    monkeypatch.setattr(writing, "figure_bytes", lambda *_: b"")
    copy = package_import(file=io.BytesIO(writing.package_bytes(viewer=Owner(team.study))), lead=team.outsider).study
    assert shown(copy, snapshot="v1") == then


def test_an_upgrade_freezes_what_an_old_snapshot_showed(tmp_path):
    (path := tmp_path / "bugstudy.sqlite3").write_bytes(gzip.decompress((OLDEST / "bugstudy.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(path)) as database:
        expected = database.execute(
            "SELECT entry.id, date(landed_at), "
            "  (SELECT sum(additions + deletions) FROM scrapers_changedfile WHERE item_id = item.id) "
            "FROM annotations_snapshotentry entry JOIN annotations_decision d ON d.id = entry.decision_id "
            "JOIN annotations_candidate ON annotations_candidate.id = candidate_id "
            "JOIN scrapers_item item ON item.id = item_id ORDER BY 1"
        ).fetchall()
    assert len({row[1] for row in expected}) > 1 < len({row[2] for row in expected})

    output = Installation(tmp_path).run(
        "tables", "--study", "compilers", "--snapshot", "Private draft", "--format=json"
    )

    assert json.loads(output.stdout)["collection"]["columns"] == ["from", "to", "pull requests", "bugs"]
    with closing(sqlite3.connect(path)) as database:
        frozen = database.execute("SELECT id, day, changed_lines FROM annotations_snapshotentry ORDER BY 1")
        assert frozen.fetchall() == expected


def test_an_old_packages_snapshot_is_frozen_with_its_items_dates_and_sizes(team):
    with (OLDEST / "package.zip").open("rb") as file:
        study = package_import(file=file, lead=team.outsider).study

    dataset = study_dataset(Owner(study), snapshot="Private draft")
    bugs, lines = dataset.bugs, dataset.read_changed_lines()

    # The worked study's items land on the first of March or June, and the nth changes n lines.
    places = {id: place for place, id in enumerate(study.candidates.order_by("id").values_list("id", flat=True), 1)}
    expected = [(date(2020, 3 if (n := places[bug.candidate_id]) <= 10 else 6, 1), n) for bug in bugs]
    assert [(bug.day, lines[bug.candidate_id]) for bug in bugs] == expected != []


@pytest.mark.parametrize("snapshot_side", ["a", "b"])
def test_merges_and_moves_are_no_change_in_the_bugs(team, snapshot_side):
    causes = ["Typo", "Concurrency", "Concurrency", "Tensor Type Problem", "Node Type Problem", "Wrong API Name"]
    team.decide(*map(team.answer, causes))
    snapshot_take(study=team.study, name="v1")
    code_merge(member=team.lead, code=team.code("root_cause", "Concurrency"), into=team.code("root_cause", "Typo"))
    code_move(
        member=team.lead,
        code=team.code("root_cause", "Node Type Problem"),
        parent=team.code("root_cause", "API Misuse"),
    )
    client = team.client(team.viewer)

    page = client.get(FINDINGS + "compare/", {f"{snapshot_side}-snapshot": "v1"})

    table = page.context["shown"]["table"]
    assert {table.cell(row, "Change") for row in table.rows if row != "Total"} == {0}
    assert [table.cell(row, "A: bugs") for row in ("Typo", "API Misuse", "Type Problem")] == [3, 2, 1]
    assert "Node Type Problem was moved under API Misuse; Concurrency was merged into Typo." in table.notes[1]
    links = re.findall(r'<a href="([^"]*/bugs/[^"]*)">([1-9])</a>', page.text)
    assert len(links) == 8
    for link, count in links:
        assert len(client.get(html.unescape(link)).context["rows"]) == int(count)


def test_a_snapshot_is_of_one_moment_although_the_study_is_read_before_the_lock(team, monkeypatch):
    last_moment = datetime(2020, 12, 31, 23, 59, 59, 999_999, tzinfo=UTC)
    team.decide(team.answer(), landed_at=last_moment)
    record = team.study.imports.create(filename="labels.csv")
    decisions_import(record, [team.candidates(1, landed_at=last_moment)[0].id], [team.answer()])
    meanwhile = [lambda: import_undo(record=record, member=team.lead), lambda: team.decide(team.answer())]

    def lock_after_other_work(study):
        meanwhile.pop(0)()
        return study_lock(study)

    monkeypatch.setattr(services, "study_lock", lock_after_other_work)

    with pytest.raises(Conflict, match="An import was undone"):
        snapshot_take(study=team.study, name="Draft")
    before = study_dataset(Owner(team.study)).bugs
    snapshot_take(study=team.study, name="Draft")

    assert study_dataset(Owner(team.study), snapshot="Draft").bugs == before != study_dataset(Owner(team.study)).bugs
    assert {bug.day for bug in before} == {date(2020, 12, 31)}


def test_no_snapshot_is_stored_of_a_round_that_was_reopened_or_a_code_that_was_erased_meanwhile(team, monkeypatch):
    team.decide(team.answer())
    round = team.closed_round({team.candidates(1)[0]: [team.answer()] * 2})
    code = code_add(dimension=team.study.dimensions.get(key="symptom"), name="From an import")
    meanwhile = [lambda: round_reopen(member=team.lead, round=round), code.delete]

    def read_before_other_work():
        with consistent_read():
            yield
        meanwhile.pop(0)()

    monkeypatch.setattr(services, "consistent_read", contextmanager(read_before_other_work))

    for reason in ("A round was reopened", "An import was undone"):
        with pytest.raises(Conflict, match=reason):
            snapshot_take(study=team.study, name="Draft")
    assert not team.study.snapshots.exists()
