"""Hand programs to several threads, and take their verdicts in order, so that the number of threads changes nothing."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Generic, TypeVar

Case = TypeVar("Case")
Result = TypeVar("Result")

# Each case is drawn just after the one this many places before it is recorded, whatever else has been tested by then.
AHEAD = 100


class Schedule(Generic[Case, Result]):
    def __init__(self, cases: Iterator[Case]) -> None:
        self._cases = cases
        self._untested = deque(enumerate(islice(cases, AHEAD)))
        self._drawn, self._recorded = len(self._untested), 0
        self._tested: dict[int, tuple[Case, Result]] = {}
        self._stopped = False
        self._change = threading.Condition()

    def stop(self) -> None:
        with self._change:
            self._stopped = True
            self._change.notify_all()

    def work(self, test: Callable[[Case], Result], record: Callable[[Case, Result], None]) -> None:
        """Any number of threads test at once, and one at a time records. Returns when done or stopped."""
        while True:
            with self._change:
                self._change.wait_for(lambda: self._is_over or self._recorded in self._tested or self._untested)
                if self._is_over:
                    return
                due = self._tested.pop(self._recorded, None)
                if due is None:
                    place, case = self._untested.popleft()
            if due is None:
                result = test(case)
                with self._change:
                    self._tested[place] = case, result
            else:
                record(*due)
                self._advance(list(islice(self._cases, 1)))

    @property
    def _is_over(self) -> bool:
        return self._stopped or self._recorded == self._drawn

    def _advance(self, cases: list[Case]) -> None:
        with self._change:
            self._untested.extend(enumerate(cases, self._drawn))
            self._drawn += len(cases)
            self._recorded += 1
            self._change.notify_all()
