import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from bugstudy.database.waiting import PAUSE_SECONDS


@contextmanager
def consistent_read() -> Iterator[None]:
    """Every query in the block sees the database at one moment, while others go on writing. Write nothing in it."""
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
