"""Find and remove rows that nothing refers to."""

from collections.abc import Collection, Iterator
from typing import Any

from django.db.models import PROTECT, Exists, Model, OuterRef, QuerySet

from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList


def _referrers(model: type[Model], but: Collection[type[Model]]) -> Iterator[tuple[QuerySet[Any], str]]:
    for relation in model._meta.get_fields(include_hidden=True):
        if getattr(relation, "on_delete", None) is PROTECT and relation.related_model not in but:
            other: Any = relation
            yield other.related_model._base_manager.all(), other.field.name


def rows_unused(rows: QuerySet[Any], but: Collection[type[Model]] = ()) -> QuerySet[Any]:
    """The rows that nothing refers to, apart from rows of the models in `but`."""
    for others, name in _referrers(rows.model, but):
        rows = rows.filter(~Exists(others.filter(**{name: OuterRef("pk")})))
    return rows


def rows_erase(rows: QuerySet[Any]) -> int:
    """Past the guard of append-only models. Django's own delete would load each row, so it is kept for cascades."""
    model, ids = rows.model, list(rows.values_list("pk", flat=True))
    has_dependents = any(
        getattr(r, "on_delete", PROTECT) is not PROTECT for r in model._meta.get_fields(include_hidden=True)
    )
    for batch in batches(ids):
        found: Any = QuerySet(model).filter(pk__in=IdList(batch))
        found.delete() if has_dependents else found._raw_delete(found.db)
    return len(ids)
