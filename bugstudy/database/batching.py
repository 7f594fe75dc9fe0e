from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Value = TypeVar("Value")


def batches(values: Iterable[Value], size: int = 5000) -> Iterator[list[Value]]:
    """Lists short enough for an SQL `IN`."""
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch
