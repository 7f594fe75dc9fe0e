"""Find and remove rows that nothing refers to."""

from collections.abc import Collection, Iterator
from typing import Any

from django.db.models import CASCADE, PROTECT, SET_NULL, Exists, Model, OuterRef, Q, QuerySet

from bugstudy.database.bulk import IdList


def relations_to(model: type[Model]) -> Iterator[Any]:
    """The foreign keys that point at the model, as Django describes their reverse side."""
    for field in model._meta.get_fields(include_hidden=True):
        if field.auto_created and not field.concrete and (field.one_to_many or field.one_to_one):
            yield field


def is_referred_to(model: type[Model], but: Collection[type[Model]] = ()) -> Q:
    """That another row keeps this one from being deleted, apart from rows of the models in `but`."""
    referrers = (
        Exists(relation.related_model._base_manager.filter(**{relation.field.name: OuterRef("pk")}))
        for relation in relations_to(model)
        if relation.on_delete is PROTECT and relation.related_model not in but
    )
    return Q(*referrers, _connector=Q.OR)


def rows_unused(rows: QuerySet[Any], but: Collection[type[Model]] = ()) -> QuerySet[Any]:
    """The rows that nothing refers to, apart from rows of the models in `but`."""
    return rows.exclude(is_referred_to(rows.model, but))


def rows_erase(rows: QuerySet[Any]) -> int:
    """Delete rows without loading them, also those of append-only models. Return their number.

    The caller holds a transaction, at whose end the database checks that no protected reference dangles.
    """
    dependents = [relation for relation in relations_to(rows.model) if relation.on_delete in (CASCADE, SET_NULL)]
    if dependents:
        if not (ids := IdList(rows.values_list("pk", flat=True))).ids:
            return 0
        rows = rows.model._base_manager.filter(pk__in=ids)
    for relation in dependents:
        others = relation.related_model._base_manager.filter(**{f"{relation.field.name}__in": ids})
        if relation.on_delete is CASCADE:
            rows_erase(others)
        else:
            others.update(**{relation.field.name: None})
    return int(rows._raw_delete(rows.db) or 0)
