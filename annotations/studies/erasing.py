"""Remove every row of one study. The rows are found from the models, so a new table needs no entry here."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import SET_NULL, Model, QuerySet

from annotations.models import (
    Assignment,
    Bug,
    Candidate,
    Code,
    Dimension,
    Label,
    Prediction,
    Probability,
    Study,
    Verdict,
)
from annotations.predictions.storing import predictions_erase
from annotations.verdicts.storage import verdicts_erase
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList
from bugstudy.database.erasing import relations_to
from bugstudy.database.transactions import short_transaction
from bugstudy.errors import Refusal
from scrapers.models import Item

# These name no study. They belong to whichever rows point at them.
PARTS = (Verdict, Bug)
# These are emptied first, since the rows that they point at point back.
CIRCLES: dict[type[Model], str] = {Candidate: "decision", Assignment: "annotation", Dimension: "only_under"}
ROWS_AT_ONCE, ROWS_READ_AT_ONCE = 1000, 1_000_000


def erasable_check(study: Study) -> None:
    """Refuse a study on which another study's rows rest."""
    _study_rows(study)


def hidden_study_erase(study_id: int, *also: QuerySet[Any]) -> None:
    """Erase a study if it is hidden, in short transactions. After an interruption, it can be called again.

    Shared evidence stays. At the end of each transaction, the database checks that nothing dangles.
    """
    if not (study := Study.objects.filter(id=study_id).exclude(hidden_at=None).first()):
        return
    # These come first, and take only their own verdicts along: a run that was moved here shares some with other runs.
    predictions = Prediction.objects.filter(run__study=study)
    for ids in batches(list(predictions.values_list("id", flat=True)), ROWS_AT_ONCE):
        with short_transaction():
            predictions_erase(Prediction.objects.filter(id__in=IdList(ids)))
    found = _study_rows(study)
    for model, field in CIRCLES.items():
        for ids in batches(found.get(model, ()), ROWS_AT_ONCE):
            with short_transaction():
                _rows(model, "pk", ids).update(**{field: None})
    # These go together with their verdicts, which could not be found again without them.
    for model in (Bug, Label):
        found.pop(model, None)
    # The study's own row goes last, together with `also`.
    found.pop(Study, None)
    while _free_rows_erase(found):
        pass
    with transaction.atomic():
        for model, rest in _study_rows(study, *also).items():
            _delete(model, rest)


def rows_at_once(model: type[Model]) -> int:
    """How many rows a short transaction can delete. For each code or dimension, the database reads whole tables."""
    if model not in (Code, Dimension):
        return ROWS_AT_ONCE
    return max(min(ROWS_READ_AT_ONCE // (Probability.objects.count() + Label.objects.count() + 1), ROWS_AT_ONCE), 1)


def _free_rows_erase(found: dict[type[Model], set[int]]) -> bool:
    """Erase the rows that nothing points at any more, and take them out of `found`. Say whether there were any."""
    has_erased = False
    for model, ids in reversed(found.items()):
        free = set(ids)
        for relation in relations_to(model):
            if free and relation.on_delete is not SET_NULL and relation.related_model is not Bug:
                name = relation.field.name
                free -= set(_rows(relation.related_model, name, free).values_list(name, flat=True).distinct())
        for batch in batches(sorted(free), rows_at_once(model)) if free else ():
            # A scrape can make something point at one of them meanwhile. The last transaction then finds both.
            with suppress(IntegrityError), short_transaction():
                verdicts_erase(batch) if model is Verdict else _delete(model, batch)
            has_erased = True
        ids -= free
    return has_erased


def _study_rows(study: Study, *also: QuerySet[Any]) -> dict[type[Model], set[int]]:
    found = _rows_found([Study.objects.filter(id=study.id), Item.objects.filter(held_by=study.id), *also])
    for model, ids in found.items():
        if _reaches_another_study(_rows(model, "pk", ids), study):
            raise Refusal(f"Another study's {model._meta.verbose_name_plural} rest on {study}, so it was not deleted.")
    return found


def _delete(model: type[Model], ids: Collection[int]) -> None:
    for relation in relations_to(model):
        if relation.on_delete is SET_NULL:
            _rows(relation.related_model, relation.field.name, ids).update(**{relation.field.name: None})
    # Django's own delete stops at PROTECT, which is there to keep history from anything but this.
    rows: Any = _rows(model, "pk", ids)
    rows._raw_delete(rows.db)


def _rows(model: type[Model], field: str, ids: Collection[int]) -> QuerySet[Any]:
    return model._base_manager.filter(**{f"{field}__in": IdList(ids)})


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
            for relation in relations_to(model)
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
