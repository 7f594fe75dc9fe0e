"""Work that is done outside the write lock, or in several transactions, and what may happen in between."""

import io
import json
from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from annotations.access.blindness import visible_predictions
from annotations.access.roles import memberships
from annotations.evidence.allowances import allowance_give, allowance_withdraw
from annotations.models import Project, Study
from annotations.predictions.storing import ImportedPrediction, predictions_import
from annotations.selection import services as selection
from annotations.selection.projects import project_save
from annotations.selection.rules import Rule
from annotations.spreadsheets.imports.saving import leftovers
from annotations.spreadsheets.imports.undoing import import_undo
from annotations.studies import erasing, hidden
from annotations.studies.archiving import study_archived_set, study_deletion_start
from annotations.studies.services import study_get
from annotations.teams.invitations import invitation_find
from annotations.teams.names import name_follow
from bugstudy.accounts.services import secret_hash
from bugstudy.errors import Conflict, Forbidden, Refusal
from bugstudy.jobs.runner import job_run
from findings.replication import loading, reading, unpacking
from findings.replication.reading import package_import
from findings.sql.schema import VIEWS
from scrapers.items.repositories import repository_find
from scrapers.models import Item, Repository
from tests.annotations.selection.conftest import scraped  # noqa: F401
from tests.annotations.spreadsheets.imports.helpers import run
from tests.packages import bare_package, package_of


class Killed(BaseException):
    pass


def kill(*_, **__):
    raise Killed


def row_counts():
    return {model.__name__: model._base_manager.count() for model in apps.get_app_config("annotations").get_models()}


def view_rows():
    with connection.cursor() as cursor:
        rows = {}
        for name in VIEWS:
            cursor.execute(f"SELECT * FROM {name}")
            rows[name] = set(cursor.fetchall())
        return rows


def before_each(monkeypatch, module, name, action):
    original = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args, **options: (action(), original(*args, **options))[1])


def make_private(team):
    """Make TVM private, with the study allowed to see it."""
    repository = repository_find("apache/tvm")
    Repository.objects.filter(id=repository.id).update(privacy=Repository.Privacy.PRIVATE)
    allowance_give(repository_id=repository.id, study=team.study)
    return repository


@pytest.mark.parametrize("change", ["window", "withdrawal", "round"])
def test_a_rule_follows_what_changed_while_the_items_were_read(team, scraped, monkeypatch, change):  # noqa: F811
    scraped("Fix one")
    selection.selection_apply(study=team.study)
    scraped("Fix two")
    repository, project = make_private(team), team.study.projects.get(name="TVM")
    changes = {
        "window": lambda: project_save(
            study=team.study, project=project, name="TVM", repositories=["apache/tvm"], since=timezone.now().date()
        ),
        "withdrawal": lambda: allowance_withdraw(repository=repository, study=team.study),
        "round": lambda: team.open_round(list(team.study.candidates.all())),
    }
    waiting = [changes[change]]
    read = selection.RuleResult

    def read_and_change(*arguments):
        result = read(*arguments)
        if waiting:
            waiting.pop()()
        return result

    monkeypatch.setattr(selection, "RuleResult", read_and_change)
    selection.selection_apply(study=team.study, rule=Rule(keywords=("two",)))

    titles = sorted(team.study.candidates.selected().values_list("item__title", flat=True))
    assert titles == (["Fix one", "Fix two"] if change == "round" else [])


def test_a_rule_is_not_applied_to_a_study_that_keeps_changing(team, scraped, monkeypatch):  # noqa: F811
    scraped("Fix one")
    monkeypatch.setattr(selection.RuleResult, "can_be_applied", lambda _: False)
    with pytest.raises(Conflict, match="Apply it again"):
        selection.selection_apply(study=team.study, rule=Rule(keywords=("one",)))
    assert not team.study.candidates.exists()


@pytest.fixture
def package(team):
    """The records of a study with ratings, decisions and predictions, and no figures to compare."""
    first, second, third = team.candidates(3)
    team.closed_round({first: (team.answer(),) * 2, second: (team.not_a_bug(),) * 2})
    record = team.study.imports.create(filename="m.csv", checksum="0")
    given = {each.id: ImportedPrediction(team.answer(), [{"symptom": 0.5}]) for each in (first, second, third)}
    predictions_import(record=record, model="m", predictions=given)
    return bare_package(team.study)


