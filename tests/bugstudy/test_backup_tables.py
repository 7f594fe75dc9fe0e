"""One table's way into a backup and out of it."""

import json
from datetime import UTC, datetime
from zipfile import ZipFile

import pytest
from django.core.exceptions import ValidationError

from bugstudy.backups.archive import MANIFEST, table_file
from bugstudy.backups.tables import table_load
from bugstudy.backups.writing import backup_write
from bugstudy.jobs.models import Job

TABLE = Job._meta.db_table


@pytest.fixture
def saved(db, tmp_path):
    """The jobs' rows as they were, and their columns and lines in a backup. Python takes some of these for equal."""
    for number, value in enumerate([1, True, 1.0, "1", 2**70 + 1, "Müller\u2028\n", [], {}]):
        moment = datetime(2024, 2, 29, 23, 59, 59, number, UTC)
        Job.objects.create(kind="a", title=f"%s {value}", arguments={"value": value}, result=value, run_after=moment)
    rows = repr(list(Job.objects.order_by("id").values()))
    backup_write(tmp_path / "backup.zip")
    Job.objects.all().delete()
    with ZipFile(tmp_path / "backup.zip") as archive:
        names = json.loads(archive.read(MANIFEST))["tables"][TABLE]["columns"]
        return rows, names, archive.read(table_file(TABLE)).splitlines()


def test_every_value_comes_back_as_it_was_and_a_wrong_row_is_refused(saved):
    rows, names, lines = saved
    first = json.loads(lines[0])
    for wrong in ([first[:-1], [*first, 1]], [first[:-1]]):
        with pytest.raises(ValueError, match="does not fit its columns"):
            table_load(Job, names, [json.dumps(row).encode() for row in wrong])
    for name in ("done", "is_dismissed", "run_after"):
        row = ["x" if column == name else value for column, value in zip(names, first, strict=True)]
        with pytest.raises(ValidationError):
            table_load(Job, names, [json.dumps(row).encode()])

    assert table_load(Job, names, lines) == 8
    assert repr(list(Job.objects.order_by("id").values())) == rows
