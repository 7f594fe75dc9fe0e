"""Count what programs have tried, so that the generator can prefer what they have not."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from random import Random
from typing import Any

import numpy as np

from tvmfuzz.boundaries import BOUNDARIES, boundaries, defined_boundaries
from tvmfuzz.operators import OPERATORS
from tvmfuzz.passes import PASSES
from tvmfuzz.program import Call, Pass, Program

Array = np.ndarray
Cell = tuple[Any, ...]  # its first part is a key of WORTH

# Programs take TVM's versions in turn, and there are three by default. A fault may be in only one of them.
TURNS = 3
# What it is worth to try a cell for the first time. A feature is a type, a boundary value, a shape or an argument.
WORTH = {
    "feature": 4.0,
    "feature in turn": 2.0,
    "shape and feature": 1.5,
    "two features": 0.25,
    "exact type": 1.0,
    "pass": 0.5,
    "pass and feature": 0.5,
    "link": 1.0,
}
VALUES = "operator, type, boundary value"


def type_class(dtype: str) -> str:
    """Types that a compiler mostly treats alike. CPUs have no arithmetic in float16."""
    return dtype if dtype == "float16" else dtype.rstrip("0123456789")


def _classes(value: Any, length: int | None) -> set[str]:
    """The kinds of value in an argument. `length` is that of the axis which the call works on."""
    if isinstance(value, list | tuple):
        return {name for part in value for name in _classes(part, length)} or {"[]"}
    if type(value) is not int:
        return {"a fraction" if isinstance(value, float) else str(value)}
    if length is not None and value >= length:
        return {"the length" if value == length else "past the length"}
    return {"below -1" if value < -1 else "above 1" if value > 1 else str(value)}


def _shapes(program: Program, operands: list[Array], result: Array) -> list[str]:
    found = []
    if not result.size:
        found.append("empty")
    if any(not x.size for x in operands) and result.size:
        found.append("empty operand")
    if program.symbolic and (count := max((x.shape.count(program.symbolic) for x in operands), default=0)):
        found.append("symbolic" if result.shape.count(program.symbolic) == count else "symbolic, and changed")
    return found


def _main_type(call: Call, values: dict[str, Array]) -> str:
    return values[call.operands[OPERATORS[call.operator].main] if call.operands else call.name].dtype.name


def features(program: Program, call: Call, values: dict[str, Array]) -> list[str]:
    """What sets this call apart from other calls of its operator."""
    operator, operands, result = OPERATORS[call.operator], [values[name] for name in call.operands], values[call.name]
    main = operands[operator.main] if operands else result
    found = _shapes(program, operands, result)
    fixed = {tensor.name for tensor in program.tensors if tensor.constant}
    if fixed.issuperset(call.operands) and Pass("FoldConstant") in program.passes:
        found.append("folded")
    elif fixed.intersection(call.operands):
        found.append("a constant")
    if not result.size:
        # Nothing is computed, so its types, values and arguments still count as untried.
        found += [f"of rank {result.ndim}"] if program.lower_only else []
        return [name if name == "empty" else f"empty, {name}" for name in found]
    found.append(type_class(main.dtype.name))
    found += [f"operand {place} of rank {x.ndim}" for place, x in enumerate(operands[:2]) if x.ndim < 2]
    if not program.lower_only:
        found += boundaries(*operands)
    axis = call.arguments.get("axis")
    length = main.shape[axis] if type(axis) is int and -main.ndim <= axis < main.ndim else None
    for name in operator.parameters:
        if name[0] not in "@*":
            kinds = _classes(call.arguments.get(name), None if name == "axis" else length)
            found += [f"{name}={kind}" for kind in sorted(kinds)]
    return found


def _links(program: Program, call: Call) -> Iterator[tuple[str, int, str]]:
    """The calls that feed this one, and what else becomes of their results."""
    makers = {other.name: other.operator for other in program.calls}
    for place, name in enumerate(call.operands):
        if name in makers:
            shared = sum(name in other.operands for other in program.calls) > 1
            yield makers[name], place, "an output" if name in program.outputs else "shared" if shared else ""


def cells(program: Program, values: dict[str, Array], turn: int, subject: str = "") -> list[Cell]:
    """All that a program tries. `subject` is the pass that it was written for."""
    found: list[Cell] = []
    passes = dict.fromkeys(step.name for step in program.passes)
    used = {name for call in program.calls for name in call.operands}
    for call in program.calls:
        name, own = call.operator, features(program, call, values)
        if subject:
            found += [("pass and feature", name, subject, feature) for feature in own]
            for link in _links(program, call):
                found += [("link", name, subject, *link), *(("link", name, subject, link[0], f) for f in own)]
            continue
        found += [("feature", name, feature) for feature in own]
        found += [("feature in turn", name, feature, turn) for feature in own]
        operands, result = [values[operand] for operand in call.operands], values[call.name]
        shapes, dtype = _shapes(program, operands, result), _main_type(call, values)
        found += [("shape and feature" if a in shapes else "two features", name, a, b) for a, b in combinations(own, 2)]
        found += [("exact type", name, dtype, edge) for edge in ("", *(f for f in own if f in BOUNDARIES))]
        found += [("pass", name, step, any(_links(program, call))) for step in passes]
        if call.name in used:
            # Its shapes matter anew to the next call, and to a kernel that the two share.
            found += [("feature in turn", name, shape, "FuseTIR" in passes, turn) for shape in shapes]
            found += [("two features", name, shape, "passed on", feature) for shape in shapes for feature in own]
    return list(dict.fromkeys(found))


class Tried:
    def __init__(self) -> None:
        self._counts: Counter[Cell] = Counter()

    def novelty(self, tried: list[Cell]) -> float:
        """A repeat keeps a little worth, since the first try may have ended early for another reason."""
        return sum(WORTH[cell[0]] / (1 + self._counts.get(cell, 0)) ** 2 for cell in tried)

    def add(self, tried: list[Cell]) -> None:
        self._counts.update(tried)

    def rarest_type(self, operator: str, rng: Random) -> str:
        def tries(dtype: str) -> tuple[int, int, float]:
            alike = self._counts["feature", operator, type_class(dtype)]
            return min(alike, 2), self._counts["exact type", operator, dtype, ""], rng.random()

        return min(OPERATORS[operator].dtypes, key=tries)


class Covered:
    """For the summary: how much of a fixed space a run has tested."""

    def __init__(self) -> None:
        typed = [(op, dtype) for op in OPERATORS.values() for dtype in op.dtypes]
        self._space: dict[str, set[Cell]] = {
            "operator": {(name,) for name in OPERATORS},
            "operator, type": {(op.name, dtype) for op, dtype in typed},
            VALUES: {(op.name, dtype, value) for op, dtype in typed for value in defined_boundaries(op, dtype)},
            "operator, empty or symbolic shape": {(name, s) for name in OPERATORS for s in ("empty", "symbolic")},
            "operator, pass": {(name, step) for name in OPERATORS for step in PASSES},
        }
        self._tested: set[Cell] = set()
        self._refused: set[Cell] = set()

    def add(self, program: Program, values: dict[str, Array], *, compared: bool) -> None:
        """Count a program. Its boundary values count only if it was run and its results were `compared`."""
        for call in program.calls:
            name, operands, result = call.operator, [values[x] for x in call.operands], values[call.name]
            dtype = _main_type(call, values)
            self._tested.update([(name,), (name, dtype)], ((name, step.name) for step in program.passes))
            self._tested.update((name, shape.split()[0].rstrip(",")) for shape in _shapes(program, operands, result))
            if compared and result.size:
                held = boundaries(*OPERATORS[name].data_operands(operands))
                self._tested.update((name, dtype, value) for value in held)

    def add_refused(self, program: Program) -> None:
        """Note that TVM did not run this single call, so that none of its boundary values could be tested."""
        call, values = program.calls[0], {tensor.name: tensor.data for tensor in program.tensors}
        if call.operands:
            self._refused.update((call.operator, _main_type(call, values), value) for value in BOUNDARIES)

    def summary(self) -> dict[str, dict[str, int]]:
        parts = {name: {"tried": len(space & self._tested), "of": len(space)} for name, space in self._space.items()}
        parts[VALUES]["refused"] = len(self._space[VALUES] & self._refused - self._tested)
        return parts | {"all": {key: sum(part[key] for part in parts.values()) for key in ("tried", "of")}}
