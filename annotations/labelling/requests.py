"""Read what the workbench's pages send."""

import json
from typing import Any, TypeVar

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest

from annotations.answers import text_check
from bugstudy.errors import Refusal

Value = TypeVar("Value")
KIND_NAMES = {int: "a whole number", str: "text", bool: "true or false", list: "a list"}


def query_number(request: HttpRequest, name: str) -> int:
    """0 where it is absent."""
    text = request.GET.get(name) or "0"
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise Refusal(f'"{name}" in the address must be a whole number.')
    return int(text)


def query_text(request: HttpRequest, name: str) -> str:
    text_check(text := request.GET.get(name, "").strip(), f'"{name}"')
    return text[:500]


def json_body(request: HttpRequest) -> dict[str, Any]:
    try:
        body = json.loads(request.body)
    except RequestDataTooBig:
        raise Refusal("That is too much to store. Shorten the note, or pin less.") from None
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise Refusal("The request's body must be a JSON object.")
    return body


def field(body: dict[str, Any], name: str, default: Value) -> Value:
    """The body's value, which must be of the default's kind."""
    value = default if body.get(name) is None else body[name]
    if type(value) is not type(default) or (type(value) is int and not 0 <= value < 2**63):
        raise Refusal(f'"{name}" must be {KIND_NAMES[type(default)]}.')
    return value
