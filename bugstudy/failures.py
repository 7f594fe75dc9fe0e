"""What people and logs are told of an outage, a full disk or an error of ours."""

import errno
import logging
import re
import sys

from django.core.exceptions import DisallowedHost
from django.db import InterfaceError, OperationalError

DATABASE_OUTAGE = (OperationalError, InterfaceError)
OUTAGE_MESSAGE = (
    "The database cannot be reached or written just now: it may be restarting, or its disk may be full. "
    "What was saved before is safe. Try again in a moment."
)
BUSY_MESSAGE = (
    "Another change, such as a large import, has been writing to the database for over a minute. "
    "This was not saved, and what was saved before is safe. Try again in a moment."
)
CROWDED_MESSAGE = "BugStudy is working on many results and exports at once. Nothing was changed. Try again in a moment."
FULL_DISK_MESSAGE = "The disk that BugStudy writes to is full. What was saved before is safe. Free some space."
HOST_MESSAGE = (
    "BugStudy does not answer to this address. On its server, set BUGSTUDY_URL to the address that people use."
)
ERROR_MESSAGE = "BugStudy met an unexpected error. What was saved before is safe. The server's log has the details."
# The random part of a sign-in link or an invitation.
SECRET_IN_PATH = re.compile(r"(?<=/)[\w-]{43}(?=/)")


def is_full_disk(error: BaseException | None) -> bool:
    """For files of our own. The database reports its full disk as an outage."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def failure_at_hand() -> tuple[int, str]:
    """The status and message for the exception that is being handled."""
    if isinstance(error := sys.exception(), DATABASE_OUTAGE):
        is_busy = getattr(error.__cause__, "sqlite_errorname", "").startswith("SQLITE_BUSY")
        return 503, BUSY_MESSAGE if is_busy else OUTAGE_MESSAGE
    return (503, FULL_DISK_MESSAGE) if is_full_disk(error) else (500, ERROR_MESSAGE)


class ReadableLog(logging.Filter):
    """An outage is one line, not a traceback for each request. One-time links stay out of the log."""

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = SECRET_IN_PATH.sub("…", record.getMessage()), None
        error = record.exc_info[1] if record.exc_info else None
        if isinstance(error, DATABASE_OUTAGE) or is_full_disk(error):
            record.msg, record.exc_info = f"{record.msg} ({' '.join(str(error).split())})", None
        elif isinstance(error, DisallowedHost):
            # Django's advice names a setting that nobody here can reach.
            record.msg, record.exc_info = f"{record.msg.partition(' You may need')[0]} {HOST_MESSAGE}", None
        return True
