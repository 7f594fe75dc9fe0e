"""Make migrations quicker by rebuilding only the model that a step changes.

After most steps Django builds every related model anew, and ours are all related. That was most of an upgrade's time.
Other models see only a model's table and keys, so they can stay as they are until those change.
"""

from typing import Any


def rebuild_fewer_models(**_: Any) -> None:
    """Called before migrations run. Django has no setting for this, so one of its methods is replaced."""
    from django.db.migrations.state import ProjectState

    ProjectState.reload_model = _reload_model  # type: ignore[method-assign]


def _reload_model(self: Any, app_label: str, model_name: str, delay: bool = False) -> None:
    if "apps" not in vars(self):
        return
    old = self.apps.all_models[app_label].get(model_name)
    self._reload({(app_label, model_name)})
    # With this mark, Django builds all models anew before it hands them to a migration's own code.
    self.is_delayed = True
    new = self.apps.get_model(app_label, model_name)
    if old and (old.__subclasses__() or _seen_by_others(old) != _seen_by_others(new)):
        self.clear_delayed_apps_cache()


def _seen_by_others(model: Any) -> tuple[str, list[Any]]:
    """A model's table, the fields that a foreign key can refer to, and those that have a table of their own."""
    fields = model._meta.local_fields + model._meta.local_many_to_many
    return model._meta.db_table, [field.deconstruct() for field in fields if field.unique or field.many_to_many]
