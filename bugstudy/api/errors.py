"""Every API failure has one shape: {"error": {"message", "code", "status", and at times "fields" or "questions"}}."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import Http404, HttpRequest, JsonResponse
from rest_framework import exceptions

from bugstudy.errors import Refusal
from bugstudy.failures import failure_at_hand

MOST_FIELDS_REPORTED = 20
CODES = {
    400: "invalid",
    401: "not_authenticated",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    415: "unsupported_media_type",
    429: "throttled",
    500: "server_error",
    503: "unavailable",
}


def error_response(status: int, message: str, **more: Any) -> JsonResponse:
    code = CODES.get(status) or HTTPStatus(status).name.lower()
    return JsonResponse({"error": {"message": message, "code": code, "status": status, **more}}, status=status)


def exception_response(exception: Exception, context: dict[str, Any]) -> JsonResponse | None:
    match exception:
        case Refusal():
            asked = {"questions": exception.to_json()} if exception.has_choices else {}
            return error_response(exception.status, exception.worded("api"), **asked)
        case Http404():
            return error_response(404, str(exception) or "There is no such record.")
        case RequestDataTooBig():
            return error_response(413, f"A request can hold at most {settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes.")
        case exceptions.UnsupportedMediaType():
            return error_response(415, 'Send JSON, with the header "Content-Type: application/json".')
        case exceptions.ValidationError():
            fields = dict(list(_field_messages(exception.detail))[:MOST_FIELDS_REPORTED])
            return error_response(400, " ".join(f"{name}: {text}" for name, text in fields.items()), fields=fields)
        case exceptions.APIException():
            response = error_response(exception.status_code, str(exception.detail))
            if challenge := getattr(exception, "auth_header", None):
                response["WWW-Authenticate"] = challenge
            if isinstance(exception, exceptions.Throttled):
                response["Retry-After"] = getattr(exception, "wait", None) or 1
            return response
    return None


def _field_messages(detail: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Nested messages by dotted path, such as "support.0.quote"."""
    if isinstance(detail, list) and all(isinstance(message, str) for message in detail):
        yield path or "body", " ".join(detail)[:500]
        return
    for key, inner in detail.items() if isinstance(detail, dict) else enumerate(detail):
        if inner:
            yield from _field_messages(inner, path if key == "non_field_errors" else f"{path}.{key}".lstrip(".")[:100])


def bad_request(request: HttpRequest, exception: Exception) -> JsonResponse:
    return error_response(400, "The request cannot be read, or names a host that this server does not answer to.")


def not_found(request: HttpRequest, exception: Exception) -> JsonResponse:
    return error_response(404, "There is no such route. The routes are listed at /api/v1/docs/.")


def server_error(request: HttpRequest) -> JsonResponse:
    return error_response(*failure_at_hand())
