"""Bring the database up to this release before a command uses it."""

import logging
import sys
from collections.abc import Iterable

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from filelock import FileLock

from bugstudy.backups.writing import backup_keep
from bugstudy.errors import Refusal
from bugstudy.failures import DATABASE_OUTAGE

logger = logging.getLogger(__name__)

# After any other exit status, gunicorn would start the process again, for ever.
FAILED_TO_BOOT = 3


def migration_lock() -> FileLock:
    return FileLock(settings.BUGSTUDY_HOME / "migrate.lock")


def refuse_newer(loader: MigrationLoader, migrations: Iterable[tuple[str, str]], what: str) -> None:
    if unknown := sorted(set(migrations) - loader.disk_migrations.keys()):
        raise Refusal(
            f"{what} is from a newer release of BugStudy (it has the migration {'.'.join(unknown[-1])}). "
            "Nothing was changed. Upgrade BugStudy, or restore a backup made by this release."
        )


def prepare_database(command: str = "") -> None:
    """Refuse a database from a newer release. Create a missing one, and migrate the embedded one after a backup."""
    with migration_lock():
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
    except Refusal as refusal:
        logger.error("%s", refusal)
        sys.exit(FAILED_TO_BOOT)
    finally:
        connection.close()
