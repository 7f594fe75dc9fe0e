import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from django.db import connection, transaction

from bugstudy.database.waiting import PAUSE_SECONDS

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _Reading(threading.local):
    """Each thread has a connection of its own."""

    # What `already_read` holds. None outside a `consistent_read`.
    results: dict[object, dict[Any, Any]] | None = None


_reading = _Reading()


@contextmanager
def consistent_read() -> Iterator[None]:
    """Every query in the block sees the database at one moment, while others go on writing. Write nothing in it."""
    outer = _reading.results
    with _one_moment():
        _reading.results = {} if outer is None else outer
        try:
            yield
        finally:
            _reading.results = outer


def already_read(name: object) -> dict[Any, Any]:
    """Give a place for results that lasts as long as the `consistent_read`. Outside one, it is always empty."""
    return {} if _reading.results is None else _reading.results.setdefault(name, {})


def read_once(read: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """In a `consistent_read`, call the function once for the same arguments. Its callers must not change the result."""

    @wraps(read)
    def once(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        results, key = already_read(read), (arguments, *options.items())
        if key not in results:
            results[key] = read(*arguments, **options)
        return results[key]

    return once


@contextmanager
def _one_moment() -> Iterator[None]:
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        connection.ensure_connection()
        # The configured IMMEDIATE mode would take the write lock, and hold up every rater.
        usual_mode, connection.transaction_mode = connection.transaction_mode, "DEFERRED"  # type: ignore[attr-defined]
        try:
            with transaction.atomic():
                yield
        finally:
            connection.transaction_mode = usual_mode  # type: ignore[attr-defined]
    else:
        with transaction.atomic():
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield


@contextmanager
def short_transaction() -> Iterator[None]:
    """One of a series of transactions. On SQLite, a pause after it lets waiting writers go before the next one."""
    with transaction.atomic():
        yield
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(5 * PAUSE_SECONDS)


def take_turns(name: str) -> None:
    """Wait for any other transaction that gave this name, where there is no row to lock. SQLite's writers always do."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [name])
