"""What hostile texts and oversized input cost. `inputs.py` measures them inside an installation."""

import json
from collections.abc import Iterator
from typing import Any

from benchmarks.costs.goals import Verdict
from benchmarks.costs.studies import USUAL, Studies, inside
from benchmarks.stalls.serving import HERE

UNNOTICED_SECONDS, LONGEST_LOCK_SECONDS, MOST_TIMES_PLAIN = 0.02, 2, 10


def _found(studies: Studies, call: str) -> Any:
    return json.loads(studies.new(USUAL).run(*inside(HERE / "inputs.py", call)).stdout)


def texts(studies: Studies) -> Iterator[Verdict]:
    worst = _found(studies, "texts(300)")
    line = f"The costliest of {worst['tried']} texts, {worst['start']!r}: {worst['times']:.1f} times plain text"
    yield worst["times"] <= MOST_TIMES_PLAIN, f"{line} (at most {MOST_TIMES_PLAIN})"


def refusals(studies: Studies) -> Iterator[Verdict]:
    for name, (seconds, usual) in _found(studies, "refusals()").items():
        line = f"{name}: refused in {1000 * seconds:.0f} ms; an ordinary mistake in {1000 * usual:.0f} ms"
        yield seconds < usual + UNNOTICED_SECONDS, line


def codebooks(studies: Studies) -> Iterator[Verdict]:
    for name, (status, seconds, locked) in _found(studies, "codebooks()").items():
        line = f"{name}: status {status} in {seconds:.2f} s, of which {locked:.2f} s under the write lock"
        yield status < 400 and locked < LONGEST_LOCK_SECONDS, line