def test_nobody_sees_a_package_until_it_is_whole(team, package, monkeypatch):
    views, looks = view_rows(), []

    def look():
        looks.append(view_rows() == views and not memberships(team.outsider).exists())
        with pytest.raises(Refusal, match=r"The studies are: compilers\.$"):
            study_get(Study.objects.latest("id").slug)
        # As another import would.
        hidden.abandoned_studies_erase()

    before_each(monkeypatch, reading, "study_reveal", look)
    copy = package_import(file=io.BytesIO(package), lead=team.outsider, slug="copy").study

    assert looks == [True]
    assert memberships(team.outsider).get().study == study_get("copy") == copy
    assert list(map(len, view_rows().values())) == [2 * len(rows) for rows in views.values()]


@pytest.mark.parametrize("step", ["verdicts_create", "links_load"])
def test_a_killed_import_of_a_package_blocks_no_second_try(team, package, monkeypatch, settings, step):
    before, views = row_counts(), view_rows()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(loading, step, kill)
        patch.setattr(hidden, "hidden_study_erase", kill)
        package_import(file=io.BytesIO(package), lead=team.outsider, slug="copy")
    assert (Study.objects.count(), view_rows()) == (2, views)

    with monkeypatch.context() as patch, pytest.raises(Refusal, match="damaged"):
        patch.setattr(loading, "round_recount", lambda **_: {}["missing"])
        package_import(file=io.BytesIO(package), lead=team.outsider, slug="copy")
    assert row_counts() == before
    assert package_import(file=io.BytesIO(package), lead=team.outsider, slug="copy").study.candidates.count() == 3
    assert not list(settings.BUGSTUDY_HOME.glob("hidden-*"))


def test_a_hidden_study_from_another_machine_is_left_for_a_day(db):
    for slug, hours in (("young", 23), ("old", 25)):
        Study.objects.create(slug=slug, hidden_at=timezone.now() - timedelta(hours=hours))
    hidden.abandoned_studies_erase()
    assert Study.objects.get().slug == "young"


def test_evidence_that_turns_private_during_an_import_stays_from_the_copy(team, package, monkeypatch):
    before_each(monkeypatch, loading.Loader, "_codes", lambda: make_private(team))
    copy = package_import(file=io.BytesIO(package), lead=team.outsider).study
    assert set(copy.candidates.values_list("item__held_by", "item__title")) == {(copy.id, "")}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("chunk", [1, 7, 2**18])
