"""Fill one table from its lines in a backup."""

import json
from collections.abc import Iterable
from itertools import chain
from types import NoneType
from typing import Any

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import BooleanField, CharField, DateTimeField, Field, FloatField, IntegerField, Model, TextField

from bugstudy.backups.archive import columns
from bugstudy.database.batching import batches

ROWS_A_STATEMENT = 500
# By a kind of field, the type of value that goes into the database as it is.
PLAIN_TYPES = {IntegerField: int, FloatField: float, BooleanField: bool, CharField: str, TextField: str}


def table_load(model: type[Model], names: list[str], lines: Iterable[bytes]) -> int:
    """Insert the rows, which have these columns, and return their number.

    This is plain SQL, since saving a model would stamp its creation time anew.
    """
    fields, quote, count = [columns(model)[name] for name in names], connection.ops.quote_name, 0
    insert = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(quote(str(each.column)) for each in fields)})"
    one_row, width = f"({', '.join(['%s'] * len(fields))})", len(fields)
    with connection.cursor() as cursor:
        for batch in batches(lines, ROWS_A_STATEMENT):
            rows = json.loads(b"[%b]" % b",".join(batch))
            if len(rows) != len(batch) or set(map(len, rows)) != {width}:
                raise ValueError(f"a row of {model._meta.db_table} does not fit its columns")
            values = list(chain.from_iterable(rows))
            for place, field in enumerate(fields):
                values[place::width] = _prepared(field, values[place::width], cursor.db)
            cursor.execute(f"{insert} VALUES {', '.join([one_row] * len(rows))}", values)
            count += len(rows)
    return count


def _prepared(field: "Field[Any, Any]", values: list[Any], database: BaseDatabaseWrapper) -> list[Any]:
    """Check and convert one column's values. That takes longer than storing them, so it is done only where needed."""
    stored_as, types = getattr(field, "target_field", field), set(map(type, values)) - {NoneType}
    if types <= {plain for kind, plain in PLAIN_TYPES.items() if isinstance(stored_as, kind)}:
        return values
    # Many rows share a moment, or an empty list.
    keys = values if isinstance(field, DateTimeField) else list(map(repr, values))
    distinct = dict(zip(keys, values, strict=True))
    prepared = {key: field.get_db_prep_save(field.to_python(value), database) for key, value in distinct.items()}
    return [prepared[key] for key in keys]
