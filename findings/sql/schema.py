"""The SQL views for R and plain SQL. They block changes to their tables, so they are gone while migrations run.

A release that changes a view needs a migration, if only an empty one, for installations to get the new view.
"""

from importlib.resources import files
from typing import Any

from django.db import connections, transaction

# Each after those that it reads.
VIEWS = [
    "bugstudy_studies",
    "bugstudy_codes",
    "bugstudy_items",
    "bugstudy_bugs",
    "bugstudy_labels",
    "bugstudy_ratings",
    "bugstudy_predictions",
]


def views_drop(*, using: str, plan: Any = None, **_: Any) -> None:
    if plan:
        with transaction.atomic(using), connections[using].cursor() as cursor:
            for name in reversed(VIEWS):
                cursor.execute(f"DROP VIEW IF EXISTS {name}")


def views_create(*, using: str, **_: Any) -> None:
    """Those that are missing, once every migration is applied."""
    from django.db.migrations.executor import MigrationExecutor

    connection = connections[using]
    present = connection.introspection.table_names(include_views=True)
    if not (missing := [name for name in VIEWS if name not in present]):
        return
    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        with transaction.atomic(using), connection.cursor() as cursor:
            for name in missing:
                cursor.execute(f"CREATE VIEW {name} AS\n{(files('findings.sql') / f'{name}.sql').read_text()}")
