"""Remove every row of one study. The rows are found from the models, so a new table needs no entry here."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import SET_NULL, Model, QuerySet

from annotations.models import Bug, Study, Verdict
from bugstudy.database.bulk import IdList
from bugstudy.errors import Refusal
from scrapers.models import Item

# These name no study. They belong to whichever rows point at them.
PARTS = (Verdict, Bug)


def study_erase(study: Study, *also: QuerySet[Any]) -> None:
    """Shared evidence stays. The caller holds a transaction, at whose end the database checks that nothing dangles."""
    found = _rows_found([Study.objects.filter(id=study.id), Item.objects.filter(held_by=study.id), *also])
    for model, ids in found.items():
        if _reaches_another_study(_rows(model, "pk", ids), study):
            raise Refusal(f"Another study's {model._meta.verbose_name_plural} rest on {study}, so it was not deleted.")
    for model, ids in found.items():
        for relation in _relations_to(model):
            if relation.on_delete is SET_NULL:
                _rows(relation.related_model, relation.field.name, ids).update(**{relation.field.name: None})
        # Django's own delete stops at PROTECT, which is there to keep history from anything but this.
        rows: Any = _rows(model, "pk", ids)
        rows._raw_delete(rows.db)


def _rows(model: type[Model], field: str, ids: set[int]) -> QuerySet[Any]:
    return model._base_manager.filter(**{f"{field}__in": IdList(ids)})


def _relations_to(model: type[Model]) -> Iterator[Any]:
    for field in model._meta.get_fields(include_hidden=True):
        if field.auto_created and not field.concrete and (field.one_to_many or field.one_to_one):
            yield field


def _rows_found(waiting: list[QuerySet[Any]]) -> dict[type[Model], set[int]]:
    """These rows, and all that point at them, however indirectly."""
    found: dict[type[Model], set[int]] = defaultdict(set)
    while waiting:
        model = (rows := waiting.pop()).model
        if not (new := set(rows.values_list("pk", flat=True)) - found[model]):
            continue
        found[model] |= new
        waiting += [
            _rows(relation.related_model, relation.field.name, new)
            for relation in _relations_to(model)
            if relation.on_delete is not SET_NULL
        ]
        waiting += [
            field.related_model._base_manager.filter(pk__in=_rows(model, "pk", new).values(field.attname))
            for field in model._meta.concrete_fields
            if field.related_model in PARTS
        ]
    return {model: ids for model, ids in found.items() if ids}


def _reaches_another_study(rows: QuerySet[Any], study: Study) -> bool:
    if rows.model is Study:
        return rows.exclude(id=study.id).exists()
    has_study = any(field.name == "study" for field in rows.model._meta.concrete_fields)
    return has_study and rows.exclude(study=study).exists()
