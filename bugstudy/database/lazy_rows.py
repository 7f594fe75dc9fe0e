"""Rows that are too many to keep in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from django.db.models import Q, QuerySet

Row = dict[str, Any]
Step = Callable[[Iterable[Row]], Iterable[Row]]


@dataclass(frozen=True, eq=False)
class LazyRows:
    """The rows of a `values()` query, passed through some steps. Each iteration reads them from the database again.

    Use it inside one `consistent_read`, so that all iterations give the same rows.
    """

    query: QuerySet[Any, Any]
    steps: tuple[Step, ...] = ()
    rows_at_once: int = 2000

    def __iter__(self) -> Iterator[Row]:
        rows: Iterable[Row] = self.query.iterator(self.rows_at_once)
        for step in self.steps:
            rows = step(rows)
        return iter(rows)

    def changed(self, change: Callable[[Row], Row]) -> Self:
        """The same rows, each passed through `change`."""
        return replace(self, steps=(*self.steps, partial(map, change)))

    def where(self, *conditions: Q, **lookups: Any) -> Self:
        """Filter by the stored values, whatever the steps make of them."""
        return replace(self, query=self.query.filter(*conditions, **lookups))

    def stored(self, field: str) -> set[Any]:
        """The distinct stored values of one field."""
        return set(self.query.order_by().values_list(field, flat=True).distinct())


def rows_changed(rows: LazyRows | list[Row], change: Callable[[Row], Row]) -> LazyRows | list[Row]:
    return rows.changed(change) if isinstance(rows, LazyRows) else list(map(change, rows))
