"""Release 0.1.0 kept imported text on items that studies shared."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from django.apps import apps

from annotations.access.evidence import hidden_repositories
from annotations.studies.services import project_add
from bugstudy.jobs.models import Job
from scrapers.items.repositories import repository_get_or_create
from scrapers.models import Item
from tests.processes import Installation
from tests.releases import results

migration = import_module("annotations.migrations.0007_give_studies_their_items")
RELEASE = Path(__file__).parents[2] / "releases" / "0.1.0"
SHOWN = "SELECT study, candidate_id, kind, repository, number, url, title, landed_at FROM bugstudy_items ORDER BY 2"
# The first study's items become imported ones, and the second study takes them too.
SHARING = """
    UPDATE scrapers_item SET scraped_at = NULL WHERE repository_id IN (1, 2);
    INSERT INTO annotations_candidate (study_id, item_id, project_id, origin, is_selected, reason)
    SELECT 2, item_id, (SELECT MIN(id) FROM annotations_project WHERE study_id = 2), 'import', 1, ''
    FROM annotations_candidate WHERE study_id = 1;
"""


def test_two_studies_of_a_released_database_show_what_they_showed_and_then_part(tmp_path):
    (file := tmp_path / "bugstudy.sqlite3").write_bytes(gzip.decompress((RELEASE / "bugstudy.sqlite3.gz").read_bytes()))

    def shown(script=""):
        with closing(sqlite3.connect(file)) as database:
            database.executescript(script)
            return database.execute(SHOWN).fetchall()

    before = shown(SHARING)
    installation = Installation(tmp_path)
    decisions = results(installation, ["decisions"])["decisions"]
    assert shown() == before
    released = json.loads((RELEASE / "results.json").read_text())["decisions"]
    assert [(row["title"], row["landed_at"]) for row in decisions] == [
        (row["title"], row["landed_at"]) for row in released
    ]

    _, _, _, repository, number, *_ = before[0]
    (labels := tmp_path / "labels.csv").write_text(f"item,title,cause\n{repository}#{number},Corrected,Typo\n")
    installation.run("import_labels", labels, "--study", "practice", "--item", "item", "--label", "root_cause=cause")
    changed = [(row[0], row[6]) for row, old in zip(shown(), before, strict=True) if row != old]
    assert changed == [("practice", "Corrected")]


def test_each_study_gets_its_own_row_with_text_date_and_paths(team, other):
    repository, day = repository_get_or_create(name="acme/widget"), datetime(2020, 1, 2, tzinfo=UTC)
    text = {"title": "A title", "body": "A text", "landed_at": day}
    items = [
        Item.objects.create(kind="issue", repository=repository, number=1, **text),
        Item.objects.create(kind="link", url="https://bugs.example.org/1", **text),
        Item.objects.create(kind="finding", url="finding:a", scraped_at=day, **text),
    ]
    for item in items:
        item.files.create(filename="a.py", status="changed")
    for study in (team.study, other):
        project = project_add(study=study, name="Imported")
        for item in items:
            study.candidates.create(item=item, project=project, origin="import")

    migration.items_give(apps, None)

    for study in (team.study, other):
        fields = [f"item__{name}" for name in ("held_by", "original", "files__filename", *text)]
        rows = study.candidates.order_by("id").values_list(*fields)
        assert list(rows) == [(study.id, original, "a.py", *text.values()) for original in (items[0].id, None, None)]
    assert list(Item.shared.values_list("title", "body", "landed_at", "files")) == [("", "", None, None)]


def test_what_was_scraped_is_private_to_the_studies_that_use_it(team, other, github):
    team.candidates(1, "TVM")
    team.candidates(1, "Glow", is_from_git=True)
    [cloned] = team.candidates(1, "nGraph", is_from_git=True)
    name = cloned.item.repository.name
    Job.objects.create(kind="scrape_git", arguments={"name": name, "git": f"{github.url}/{name}.git"})

    migration.privacy_mark(apps, None)

    assert not hidden_repositories(team.study)
    hidden = dict(hidden_repositories(other).values_list("name", "privacy"))
    assert hidden == {"apache/tvm": "private", "pytorch/glow": "local", name: "private"}
