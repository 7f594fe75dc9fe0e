"""Grow one program call by call. NumPy evaluates each call as it is added, so only defined ones get in."""

from contextlib import suppress
from typing import Any

import numpy as np

from tvmfuzz.draw import DTYPES, MAX_ELEMENTS, Draw, Invalid, require
from tvmfuzz.graph import Graph, SeenCall, SeenTensor
from tvmfuzz.operators import OPERATORS, Operator
from tvmfuzz.program import Call

Array = np.ndarray
MAX_CALLS = 8
TRIES = 5


class Builder:
    def __init__(self, graph: Graph, draw: Draw, mutations: set[str]) -> None:
        self.graph = graph
        self.draw = draw
        self.mutations = mutations
        self.calls: list[Call] = []
        self.tensors: dict[str, Array] = {}
        self.values: dict[str, Array] = {}  # of tensors and calls alike
        self.constants: set[str] = set()
        self._names: dict[int, str] = {}  # by the identity of the array, which `draw.available` keeps alive
        self._replayed: dict[SeenCall | SeenTensor, Array] = {}
        self._lengths: dict[int, int] = {}
        self._dtypes: dict[str, str] = {}

    def add(self, operator: str, operands: Any, arguments: dict[str, Any]) -> Array:
        require(len(self.calls) < MAX_CALLS)
        result = OPERATORS[operator].apply(operands, arguments)
        names = tuple(self._names.get(id(operand)) or self._new_tensor(operand) for operand in operands)
        self.calls.append(Call(f"v{len(self.calls)}", operator, names, arguments))
        self._names[id(result)] = self.calls[-1].name
        self.values[self.calls[-1].name] = result
        self.draw.available.append(result)
        return result

    def _new_tensor(self, data: Array) -> str:
        name = self._names[id(data)] = f"x{len(self.tensors)}"
        self.tensors[name] = self.values[name] = data
        self.draw.available.append(data)
        return name

    @property
    def closed(self) -> bool:
        return bool(self.calls) and OPERATORS[self.calls[-1].operator].last

    def apply(self, name: str, x: Array | None = None) -> Array:
        """Call an operator on x, or on a new tensor, with arguments that were seen or else drawn to fit."""
        require(not self.closed)
        operator = OPERATORS[name]
        for _ in range(TRIES):
            with suppress(Invalid):
                first = self.first_operand(operator) if x is None else x
                require(operator.accepts(first))
                operands, arguments = operator.sample(self.draw, first)
                seen = self.graph.calls.get(name)
                if seen and "arguments" not in self.mutations and self.draw.chance(0.4):
                    with suppress(Invalid):
                        return self.add(name, operands, self.draw.rng.choice(seen).arguments)
                if "arguments" in self.mutations and arguments and self.draw.chance():
                    left_out = self.draw.pick(*arguments)  # so that its default applies
                    arguments = {key: value for key, value in arguments.items() if key != left_out}
                return self.add(name, operands, arguments)
        raise Invalid

    def first_operand(self, operator: Operator) -> Array:
        low, high = operator.ranks
        rank = self.draw.between(low, high) if self.draw.odd_shapes else min(max(self.draw.between(1, 3), low), high)
        dtype, shape = DTYPES[operator.kinds[0]][0], self.draw.shape(rank)
        if "type" in self.mutations:
            dtype = self.draw.first_type or self.draw.dtype(operator.kinds)
        if self.draw.odd_shapes and rank and self.draw.chance(0.25):
            shape[self.draw.axis(rank)] = 0
        return self.draw.fresh(shape, dtype)

    def replay(self, seen: SeenCall, depth: int = 2) -> Array:
        """Write a call of a test again, after the calls that it depends on."""
        if seen in self._replayed:
            return self._replayed[seen]
        operands = [self._replay_operand(operand, seen, depth) for operand in seen.operands]
        require(not self.closed)
        main = OPERATORS[seen.operator].main
        first = operands[main] if main < len(operands) else None
        try:
            require(all(operand is not None for operand in operands) and "arguments" not in self.mutations)
            result = self.add(seen.operator, operands, seen.arguments)
        except Invalid:
            try:
                result = self.apply(seen.operator, first)
            except Invalid:
                result = self.apply(seen.operator)
        self._replayed[seen] = result
        return result

    def _replay_operand(self, seen: SeenCall | SeenTensor | None, user: SeenCall, depth: int) -> Array | None:
        if seen is None:
            return None
        if seen in self._replayed:
            return self._replayed[seen]
        with suppress(Invalid):
            if isinstance(seen, SeenCall):
                return self.replay(seen, depth - 1) if depth else None
            data = self.draw.fresh(self._shape(seen.shape), self._dtype(seen.dtype, OPERATORS[user.operator]))
            if seen.constant:
                self.constants.add(self._new_tensor(data))
            self._replayed[seen] = data
            return data
        return None

    def _shape(self, shape: tuple[int, ...]) -> list[int]:
        """Shrink or mutate a shape. Lengths that were equal in the test stay equal."""
        require(len(shape) <= 5 and all(0 <= length <= MAX_ELEMENTS**2 for length in shape))
        if self.draw.odd_shapes and self.draw.chance(0.3):
            shape = shape[1:]
        for length in shape:
            if length not in self._lengths:
                changes = length > 5 or (self.draw.odd_shapes and self.draw.chance())
                self._lengths[length] = self.draw.length() if changes else length
        return [self._lengths[length] for length in shape]

    def _dtype(self, dtype: str, user: Operator) -> str:
        if "type" not in self.mutations:
            return dtype
        return self._dtypes.setdefault(dtype, self.draw.dtype(user.kinds))