def test_records_read_in_chunks_are_those_of_the_json(monkeypatch, chunk, indent):
    rows = [{"id": 1, "text": 'ü "},{\\ \r\n', "nested": [[], {"a": [1e-7]}]}, 12345, -1.5e300, None, "x", []]
    records = {"number": 1234.5, "verdicts": rows, "empty": [], "items": rows, "study": {"a": rows}, "last": 10}
    monkeypatch.setattr(unpacking, "CHUNK", chunk)
    text = json.dumps(records, indent=indent, ensure_ascii=False)
    read = unpacking._Reader(io.StringIO(text, newline=""), 0).document()
    assert read | {"verdicts": list(read["verdicts"])} == records
    for damaged in (text[:-1], text[: len(text) // 2], text + "1", text.replace("12345,", "12345"), "{1: 2}"):
        with pytest.raises(ValueError, match=r"JSON|Expecting|Unterminated"):
            unpacking._Reader(io.StringIO(damaged), 0).document()


def test_a_package_that_needs_too_much_memory_is_refused(team, monkeypatch):
    rows = [{"text": "x" * 100}] * 20_000
    monkeypatch.setattr(unpacking, "MOST_MEMORY", 4 * 2**20)
    unpacking.json_files(io.BytesIO(package_of({"predictions": rows})), ["study.json"])
    with pytest.raises(Refusal, match="4 MiB of memory"):
        package_import(file=io.BytesIO(package_of({"items": rows})), lead=team.outsider)


@pytest.mark.parametrize("model", [[], ["--model", "m"]])
def test_a_killed_undo_counts_nowhere_and_can_be_finished(team, tmp_path, monkeypatch, model):
    def load(text):
        (file := tmp_path / "labels.csv").write_text(f"url,symptom\n{text}")
        run(
            "import_labels",
            file,
            *["--study", "compilers", "--item", "url", "--label", "symptom", "--new-codes"],
            *model,
        )

    def seen():
        rows = view_rows()
        rows["bugstudy_items"] = {row for row in rows["bugstudy_items"] if "not selected" not in row}
        rows["bugstudy_codes"] = {row for row in rows["bugstudy_codes"] if "retired" not in row}
        return rows, set(visible_predictions(team.viewer).values_list("id", flat=True))

    load("apache/tvm#1,Crash\napache/tvm#2,Hang\n")
    before, counts = seen(), row_counts()
    load("apache/tvm#2,Melting\napache/tvm#3,Crash\n")
    assert seen() != before
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(erasing, "predictions_erase", kill)
        patch.setattr(leftovers, "verdicts_erase", kill)
        run("undo_import", "--study", "compilers")
    assert seen() == before

    assert "Finished undoing" in run("undo_import", "--study", "compilers").out
    assert (seen(), row_counts()) == (before, counts | {"Import": 2})


def test_an_import_beside_an_undo_does_not_make_it_leave_rows(team, tmp_path, monkeypatch):
    (file := tmp_path / "labels.csv").write_text("url,symptom\napache/tvm#1,Melting\n")
    options = ["--study", "compilers", "--item", "url", "--label", "symptom", "--new-codes", "--model", "m"]
    counts = row_counts()
    run("import_labels", file, *options)
    before_each(monkeypatch, hidden, "hidden_study_erase", lambda: run("import_labels", file, *options, "--dry-run"))
    run("undo_import", "--study", "compilers")
    assert row_counts() == counts | {"Import": 1}


def test_what_a_lead_puts_back_after_a_killed_undo_stays(team, monkeypatch):
    reason = team.study.exclusion_reasons.create(name="Spam")
    dimension = team.study.dimensions.create(key="hours", name="Hours", kind="number")
    changes = {"reasons": [reason.id], "dimensions": [dimension.id]}
    record = team.study.imports.create(filename="labels.csv", report={"changes": changes})
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(leftovers, "_additions_erase", kill)
        import_undo(record=record, member=team.lead)
    both = team.study.exclusion_reasons.filter(id=reason.id), team.study.dimensions.filter(id=dimension.id)
    assert [rows.filter(is_retired=True).update(is_retired=False) for rows in both] == [1, 1]

    leftovers.leftovers_erase(team.study)
    assert [rows.count() for rows in both] == [1, 1]


def test_a_deleted_study_cannot_be_restored_or_joined_and_takes_no_name(team):
    expires_at = timezone.now() + timedelta(days=1)
    team.study.invitations.create(secret_hash=secret_hash("link"), created_by=team.lead, expires_at=expires_at)
    assert invitation_find("link")
    hidden.study_hide(team.study)
    with pytest.raises(Forbidden, match="was withdrawn"):
        invitation_find("link")
    with pytest.raises(Forbidden, match="no longer in this study"):
        study_archived_set(member=team.lead, is_archived=False)
    team.lead.user.username = "rater-a"
    name_follow(user=team.lead.user)
    assert team.study.members.get(id=team.lead.id).name == "lead"


@pytest.mark.django_db(transaction=True)
def test_a_row_that_is_added_during_a_deletion_does_not_stop_it(team, monkeypatch):
    def add_one(model):
        if model is Project and not added:
            item = Item.objects.create(kind="link", url="https://example.org/1", held_by=team.study.id)
            added.append(team.study.candidates.create(item=item, project=team.study.projects.first()))
        return 1000

    added = []
    monkeypatch.setattr(erasing, "rows_at_once", add_one)
    hidden.study_hide(team.study)
    erasing.hidden_study_erase(team.study.id)
    assert added and not any(row_counts().values())


def test_a_killed_deletion_goes_on_and_keeps_its_backup(team, monkeypatch, settings):
    team.decide(team.answer())
    job = study_deletion_start(member=team.lead, confirmation="compilers")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(erasing, "verdicts_erase", Mock(side_effect=KeyboardInterrupt))
        job_run(job.id)
    backups = list((settings.BUGSTUDY_HOME / "backups").iterdir())
    assert not any(view_rows().values())
    assert not memberships(team.lead.user).exists()

    job_run(job.id)
    connection.check_constraints()
    assert not any(row_counts().values())
    assert list((settings.BUGSTUDY_HOME / "backups").iterdir()) == backups != []
