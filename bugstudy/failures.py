"""What people and logs are told when a request fails through no fault of theirs."""

import logging
import re
import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

DATABASE_OUTAGE = (OperationalError, InterfaceError)
OUTAGE_MESSAGE = (
    "The database cannot be reached or written just now: it may be restarting, or its disk may be full. "
    "What was saved before is safe. Try again in a moment."
)
ERROR_MESSAGE = "BugStudy met an unexpected error. What was saved before is safe. The server's log has the details."
# The random part of a sign-in link or an invitation.
SECRET_IN_PATH = re.compile(r"(?<=/)[\w-]{43}(?=/)")


def wants_json(request: HttpRequest) -> bool:
    is_preferred = request.get_preferred_type(["text/html", "application/json"]) == "application/json"
    return is_preferred or request.content_type == "application/json"


def failure_at_hand() -> tuple[int, str]:
    """The status and message for the exception that is being handled."""
    return (503, OUTAGE_MESSAGE) if isinstance(sys.exception(), DATABASE_OUTAGE) else (500, ERROR_MESSAGE)


def server_error(request: HttpRequest) -> HttpResponse:
    status, message = failure_at_hand()
    if wants_json(request):
        return JsonResponse({"error": {"message": message}}, status=status)
    # Rendered without the request, whose user would need the database.
    return HttpResponse(render_to_string("failure.html", {"message": message}), status=status)


class ReadableLog(logging.Filter):
    """An outage is one line, not a traceback for each request. One-time links stay out of the log."""

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = SECRET_IN_PATH.sub("…", record.getMessage()), None
        if record.exc_info and isinstance(error := record.exc_info[1], DATABASE_OUTAGE):
            record.msg, record.exc_info = f"{record.msg} ({' '.join(str(error).split())})", None
        return True
