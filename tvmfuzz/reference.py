"""What a program ought to give, by NumPy, and how far a result may be from that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tvmfuzz.draw import Invalid
from tvmfuzz.operators import OPERATORS
from tvmfuzz.passes import LOSSY
from tvmfuzz.program import Program

Array = np.ndarray

# Relative to the larger of an element and the values that it was computed from. TVM keeps many attributes and
# constants in float32, so float64 gets little more.
TOLERANCE = {"float16": 3e-2, "float32": 1e-3, "float64": 1e-5}
NOISY_RUNS = 6


@dataclass(frozen=True, eq=False)
class Expected:
    data: Array
    rtol: float = 0.0
    atol: float = 0.0
    known: bool = True  # False: only the shape and the type are

    def difference(self, actual: Array) -> str | None:
        """What is wrong with a result: its "shape", "type" or "values". The reproducers apply the same test."""
        if actual.shape != self.data.shape:
            return "shape"
        if actual.dtype != self.data.dtype:
            return "type"
        return "values" if self.known and not self.close(actual).all() else None

    def close(self, actual: Array) -> Array:
        if self.data.dtype.kind != "f":
            return np.asarray(actual == self.data)
        with np.errstate(all="ignore"):
            wide = actual.astype("float64"), self.data.astype("float64")
            return np.asarray(np.isclose(*wide, self.rtol, self.atol, equal_nan=True))


def _lossy(program: Program) -> bool:
    return any(step.name in LOSSY for step in program.passes)


def evaluate(program: Program, noise: np.random.Generator | None = None) -> dict[str, Array]:
    """Every value of the program. With `noise`, each rounded result is off by about its last place."""
    values = {tensor.name: tensor.data for tensor in program.tensors}
    lossy = _lossy(program)
    for call in program.calls:
        operator = OPERATORS[call.operator]
        operands = [values[name] for name in call.operands]
        if noise and lossy:
            operands = [_shaken(x, "float16", 0.0, noise) for x in operands]
        result = operator.apply(operands, call.arguments)
        if noise and (not operator.exact or call.operator == "astype"):
            scale = _magnitude(operands) if operator.values == "moderate" else 0.0
            result = _shaken(result, "float16" if lossy else result.dtype.name, scale, noise)
        values[call.name] = result
    return values


def is_defined(program: Program) -> bool:
    try:
        evaluate(program)
    except Invalid:
        return False
    return True


def _shaken(x: Array, precision: str, scale: float, noise: np.random.Generator) -> Array:
    if x.dtype.kind != "f":
        return x
    with np.errstate(all="ignore"):
        wide = x.astype("float64")
        step = 2 * float(np.finfo(precision).eps) * np.maximum(np.abs(wide), scale) * noise.uniform(-1, 1, x.shape)
        shaken = np.where(np.isfinite(wide), wide + step, wide)
        # A fused kernel may keep more range than the type has, so an overflow is not to be relied on.
        shaken = np.where(np.isinf(wide) & (noise.random() < 0.5), np.sign(wide) * np.finfo(precision).max / 2, shaken)
        return np.asarray(shaken).astype(precision).astype(x.dtype)


def _magnitude(arrays: Sequence[Array]) -> float:
    return max((float(np.abs(x[np.isfinite(x)].astype("float64")).max(initial=0)) for x in arrays), default=0.0)


def expectations(program: Program) -> list[Expected]:
    values = evaluate(program)
    # The coarsest float type and the largest sum on the way to each value bound its error.
    coarsest = {name: TOLERANCE.get(data.dtype.name, 0.0) for name, data in values.items()}
    scale = dict.fromkeys(values, 1.0)
    unknown: set[str] = set()
    for call in program.calls:
        operator = OPERATORS[call.operator]
        coarsest[call.name] = max(coarsest[name] for name in (call.name, *call.operands))
        scale[call.name] = max(scale[name] for name in (call.name, *call.operands))
        if operator.values == "moderate" and not operator.exact:
            scale[call.name] = max(scale[call.name], _magnitude([values[name] for name in call.operands]))
        is_modelled = operator.modelled or np.unique(values[call.operands[operator.main]]).size == 1
        if not is_modelled or unknown.intersection(call.operands):
            unknown.add(call.name)
    expected = []
    for name in program.outputs:
        tolerance = TOLERANCE["float16"] if _lossy(program) else coarsest[name]
        expected.append(Expected(values[name], tolerance, tolerance * scale[name], known=name not in unknown))
    return expected


def stable(program: Program) -> bool:
    """Whether rounding errors leave the outputs within tolerance. If not, a difference proves nothing."""
    expected = expectations(program)
    for run in range(NOISY_RUNS):
        try:
            values = evaluate(program, np.random.default_rng(run))
        except Invalid:
            return False
        if any(wanted.difference(values[name]) for name, wanted in zip(program.outputs, expected, strict=True)):
            return False
    return True
