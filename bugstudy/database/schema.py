"""Make an empty database's tables in one go."""

from collections.abc import Sequence

from django.apps.registry import Apps
from django.db import connection
from django.db.migrations.executor import MigrationExecutor


def schema_create(targets: Sequence[tuple[str, str]] | None = None) -> Apps:
    """Make the tables that these migrations lead to, by default the latest, and record the migrations as applied.

    Replaying them takes several times as long. The result is the same while no migration adds rows to an empty database
    or runs SQL of its own, which a test checks.
    """
    executor = MigrationExecutor(connection)
    targets = sorted(executor.loader.graph.leaf_nodes() if targets is None else targets)
    models = executor.loader.project_state(targets).apps
    executor.recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in models.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        for migration, _ in executor.migration_plan(targets):
            executor.recorder.record_applied(migration.app_label, migration.name)
    return models
