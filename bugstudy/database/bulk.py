"""Work on many rows at once."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from django.db import connection
from django.db.models import JSONField, Model, QuerySet
from django.db.models.expressions import RawSQL

from bugstudy.database.batching import batches


class IdList(RawSQL):
    """Integers for `__in`. Django prepares each value of a plain list, at twice the cost of the query."""

    def __init__(self, ids: Iterable[int]) -> None:
        self.ids = ",".join(map(str, map(int, ids)))
        # PostgreSQL has no empty list, and with NULL in its place `exclude` would drop every row.
        super().__init__(self.ids or "SELECT 0 WHERE false", ())

    def as_sqlite(self, *_: Any) -> tuple[str, list[str]]:
        """One text for any list. SQLite's driver keeps its last 128 statements, and long ones would fill 20 MB."""
        return "(SELECT value FROM json_each(%s))", [f"[{self.ids}]"]


def raw_rows(rows: QuerySet[Any, Any]) -> Iterator[tuple[Any, ...]]:
    """Read a `values_list` of numbers and text in chunks, without Django's conversions. A boolean may be 0 or 1."""
    is_chunked = not connection.settings_dict.get("DISABLE_SERVER_SIDE_CURSORS")
    chunks: Any = rows.query.get_compiler(rows.db).execute_sql(chunked_fetch=is_chunked, chunk_size=2000)
    return chain.from_iterable(chunks)


def rows_insert(
    model: type[Model],
    fields: Sequence[str],
    rows: Iterable[tuple[Any, ...]],
    *,
    skip_existing: bool = False,
    **common: Any,
) -> list[int]:
    """`bulk_create` without the instances, which cost ten times what the database does. The caller holds a transaction.

    Rows hold numbers, text, booleans and None. Other fields take their value in `common`, or else their default.
    Returns the new ids in order, or none with `skip_existing`.
    """
    by_name = {field.attname: field for field in model._meta.concrete_fields if not field.primary_key}
    others = [field for name, field in by_name.items() if name not in fields]
    tail = tuple(field.get_db_prep_save(common.get(field.attname, field.get_default()), connection) for field in others)
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in (*(by_name[name] for name in fields), *others))
    insert = f"INSERT INTO {quote(model._meta.db_table)} ({columns})"
    conflict = " ON CONFLICT DO NOTHING" if skip_existing else ""
    ids: list[int] = []
    with connection.cursor() as cursor:
        for batch in batches(rows, 250):
            if connection.vendor == "sqlite":
                # What the rows share is bound once. Without a WHERE, SQLite would take ON CONFLICT for a join's ON.
                source = f"SELECT *{', %s' * len(tail)} FROM ({_values(len(batch), len(fields))}) WHERE true"
                cursor.execute(f"{insert} {source}{conflict}", [*tail, *chain.from_iterable(batch)])
                # The transaction holds the only write lock, so the new ids are consecutive.
                ids.extend(range(cursor.lastrowid - len(batch) + 1, cursor.lastrowid + 1))
            else:
                statement = f"{insert} {_values(len(batch), len(by_name))}{conflict} RETURNING id"
                cursor.execute(statement, [value for row in batch for value in row + tail])
                ids.extend(row_id for (row_id,) in cursor.fetchall())
    return [] if skip_existing else ids


def _values(rows: int, columns: int) -> str:
    return "VALUES " + ", ".join([f"({', '.join(['%s'] * columns)})"] * rows)


def rows_update(model: type[Model], field: str, values_by_id: Iterable[tuple[int, Any]]) -> None:
    """Give each row its own number or text in one field: `bulk_update` without its quadratic CASE."""
    table, column = map(connection.ops.quote_name, (model._meta.db_table, field))
    with connection.cursor() as cursor:
        for batch in batches(values_by_id, 1000):
            if connection.vendor == "sqlite":
                cursor.executemany(f"UPDATE {table} SET {column} = %s WHERE id = %s", [row[::-1] for row in batch])
            else:
                given = f"({_values(len(batch), 2)}) AS given (id, value)"
                value = "given.value::jsonb" if isinstance(model._meta.get_field(field), JSONField) else "given.value"
                cursor.execute(
                    f"UPDATE {table} SET {column} = {value} FROM {given} WHERE {table}.id = given.id",
                    list(chain.from_iterable(batch)),
                )
