import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np

from tvmfuzz.draw import DTYPES, KNOWN_DTYPES, MAX_ELEMENTS, Draw, Invalid, require

T = TypeVar("T")
Array = np.ndarray
Drawn = tuple[Sequence[Array], dict[str, Any]]
Sampler = Callable[[Draw, Array], Drawn]

NUMBERS = "fiu"
INTEGERS = "iu"


def alone(_draw: Draw, x: Array) -> Drawn:
    return [x], {}


def resized(shape: Sequence[int], axis: int, length: int) -> list[int]:
    lengths = list(shape)
    lengths[axis] = length
    return lengths


def along(vector: Array, axis: int, rank: int) -> Array:
    """Shape a vector so that it broadcasts along one axis."""
    require(vector.ndim == 1)
    return vector.reshape(resized([1] * rank, axis, vector.size))


@dataclass(frozen=True)
class Operator:
    name: str  # under `relax.op`
    signature: str  # parameters in order: `@` marks a tensor and `*` a list of tensors
    model: Callable[..., Any]  # gets floats as float64, and raises where the result is not defined
    sample: Sampler = alone
    kinds: str = "fiub"  # NumPy's kinds of type that the main operand may have
    ranks: tuple[int, int] = (0, 5)
    main: int = 0  # the operand whose type the result takes
    own_type: tuple[int, ...] = ()  # operands whose type is free of the main one's
    result: str | Callable[[str, dict[str, Any]], str] | None = None  # the result's type, if not the usual
    # The elements for which the result is beyond dispute. Sums of extreme values depend on their order.
    values: Literal["any", "ordered", "moderate"] = "any"
    # Further cases in which no call is defined: a type, a kind of boundary value, or both, as in "large int8".
    undefined_for: tuple[str, ...] = ()
    arithmetic: bool = False  # integers are computed without limit, and an overflow is not defined
    exact: bool = True  # the result has no rounding error of its own
    modelled: bool = True  # False: the model gives the values only where all elements of the main operand are equal
    last: bool = False  # the result's shape is known only at run time, so few operators can take it
    family: str = ""  # operators that TVM implements together

    @property
    def parameters(self) -> list[str]:
        return self.signature.split()

    @property
    def dtypes(self) -> list[str]:
        """The types that the main operand may have."""
        return [dtype for kind in self.kinds for dtype in DTYPES[kind] if dtype not in self.undefined_for]

    def data_operands(self, operands: Sequence[T]) -> list[T]:
        """The operands that share the main one's type, which leaves out indices, conditions and scales."""
        return [operand for place, operand in enumerate(operands) if place not in self.own_type]

    def largest(self, dtype: Any) -> float:
        """The size of the largest element that an operand may hold."""
        return math.inf if self.values != "moderate" else 16 if dtype == "float16" else 1000

    def takes(self, x: Array) -> bool:
        """Whether the operator's rule for values allows these elements."""
        if self.values == "moderate":
            return bool((np.abs(x.astype("float64")) <= self.largest(x.dtype)).all())
        return self.values == "any" or not np.isnan(x).any()

    def accepts(self, x: Array) -> bool:
        return x.dtype.kind in self.kinds and self.ranks[0] <= x.ndim <= self.ranks[1]

    def apply(self, operands: Sequence[Array], arguments: dict[str, Any]) -> Array:
        """The result that TVM ought to give."""
        try:
            with np.errstate(all="ignore"):
                return self._apply(operands, arguments)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise Invalid from error

    def _apply(self, operands: Sequence[Array], arguments: dict[str, Any]) -> Array:
        dtype = operands[self.main].dtype.name if operands else "float32"
        require(not operands or self.accepts(operands[self.main]))
        require(all(x.dtype == dtype for x in self.data_operands(operands)))
        require(dtype not in self.undefined_for and all(map(self.takes, operands)))
        result = np.asarray(self.model(*map(self._widen, operands), **arguments))
        require(result.size <= MAX_ELEMENTS and result.ndim <= 6)
        if callable(self.result):
            dtype = self.result(dtype, arguments)
        else:
            dtype = self.result or arguments.get("dtype") or arguments.get("out_dtype") or dtype
        require(dtype in KNOWN_DTYPES)  # "float" has 64 bits to NumPy, and 32 to TVM
        if np.dtype(dtype).kind in INTEGERS and result.dtype.kind in "fO" and result.size:
            limits = np.iinfo(dtype)
            require(all(limits.min <= value <= limits.max for value in result.ravel().tolist()))
        return result.astype(dtype)

    def _widen(self, x: Array) -> Array:
        if x.dtype.kind == "f":
            return x.astype("float64")
        return x.astype(object) if self.arithmetic and x.dtype.kind in INTEGERS else x


OPERATORS: dict[str, Operator] = {}


def define(name: str, signature: str, model: Callable[..., Any], sample: Sampler = alone, **traits: Any) -> None:
    OPERATORS[name] = Operator(name, signature, model, sample, **traits)


# Traits of an operator that adds up floats.
ACCUMULATES: dict[str, Any] = {"values": "moderate", "exact": False}
