"""Bring the database up to this release before a command uses it."""

import logging
import pkgutil
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.backends.signals import connection_created

from bugstudy.errors import Refusal
from bugstudy.failures import DATABASE_OUTAGE
from bugstudy.home import locked

if TYPE_CHECKING:
    from django.db.migrations.loader import MigrationLoader

logger = logging.getLogger(__name__)

# After any other exit status, gunicorn without --preload would start the process again, for ever.
FAILED_TO_BOOT = 3


def migration_lock() -> AbstractContextManager[None]:
    return locked(settings.BUGSTUDY_HOME / "migrate.lock")


def refuse_newer(loader: "MigrationLoader", migrations: Iterable[tuple[str, str]], what: str) -> None:
    if unknown := sorted(set(migrations) - loader.disk_migrations.keys()):
        raise Refusal(
            f"{what} is from a newer release of BugStudy (it has the migration {'.'.join(unknown[-1])}). "
            "Nothing was changed. Upgrade BugStudy, or restore a backup made by this release."
        )


def prepare_database(command: str = "") -> None:
    """Refuse a database from a newer release. Create a missing one, and migrate the embedded one after a backup."""
    with migration_lock():
        if not is_up_to_date():
            _bring_up_to_date(command)


def is_up_to_date() -> bool:
    """By the migrations' names alone. Loading them all would slow every start, and more with each release."""
    if "django_migrations" not in connection.introspection.table_names():
        return False
    folders = {app.label: str(Path(app.path, "migrations")) for app in apps.get_app_configs()}
    known = {(app, module.name) for app, folder in folders.items() for module in pkgutil.iter_modules([folder])}
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall()) == known


def _bring_up_to_date(command: str) -> None:
    from django.db.migrations.executor import MigrationExecutor

    from bugstudy.backups.writing import backup_keep

    executor = MigrationExecutor(connection)
    is_in_use = bool(executor.loader.applied_migrations)
    refuse_newer(executor.loader, executor.loader.applied_migrations, "The database")
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return
    if is_in_use and connection.vendor == "sqlite":
        backup_keep("before-migration")
    elif is_in_use:
        # Others may still be serving this database with the earlier release.
        if command in ("backup", "migrate"):
            return
        raise Refusal("The database is from an earlier release. Run `bugstudy backup`, then `bugstudy migrate`.")
    if command != "migrate":
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def prepare_database_or_exit() -> None:
    """For gunicorn and Celery. They start during an outage too, to tell people of it and to go on after it."""
    try:
        prepare_database()
    except DATABASE_OUTAGE as error:
        logger.warning("Starting without the database: %s", error)
        connection_created.connect(_check_release_late)
    except Refusal as refusal:
        logger.error("%s", refusal)
        sys.exit(FAILED_TO_BOOT)
    finally:
        connection.close()


def _check_release_late(**_: Any) -> None:
    """The check that an outage kept from the start. Until it passes, the outage goes on for this process."""
    try:
        if not is_up_to_date():
            raise OperationalError("The database is empty, or of another release. Restart BugStudy to see what to do.")
    except DATABASE_OUTAGE:
        connection.close()
        raise
    connection_created.disconnect(_check_release_late)
