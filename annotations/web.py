"""What views share: reading requests, showing refusals, and paging."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import RequestDataTooBig
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, RawPostDataException
from django.urls import reverse

from annotations.models import Member
from annotations.text import text_check
from bugstudy.errors import Forbidden, Refusal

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
    except (ValueError, RecursionError, RawPostDataException):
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


@contextmanager
def refusal_shown(place: forms.BaseForm | HttpRequest) -> Iterator[None]:
    """On a form as its error, or for a request as a message on the next page.

    What is forbidden stays a 403, and a question gets the page that asks it.
    """
    try:
        yield
    except Refusal as refusal:
        if isinstance(refusal, Forbidden) or refusal.has_choices:
            raise
        if isinstance(place, forms.BaseForm):
            place.add_error(None, refusal.worded("page"))
        else:
            messages.error(place, refusal.worded("page"))


def choices_set(form: forms.BaseForm, **choices: Any) -> None:
    for name, options in choices.items():
        form.fields[name].choices = options  # type: ignore[attr-defined]


def page_of(request: HttpRequest, rows: Any, size: int = 50) -> Page:
    """The page that the address names, for `pager.html`."""
    return Paginator(rows, size).get_page(request.GET.get("page"))


def page_data(member: Member) -> dict[str, Any]:
    """What the scripts of every workbench page need."""
    return {
        "study": member.study.get_absolute_url(),
        "signIn": reverse("sign-in"),
        "csrfCookie": settings.CSRF_COOKIE_NAME,
        # Two data folders may be served from one address in turn, and both count their ids from 1.
        "storagePrefix": f"bugstudy:{member.study.created_at.timestamp()}:{member.id}",
    }
