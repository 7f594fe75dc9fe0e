"""A bound on the work that one text may cause, since anyone can post one."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter, thread_time


class TooCostly(Exception):
    """The text is to be shown plain."""


class Effort:
    """An allowance of processor time. Counting steps would miss whichever costly shape nobody has thought of."""

    def __init__(self, seconds: float) -> None:
        self._allow(seconds)

    def _allow(self, seconds: float) -> None:
        self._clock_end, self._processor_end = perf_counter() + seconds, thread_time() + seconds

    def is_spent(self) -> bool:
        # The clock is the cheaper to read, and on Windows the finer. It alone would count other threads' work too.
        return perf_counter() > self._clock_end and thread_time() > self._processor_end

    def check(self) -> None:
        if self.is_spent():
            raise TooCostly

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For work that a process does once, whatever the text."""
        left = self._processor_end - thread_time()
        yield
        self._allow(left)
