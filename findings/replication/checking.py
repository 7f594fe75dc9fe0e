"""Check each value of a package's records as a form's would be, since a package is a stranger's file."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import Any

from django.db.models import Model

from findings.replication.records import Records
from findings.replication.sections import FILE_FIELDS, ITEM_DATES, ITEM_FIELDS, SECTIONS
from findings.replication.steps import steps_check
from findings.replication.stored_rows import section_of
from scrapers.models import ChangedFile, Item


def remembering(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The same function, with a cache for plain values. Most of a column's values repeat."""
    cached = lru_cache(1000, typed=True)(convert)
    return lambda value: convert(value) if isinstance(value, (list, dict)) else cached(value)


def _value_cleaned(field: Any, value: Any) -> Any:
    # Django's check calls an empty list or text missing, where we store one.
    return value if value in ("", [], {}) else field.clean(value, None)


def rows_cleaned(model: type[Model], rows: Iterable[dict[str, Any]], names: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Each row, with those of the named values that are no references checked and converted in place."""
    fields = {name: model._meta.get_field(name) for name in names}
    cleaners = [
        (name, remembering(partial(_value_cleaned, field))) for name, field in fields.items() if not field.related_model
    ]
    for row in rows:
        for name, clean in cleaners:
            row[name] = clean(row[name])
        yield row


def records_clean(records: Records) -> None:
    for name, section in SECTIONS.items():
        records[name] = section_of(name, rows_cleaned(section.model, records[name], section.all_fields))
    for row in rows_cleaned(Item, records["items"], ITEM_FIELDS + ITEM_DATES):
        if files := [dict(zip(FILE_FIELDS, file, strict=True)) for file in row["files"]]:
            row["files"] = [tuple(file.values()) for file in rows_cleaned(ChangedFile, files, FILE_FIELDS)]
    steps_check(records)
