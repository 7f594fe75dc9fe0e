"""Wait for SQLite's write lock closely enough to get in between two of a job's transactions.

SQLite itself waits longer after each try, up to a tenth of a second, and so keeps missing such gaps.
"""

import sqlite3
import time
from collections.abc import Callable
from typing import Any

CLOSE_SECONDS, PAUSE_SECONDS = 0.5, 0.001


def wait_closely(connection: Any, **_: Any) -> None:
    if connection.vendor == "sqlite" and _begin not in connection.execute_wrappers:
        # Django takes a temporary wrapper off the list's end.
        connection.execute_wrappers.insert(0, _begin)


def _begin(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]) -> Any:
    """Past the close wait, or on any other error, the usual way takes over, with its timeout and its messages."""
    if sql == "BEGIN IMMEDIATE" and _has_begun(context["connection"].connection):
        return None
    return execute(sql, params, many, context)


def _has_begun(database: sqlite3.Connection) -> bool:
    [usual_timeout] = database.execute("PRAGMA busy_timeout").fetchone()
    end = time.monotonic() + min(CLOSE_SECONDS, usual_timeout / 1000)
    database.execute("PRAGMA busy_timeout = 0")
    try:
        while time.monotonic() < end:
            try:
                database.execute("BEGIN IMMEDIATE")
                return True
            except sqlite3.DatabaseError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    break
            time.sleep(PAUSE_SECONDS)
        return False
    finally:
        database.execute(f"PRAGMA busy_timeout = {usual_timeout}")
