"""Keep a package's longest lists out of memory: with several models, they have millions of records."""

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from django.conf import settings

from bugstudy.database.batching import batches

# The last two are in earlier formats only.
LONG_SECTIONS = {"verdicts", "predictions", "probabilities", "model_exchanges", "confidences", "guesses"}
# Each row of these is large, since a snapshot holds every model's predictions. They are read one at a time.
LARGE_ROWS = {"snapshots"}


class StoredRows:
    """A list in a temporary file. Each reading gives copies of its rows, so a change to one is not kept."""

    def __init__(self, rows: Iterable[Any], batch_size: int) -> None:
        self._batch_size = batch_size
        self._file = tempfile.TemporaryFile(dir=settings.BUGSTUDY_HOME)  # noqa: SIM115 - it closes with the list
        weakref.finalize(self, self._file.close)
        # Where each batch begins, and where the last one ends.
        self._offsets = [0]
        self.extend(rows)

    def extend(self, rows: Iterable[Any]) -> None:
        for batch in batches(rows, self._batch_size):
            self._file.seek(self._offsets[-1])
            pickle.dump(batch, self._file)
            self._offsets.append(self._file.tell())

    def __iter__(self) -> Iterator[Any]:
        for offset in self._offsets[:-1]:
            self._file.seek(offset)
            # Only `extend` has written this file, which has no name.
            yield from pickle.load(self._file)


def section_of(name: str, rows: Iterable[Any]) -> StoredRows | list[Any]:
    if name in LARGE_ROWS:
        return StoredRows(rows, 1)
    return StoredRows(rows, 1000) if name in LONG_SECTIONS else list(rows)
