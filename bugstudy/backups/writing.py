"""Write a backup."""

import json
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import orjson
from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from bugstudy.backups.archive import FORMAT, MANIFEST, as_text, columns, stored_models, table_file
from bugstudy.backups.unfinished import whole_file
from bugstudy.database.batching import batches
from bugstudy.database.transactions import consistent_read
from bugstudy.errors import Refusal
from bugstudy.home import private_folder


def backup_keep(occasion: str) -> Path:
    """Write a backup into the data folder."""
    folder = private_folder(settings.BUGSTUDY_HOME / "backups")
    path = folder / f"{timezone.now():%Y-%m-%dT%H%M%S.%f}-{occasion}.zip"
    backup_write(path)
    return path


def backup_write(path: Path) -> None:
    """The file appears whole or not at all, readable by its owner only."""
    if path.exists():
        raise Refusal(f"{path} already exists. Give the backup another name.")
    try:
        with whole_file(path) as file:
            _write(file)
    except OSError as error:
        raise Refusal(f"Cannot write the backup {path}: {error.strerror}.") from error


def _line(row: tuple[Any, ...]) -> bytes:
    try:
        return orjson.dumps(row, default=as_text)
    except orjson.JSONEncodeError:
        # A JSON field may hold a number of over 64 bits, or half of a surrogate pair.
        return json.dumps(row, default=as_text, separators=(",", ":")).encode()


def _write(file: IO[bytes]) -> None:
    with consistent_read(), ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        loader = MigrationLoader(connection)
        migrations = sorted(loader.applied_migrations)
        tables = {}
        # The models as the database has them, which before a migration is not as this release has them.
        for table, model in stored_models(loader.project_state(migrations).apps).items():
            names, count = list(columns(model)), 0
            with archive.open(table_file(table), "w", force_zip64=True) as lines:
                for rows in batches(model._base_manager.order_by("pk").values_list(*names).iterator(500), 500):
                    lines.write(b"\n".join(map(_line, rows)) + b"\n")
                    count += len(rows)
            tables[table] = {"columns": names, "rows": count}
        manifest = {"bugstudy_backup": FORMAT, "made_at": timezone.now(), "migrations": migrations, "tables": tables}
        archive.writestr(MANIFEST, json.dumps(manifest, default=as_text, indent=1))
