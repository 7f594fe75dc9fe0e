import gzip
import json
import re
from itertools import chain

import pytest
import yaml

from annotations.codebooks.files import codebook_dump
from annotations.studies.services import study_create
from findings.claims.files import claims_parse
from findings.replication.reading import package_import
from tests.processes import Installation
from tests.releases import RELEASES, contents, results
from tests.schemas import described
from tests.worked_study import CLAIMS

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
RENAMED = {"annotations_sighting": "annotations_labelview", "has_model_votes": "is_upgrading"}
RENAMED |= {"github_id": "tracker_id", "is_from_github": "is_from_tracker"}
# test_upgrade.py follows the rows of these, of which the fixtures have none.
DROPPED = {
    f"annotations_{name}" for name in ("suggestion", "suggestionset", "suggestionsighting", "predictionsighting")
}
ADDED_TO = {"annotations_modelrun", "annotations_prediction", "annotations_stratum", "findings_claimterms"}
# In this fixture, one bug was never asked most dimensions and the rule no longer takes two items. Its release took no
# account of either, so what it inferred is corrected. Its counts stay.
CORRECTED = {"0.2.0": re.compile(r".*-(estimate|estimate-projects|trend|intervals|association|lift)")}


def is_corrected(release, table_id):
    return release.name in CORRECTED and CORRECTED[release.name].fullmatch(table_id)


def assert_kept(stored, now, where=""):
    """A later release may add keys, and round its floats otherwise. It may not drop or change a value."""
    if isinstance(stored, dict):
        for key in stored.keys() - {"title", "notes"} if "rows" in stored else stored:
            assert_kept(stored[key], now[key], f"{where}/{key}")
    elif isinstance(stored, list):
        for place, (old, new) in enumerate(zip(stored, now, strict=True)):
            assert_kept(old, new, f"{where}/{place}")
    else:
        assert now == (pytest.approx(stored) if isinstance(stored, float) else stored), where


def assert_whole(release, installation):
    """Every stored row is there, where the migrations put it. They may add rows only to the tables in ADDED_TO."""
    stored, now = contents(release / "backup.zip"), contents(installation.run("backup").stdout.strip())
    assert_probabilities_kept(stored, now)
    for table, rows in stored.items():
        renamed = [{RENAMED.get(column, column): value for column, value in row.items()} for row in rows]
        there = [] if table in DROPPED and not rows else now[table := RENAMED.get(table, table)]
        assert_kept(renamed, there[: len(rows)] if table in ADDED_TO else there, table)


def assert_probabilities_kept(stored, now):
    """Confidences and the classifier's guesses became probabilities. This takes both out of `stored`."""
    rows = now["annotations_probability"]
    places = {(row["prediction_id"], row["position"], row["dimension_id"], row["value"]) for row in rows}
    for row in stored.pop("annotations_confidence", []):
        assert (row["prediction_id"], row["position"], row["dimension_id"], row["value"]) in places
    codes = {(row["prediction_id"], row["code_id"] or 0, row["value"]) for row in rows}
    for row in stored.get("annotations_prediction", []):
        guesses = row.pop("guesses", {})
        for guess in chain(*(json.loads(guesses) if isinstance(guesses, str) else guesses).values()):
            assert (row["id"], guess["code"], min(max(guess["score"], 0), 1)) in codes


def test_its_database_opens_whole(release, tmp_path):
    (tmp_path / "bugstudy.sqlite3").write_bytes(gzip.decompress((release / "bugstudy.sqlite3.gz").read_bytes()))
    installation = Installation(tmp_path)

    assert_whole(release, installation)
    # test_schema.py compares the second with tables that were made with no migration, and so without migrating.py.
    upgraded, new = tmp_path / "bugstudy.sqlite3", Installation.database_to_copy()
    assert described(upgraded, with_counts=False) == described(new, with_counts=False)
    stored = json.loads((release / "results.json").read_text())
    stored["tables"] = {id: table for id, table in stored["tables"].items() if not is_corrected(release, id)}
    assert_kept(stored, results(installation))


def test_its_backup_restores_whole(release, tmp_path):
    (installation := Installation(tmp_path)).run("restore", release / "backup.zip")
    assert_whole(release, installation)


def test_a_backup_restores_over_its_database(release, tmp_path):
    (tmp_path / "bugstudy.sqlite3").write_bytes(gzip.decompress((release / "bugstudy.sqlite3.gz").read_bytes()))
    installation = Installation(tmp_path)

    installation.run("restore", release / "backup.zip", "--replace")
    assert_whole(release, installation)


def test_its_replication_package_gives_its_figures(release, team):
    with (release / "package.zip").open("rb") as file:
        replication = package_import(file=file, lead=team.outsider)
    assert [id for id in replication.differences if not is_corrected(release, id)] == replication.moved == []
    assert replication.tables > 0 < replication.kappas


def test_its_codebook_file_loads(release, team):
    content = (release / "codebook.yaml").read_bytes()
    study = study_create(slug="from-file", name="From a file", lead=team.outsider, codebook_file=content)
    assert_kept(yaml.safe_load(content)["dimensions"], yaml.safe_load(codebook_dump(study))["dimensions"])


def test_its_claims_file_loads(release):
    """Release 0.1.0's fixture has none, so this is one as it wrote them."""
    text = path.read_text() if (path := release / "claims.yaml").exists() else f"format: 1\n{CLAIMS}"
    [claim] = (claim.to_json() for claim in claims_parse(text))
    assert (claim["text"], claim.get("generalises", True)) == ("Crashes lead.", not path.exists())
    assert claim["checks"] == [{"kind": "rank", "dimension": "symptom", "code": ["Crash"], "is": "1"}]
