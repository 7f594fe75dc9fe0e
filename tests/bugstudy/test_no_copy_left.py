"""Deleting a study, or killing a backup or a restore, leaves no copy that nobody was told of."""

import os
import signal

import pytest

from bugstudy.backups import unfinished
from tests.processes import Installation

MARKER = "quillfeather"
DELETE = """
from django.contrib.sessions.backends.db import SessionStore
from django.core.files.uploadedfile import SimpleUploadedFile
from annotations.spreadsheets.imports.uploads import upload_store
from annotations.studies.archiving import study_deletion_start
from bugstudy.backups.writing import backup_keep
from bugstudy.jobs.runner import job_run
from findings.replication.job import package_start

lead = Member.objects.get(study__slug="doomed")
file = SimpleUploadedFile("more.csv", b"quillfeather")
upload_store(session=SessionStore(), file=file, encoding="", study_id=lead.study_id)
job = package_start(member=lead, anonymous=False, names="keep", crossed=[], all_figures=False)
job_run(job.id)
job.refresh_from_db()
assert job.result["file"]
job = study_deletion_start(member=lead, confirmation="doomed")
# As an attempt that was interrupted leaves it.
backup_keep("before-deleting-doomed")
job_run(job.id)
"""
# Each is killed at its last step, when its copy is largest.
KILLED = """
import os
from pathlib import Path
from bugstudy.backups import restoring, writing

def then_killed(work):
    return lambda *arguments: (work(*arguments), os.kill(os.getpid(), 9))

writing._write, restoring._rebuild = then_killed(writing._write), then_killed(restoring._rebuild)
"""


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def test_no_copy_is_left(tmp_path):
    installation = Installation(home := tmp_path / "home")
    (file := tmp_path / "labels.csv").write_text(f"key,s,title\nKILN-1,{MARKER},{MARKER}\n")
    installation.run("import_labels", file, "--study", "doomed", "--label", "s", "--new-codes")
    installation.run("backup", backup := tmp_path / "backup.zip")

    before = files_in(home)
    killed = installation.run("shell", "-c", f"{KILLED}writing.backup_keep('killed')", check=False)
    assert killed.returncode == -signal.SIGKILL
    if hasattr(os, "O_TMPFILE"):
        assert {path.name for path in files_in(home) - before} <= {"bugstudy.sqlite3-wal", "bugstudy.sqlite3-shm"}
    restore = f"{KILLED}restoring.backup_restore(path=Path({str(backup)!r}), replace=False)"
    assert Installation(tmp_path / "new").run("shell", "-c", restore, check=False).returncode == -signal.SIGKILL
    assert [path for path in files_in(tmp_path / "new") if MARKER.encode() in path.read_bytes()] == []

    (left := home / ".restore-ab12cd34").mkdir()
    (left / "bugstudy.sqlite3").write_text(MARKER)
    installation.run("shell", "-c", DELETE)
    [kept] = [path for path in files_in(home) if path.suffix == ".zip"]
    assert (kept.parent.name, kept.name.endswith("-before-deleting-doomed.zip")) == ("backups", True)
    assert [path for path in files_in(home) - {kept} if MARKER.encode() in path.read_bytes()] == []


def test_where_every_file_needs_a_name_the_next_backup_removes_what_was_left(tmp_path, monkeypatch):
    monkeypatch.setattr(unfinished, "_unnamed_file", lambda folder: None)
    (tmp_path / ".backup-ab12cd34").write_text("Left by a backup that was killed.")
    with unfinished.whole_file(tmp_path / "first.zip") as first:
        first.write(b"first")
        with pytest.raises(OSError, match="full"), unfinished.whole_file(tmp_path / "second.zip"):
            raise OSError("The disk is full.")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"first.zip": b"first"}
