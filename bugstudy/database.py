"""Bring the database up to this release before a command uses it."""

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from bugstudy.errors import Refusal


def prepare_database() -> None:
    with FileLock(settings.BUGSTUDY_HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return
        if connection.vendor != "sqlite" and executor.loader.applied_migrations:
            raise Refusal("The database is from an earlier release. Back it up, then run `bugstudy migrate`.")
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
