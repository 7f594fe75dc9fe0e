"""Databases and rows that are made once and then copied, because making them takes longer than most tests."""

import copy
import functools
import hashlib
import os
import shutil
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from django.apps import apps
from django.conf import settings
from django.db import connection, transaction
from filelock import FileLock
from platformdirs import user_cache_path

from tests.processes import DATABASE_FILE, Installation

CACHE = user_cache_path("bugstudy-tests")


def migrate(home):
    Installation(home, from_nothing=True).run("migrate", "--skip-checks")
    assert not Path(home, f"{DATABASE_FILE}-wal").exists(), "A copy would lack what is still in the log."
    return Path(home, DATABASE_FILE)


def migrated_database():
    """A migrated SQLite file. It is kept between runs, until a migration changes."""
    migrations = [path for app in apps.get_app_configs() for path in sorted(Path(app.path).glob("migrations/*.py"))]
    sources = [(path.name, path.read_bytes()) for path in migrations]
    made_from = sources, version("django"), settings.DATABASES["default"].get("OPTIONS")
    kept = CACHE / f"{hashlib.sha256(repr(made_from).encode()).hexdigest()}.sqlite3"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(kept.with_suffix(".lock")):
        if not kept.exists():
            with TemporaryDirectory(dir=CACHE) as home:
                migrate(home).replace(kept)
    return kept


@functools.cache
def new_installations_database(folder):
    """Migrating the copy again gives it today's SQL views, which no migration defines."""
    folder.mkdir()
    shutil.copy(migrated_database(), folder / DATABASE_FILE)
    return migrate(folder)


class Replayed:
    """Calls `make` the first time. Later calls insert the rows that it made, and give a copy of its result."""

    def __init__(self, make):
        self.make, self.rows, self.result, self.inserts = make, None, None, []

    def __call__(self):
        # Rows that are there already may have taken the ids.
        if has_rows(self.rows or own_models()):
            return self.make()
        if self.rows is None:
            self.result = self.make()
            self.rows = {model: rows for model in own_models() if (rows := list(model._base_manager.all()))}
        elif not self.inserts:
            with transaction.atomic(), connection.execute_wrapper(self.note):
                for model, rows in self.rows.items():
                    model._base_manager.bulk_create(rows)
        else:
            # Django takes longer to write these statements than the database takes to run them.
            with transaction.atomic(), connection.cursor() as cursor:
                for sql, values in self.inserts:
                    cursor.execute(sql, values)
        return copy.deepcopy(self.result)

    def note(self, execute, sql, values, *others):
        self.inserts.append((sql.partition(" RETURNING ")[0], values))
        return execute(sql, values, *others)


def has_rows(models):
    return query(f"SELECT {' OR '.join(f'EXISTS (SELECT 1 FROM {model._meta.db_table})' for model in models)}")[0][0]


def own_models():
    own_apps = [app for app in apps.get_app_configs() if not app.name.startswith("django.")]
    return [model for app in own_apps for model in app.get_models(include_auto_created=True) if model._meta.managed]


def own_database_url():
    """For a process that is to share the test's database."""
    database = connection.settings_dict["NAME"]
    if connection.vendor == "sqlite":
        return f"sqlite:///{database}"
    return urlsplit(os.environ["TEST_DATABASE_URL"])._replace(path=database).geturl()


def query(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall()
