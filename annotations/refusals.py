"""Show a service's refusal where the user is, with what they typed still there."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest

from bugstudy.errors import Forbidden, Refusal


@contextmanager
def refusal_shown(place: BaseForm | HttpRequest) -> Iterator[None]:
    """On a form as its error, or for a request as a message on the next page. What is forbidden stays a 403."""
    try:
        yield
    except Forbidden:
        raise
    except Refusal as refusal:
        if isinstance(place, BaseForm):
            place.add_error(None, str(refusal))
        else:
            messages.error(place, str(refusal))
