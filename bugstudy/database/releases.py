"""Which release a database is of."""

import pkgutil
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from bugstudy.errors import Refusal
from bugstudy.home import locked


def migration_lock() -> AbstractContextManager[None]:
    return locked(settings.BUGSTUDY_HOME / "migrate.lock")


def refuse_newer(loader: MigrationLoader, migrations: Iterable[tuple[str, str]], what: str) -> None:
    if unknown := sorted(set(migrations) - loader.disk_migrations.keys()):
        raise Refusal(
            f"{what} is from a newer release of BugStudy (it has the migration {'.'.join(unknown[-1])}). "
            "Nothing was changed. Upgrade BugStudy, or restore a backup made by this release."
        )


def is_up_to_date() -> bool:
    """By the migrations' names alone. Loading them all would slow every start, and more with each release."""
    if "django_migrations" not in connection.introspection.table_names():
        return False
    folders = {app.label: str(Path(app.path, "migrations")) for app in apps.get_app_configs()}
    known = {(app, module.name) for app, folder in folders.items() for module in pkgutil.iter_modules([folder])}
    # As for Django, a module with such a name is no migration.
    known = {(app, name) for app, name in known if name[0] not in "_~"}
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall()) == known
