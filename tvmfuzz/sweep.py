"""The sweep: run every operator on every type and boundary value, early in a campaign."""

from collections import deque
from dataclasses import dataclass, replace
from random import Random

from tvmfuzz.causes import traits
from tvmfuzz.known import Case
from tvmfuzz.operators import OPERATORS
from tvmfuzz.variants import call_with_variants

# The sweep's cases for each generated program: in the first round, and in those for the other versions.
FIRST_PACE, LATER_PACE = 4, 1 / 8
ATTEMPTS = 9  # for a call that fails on ordinary values, since other arguments or another version may do better


@dataclass(frozen=True)
class Subject:
    operator: str
    dtype: str
    place: int  # of the version
    attempts_left: int = 0


class Sweep:
    """One round holds each operator and type once. After as many rounds as versions, each has met every version."""

    def __init__(self, seed: int, versions: int) -> None:
        self._seed, self._versions = seed, versions
        pairs = [(name, dtype) for name, operator in OPERATORS.items() for dtype in operator.dtypes]
        subjects = [Subject(*pair, place % versions, ATTEMPTS - 1) for place, pair in enumerate(pairs)]
        Random(f"{seed}/sweep").shuffle(subjects)
        self._first = deque(subjects)
        self._later = deque(
            Subject(subject.operator, subject.dtype, (subject.place + turn) % versions)
            for turn in range(1, versions)
            for subject in subjects
        )
        self._drawn: list[Subject] = []
        self._due = 0.0

    @property
    def is_in_first_round(self) -> bool:
        """Whether calls of the first round, or further attempts at them, are still to be drawn."""
        return bool(self._first)

    def next_case(self) -> Case | None:
        """The sweep's next case, or None where it is a generated program's turn."""
        waiting = self._first or self._later
        if not waiting:
            return None
        if self._due < 1:
            self._due += FIRST_PACE if self.is_in_first_round else LATER_PACE
            return None
        self._due -= 1
        subject, index = waiting.popleft(), len(self._drawn)
        self._drawn.append(subject)
        program, variants = call_with_variants(subject.operator, subject.dtype, Random(f"{self._seed}/sweep/{index}"))
        return Case(program, index, subject.place, traits(program), variants)

    def try_again(self, case: Case) -> None:
        """Queue another call of this operator and type, for the next version."""
        subject = self._drawn[case.index]
        if subject.attempts_left:
            place = (subject.place + 1) % self._versions
            self._first.append(replace(subject, place=place, attempts_left=subject.attempts_left - 1))
