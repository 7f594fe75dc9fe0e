"""Who is using the database. A restore must not replace it under them."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files import locks
from django.db import connection

from bugstudy.errors import Refusal


def _lock_path() -> Path:
    """One data folder may serve several databases."""
    where = [str(connection.settings_dict[part]) for part in ("HOST", "PORT", "NAME")]
    return settings.BUGSTUDY_HOME / f"in-use-{hashlib.sha256(str(where).encode()).hexdigest()[:12]}.lock"


@cache
def mark_in_use() -> IO[bytes]:
    """Until this process and its forks end, however they do. It waits for a restore that is under way."""
    file = _lock_path().open("ab")
    locks.lock(file, locks.LOCK_SH)
    return file


@contextmanager
def sole_use() -> Iterator[None]:
    with _lock_path().open("ab") as file:
        if not locks.lock(file, locks.LOCK_EX | locks.LOCK_NB) or _is_used_from_elsewhere():
            raise Refusal(
                "BugStudy is running on this database, and what people save meanwhile would be lost. "
                "Stop its server, workers and other commands, then restore. Nothing was changed."
            )
        yield


def _is_used_from_elsewhere() -> bool:
    """By a server with another data folder, as on another machine."""
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() "
            "AND application_name = current_setting('application_name')"
        )
        return bool(cursor.fetchone())
