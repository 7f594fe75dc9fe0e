"""Random shapes, element values and operands. All chance comes from one seeded generator."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
Shape = Sequence[int]

DTYPES = {
    "f": ("float32", "float16", "float64"),
    "i": ("int32", "int64", "int8", "int16"),
    "u": ("uint8", "uint16", "uint32", "uint64"),
    "b": ("bool",),
}
KNOWN_DTYPES = [dtype for dtypes in DTYPES.values() for dtype in dtypes]
MAX_ELEMENTS = 2048


class Invalid(Exception):
    """The call breaks a rule of its operator, or its result is not defined."""


def require(condition: Any) -> None:
    if not condition:
        raise Invalid


def boundary_values(dtype: str) -> list[Any]:
    if dtype == "bool":
        return [False, True]
    if np.dtype(dtype).kind == "f":
        largest = float(np.finfo(dtype).max)
        large = [100.0, 1e4, float(f"{largest**0.6:.2g}"), largest, math.inf]
        return [0.0, math.nan, *(sign * value for value in [0.5, 1.0, 2.5, 1e-3, *large] for sign in (1, -1))]
    limits = np.iinfo(dtype)
    ends = [limits.min, limits.min + 1, limits.max, limits.max - 1, limits.max // 2 + 1]
    return [value for value in dict.fromkeys([0, 1, -1, 100, -100, *ends]) if value >= limits.min]


class Draw:
    """What an operator uses to make up operands and arguments that fit its first operand."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.odd_shapes = False
        self.odd_values = False
        self.available: list[np.ndarray] = []
        self.reuse = 0.35  # the chance of taking an available value that fits
        self.first_type: str | None = None  # for the `type` mutation to give the first operand, instead of any
        self.lengths: list[int] = []  # if any, the only lengths of new axes

    def chance(self, probability: float = 0.5) -> bool:
        return self.rng.random() < probability

    def pick(self, *options: T) -> T:
        return self.rng.choice(options)

    def between(self, low: int, high: int) -> int:
        require(low <= high)
        return self.rng.randint(low, high)

    def several(self, count: int, low: int, high: int) -> list[int]:
        return [self.between(low, high) for _ in range(count)]

    def length(self) -> int:
        if self.lengths:
            return self.pick(*self.lengths)
        return self.pick(0, 1, 1, 1, 2, 3, 7, 17) if self.odd_shapes else self.pick(1, 2, 2, 3, 3, 4, 4, 5)

    def shape(self, rank: int) -> list[int]:
        return [self.length() for _ in range(rank)]

    def axis(self, rank: int) -> int:
        return self.between(-rank, rank - 1)

    def axes(self, rank: int, least: int = 1) -> list[int]:
        chosen = self.rng.sample(range(rank), self.between(least, rank))
        return [axis - rank if self.chance(0.3) else axis for axis in chosen]

    def dtype(self, kinds: str = "fiub") -> str:
        return self.rng.choice([dtype for kind in kinds for dtype in DTYPES[kind]])

    def broadcastable(self, shape: Shape) -> list[int]:
        if self.chance(0.6):
            return list(shape)
        return [1 if self.chance(0.3) else length for length in shape[self.between(0, len(shape)) :]]

    def fresh(self, shape: Shape, dtype: Any, *, positive: bool = False) -> np.ndarray:
        dtype, size = np.dtype(dtype), math.prod(shape)
        require(size <= MAX_ELEMENTS)
        positive = positive or dtype.kind == "u" or self.chance(0.25)
        values: list[Any]
        if dtype.kind == "b":
            values = [self.chance() for _ in range(size)]
        elif dtype.kind == "f":
            # Sixteenths are exact in every float type, and short in a script.
            reach = self.pick(15, 48)
            values = [self.between(1, reach) / (16 if positive or self.chance() else -16) for _ in range(size)]
        else:
            values = [self.between(1, 6) * (1 if positive or self.chance() else -1) for _ in range(size)]
        if self.odd_values:
            edges = self.rng.sample(boundary_values(dtype.name), 2 if dtype.kind == "b" else 3)
            if dtype.kind == "f":
                edges += [edge for edge in (0.0, math.nan, math.inf) if self.chance(0.3)]
            values = [self.rng.choice(edges) if self.chance() else value for value in values]
        return np.array(values, dtype).reshape(shape)

    def tensor(self, shape: Shape, dtype: Any) -> np.ndarray:
        """A value that the program already has, now and then, or else a new one."""
        fitting = [value for value in self.available if value.shape == tuple(shape) and value.dtype == dtype]
        return self.rng.choice(fitting) if fitting and self.chance(self.reuse) else self.fresh(shape, dtype)

    def indices(self, shape: Shape, low: int, high: int, dtype: str | None = None) -> np.ndarray:
        values = self.several(math.prod(shape), low, high)
        return np.array(values, dtype or self.pick("int64", "int64", "int32")).reshape(shape)
