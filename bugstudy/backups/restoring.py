"""Restore a backup. It is loaded and checked in full before it takes the place of anything."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from io import BufferedReader
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DatabaseError, DataError, IntegrityError, OperationalError, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from bugstudy.backups.archive import FORMAT, MANIFEST, stored_models, table_file
from bugstudy.backups.dependents import dependents_of
from bugstudy.backups.tables import table_load
from bugstudy.backups.unfinished import leftovers_remove
from bugstudy.backups.writing import backup_keep
from bugstudy.database.releases import migration_lock, refuse_newer
from bugstudy.database.schema import schema_create
from bugstudy.database.use import sole_use
from bugstudy.errors import Refusal
from bugstudy.home import private_folder

# Anything in one of these is someone's work.
WORK_TABLES = ("annotations_study", "scrapers_item")
# zipfile raises RuntimeError for a password, and its subclass NotImplementedError for an unknown compression.
DAMAGED_FILE = (BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, TypeError, ValueError, AttributeError)
DAMAGE = (*DAMAGED_FILE, ValidationError, IntegrityError, DataError)


def backup_restore(*, path: Path, replace: bool, drop_views: bool = False) -> Path | None:
    """Return where the database that it replaced was put, if that held any work."""
    try:
        with ZipFile(path) as archive, sole_use() if replace else nullcontext(), migration_lock():
            manifest = _manifest(archive)
            holds_work = _holds_work()
            if holds_work and not replace:
                raise Refusal("This installation has data. Add --replace to restore over it; a copy of it is kept.")
            if connection.vendor == "sqlite":
                return _restore_sqlite(archive, manifest, holds_work)
            return _restore_postgresql(archive, manifest, holds_work, drop_views)
    except DAMAGE as error:
        raise Refusal(f"{path} is damaged, or is not a BugStudy backup ({error}). Nothing was changed.") from error
    except OSError as error:
        raise Refusal(f"Cannot restore {path}: {error.strerror}. Nothing was changed.") from error


def _manifest(archive: ZipFile) -> dict[str, Any]:
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["bugstudy_backup"] != FORMAT:
        raise Refusal("The backup is from a newer release of BugStudy. Upgrade BugStudy to restore it.")
    manifest["migrations"] = [(app, name) for app, name in manifest["migrations"]]
    refuse_newer(MigrationLoader(None), manifest["migrations"], "The backup")
    return manifest


def _holds_work() -> bool:
    try:
        with connection.cursor() as cursor:
            for table in set(WORK_TABLES) & set(connection.introspection.table_names(cursor)):
                cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
                if cursor.fetchone():
                    return True
            return False
    except OperationalError:
        raise
    except DatabaseError:
        # A corrupt file may still hold work that someone can recover.
        return True


def _restore_postgresql(archive: ZipFile, manifest: dict[str, Any], holds_work: bool, drop_views: bool) -> Path | None:
    loader = MigrationLoader(connection)
    if set(loader.applied_migrations) - loader.disk_migrations.keys():
        raise Refusal("This database is from a newer release, so it cannot be copied first. Restore into an empty one.")
    # A table that someone keeps beside ours, whatever its name, is in no backup and must stay.
    models = loader.project_state(sorted(loader.applied_migrations)).apps.get_models(include_auto_created=True)
    ours = {"django_migrations", *connection.introspection.django_table_names(), *(m._meta.db_table for m in models)}
    with transaction.atomic(), connection.cursor() as cursor:
        names = [name for name in connection.introspection.table_names(cursor) if name in ours]
        for name in names:
            # No label may arrive between the copy and the drop.
            cursor.execute(f"LOCK TABLE {connection.ops.quote_name(name)}")
        if not drop_views and (dependents := dependents_of(names)):
            raise Refusal(
                f"Restoring would drop what you built on BugStudy's tables: {'; '.join(dependents)}. No backup holds "
                "those. Save their definitions, then add --drop-views. Nothing was changed."
            )
        kept = backup_keep("before-restore") if holds_work else None
        for name in names:
            cursor.execute(f"DROP TABLE {connection.ops.quote_name(name)} CASCADE")
        _rebuild(archive, manifest)
    return kept


def _restore_sqlite(archive: ZipFile, manifest: dict[str, Any], holds_work: bool) -> Path | None:
    live = Path(connection.settings_dict["NAME"])
    backups = private_folder(settings.BUGSTUDY_HOME / "backups")
    kept = backups / f"{timezone.now():%Y-%m-%dT%H%M%S.%f}-before-restore.sqlite3"
    leftovers_remove(live.parent)
    with _temporary_database(like=live) as rebuilt:
        _rebuild(archive, manifest)
        try:
            if holds_work:
                with closing(sqlite3.connect(live)) as present:
                    _sqlite_copy(present, kept)
        except sqlite3.OperationalError as error:
            raise Refusal(f"Cannot keep a copy of the present database: {error}. Nothing was changed.") from error
        except sqlite3.DatabaseError:
            for part in live.parent.glob(f"{live.name}*"):
                part.replace(f"{kept}{part.name.removeprefix(live.name)}")
        try:
            _sqlite_copy(rebuilt, live)
        except sqlite3.OperationalError as error:
            raise Refusal(
                f"Cannot put the restored database in place: {error}. Check the disk, and try again."
            ) from error
    return kept if holds_work else None


@contextmanager
def _temporary_database(*, like: Path) -> Iterator[sqlite3.Connection]:
    """Point Django at an empty database whose file has no name, and so vanishes even if the process is killed."""
    page_size = 16384
    # SQLite copies into a database in WAL mode only from one with pages of the same size. A corrupt one is moved.
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(like)) as old:
        [(page_size,)] = old.execute("PRAGMA page_size")
    usual = connection.settings_dict["NAME"]
    connection.close()
    connection.settings_dict["NAME"] = "file:"
    try:
        with connection.cursor() as cursor:
            # Beside the real one, where there is room for it.
            folder = str(like.parent).replace("'", "''")
            cursor.execute(f"PRAGMA temp_store_directory='{folder}'")
            cursor.execute(f"PRAGMA page_size={page_size}")
            cursor.execute("VACUUM")
            # In KiB. With the usual 2 MB, the pages of indexes would be written and read again and again.
            cursor.execute("PRAGMA cache_size=-100000")
        yield connection.connection
    finally:
        connection.close()
        connection.settings_dict["NAME"] = usual


def _sqlite_copy(source: sqlite3.Connection, target: Path) -> None:
    if not target.exists():
        target.touch(mode=0o600)
    # SQLite's own copy is one transaction, so a running server sees the old data or the new, never a mix.
    with closing(sqlite3.connect(target, timeout=60)) as copy:
        source.backup(copy)


def _rebuild(archive: ZipFile, manifest: dict[str, Any]) -> None:
    """In an empty database: make the backup's schema, fill it, and migrate on to this release."""
    graph, applied = MigrationLoader(None).graph, set(manifest["migrations"])
    latest = [key for key in applied if not applied & {child.key for child in graph.node_map[key].children}]
    models = stored_models(schema_create(latest))
    if models.keys() != manifest["tables"].keys():
        raise ValueError("its tables do not match its migrations")
    # References are checked once, when all the rows are there.
    with connection.constraint_checks_disabled(), transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # Making a foreign key sets it to IMMEDIATE for the rest of the transaction, and tables refer to each other.
            cursor.execute("SET CONSTRAINTS ALL DEFERRED")
        for table, model in models.items():
            expected = manifest["tables"][table]
            # The zip's checksums are checked on reading. Its own way of reading lines is slow.
            with BufferedReader(archive.open(table_file(table))) as lines:  # type: ignore[type-var]
                count = table_load(model, expected["columns"], lines)
            if count != expected["rows"]:
                raise ValueError(f"{table} has {count} rows of {expected['rows']}")
        connection.check_constraints()
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
