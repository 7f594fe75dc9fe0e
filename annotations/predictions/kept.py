"""Keep what a process has worked out from the models' runs, for as long as their record stays the same."""

from collections.abc import Callable
from typing import TypeVar

from django.core.cache import caches

Value = TypeVar("Value")


def kept(name: str, record: object, work_out: Callable[[], Value]) -> Value:
    """Give the value under this name if it was made from an equal `record`. Otherwise work it out, and replace it.

    The record must change whenever anything does that the value is made from. Nothing else clears the value.
    """
    found = caches["runs"].get(name)
    if found is None or found[0] != record:
        caches["runs"].set(name, found := (record, work_out()))
    return found[1]
