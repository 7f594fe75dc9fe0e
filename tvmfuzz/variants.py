"""Write one call of an operator, and variants of its inputs that hold each boundary value."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from random import Random
from typing import Any

import numpy as np

from tvmfuzz.boundaries import boundaries, defined_boundaries
from tvmfuzz.builder import Builder
from tvmfuzz.draw import Draw, Invalid, boundary_values, require
from tvmfuzz.graph import Graph
from tvmfuzz.operators import OPERATORS
from tvmfuzz.program import Program, Tensor
from tvmfuzz.reference import Expected, expectations

Array = np.ndarray
Inputs = dict[str, Array]

ELEMENTS = range(3, 65)  # enough to mix values, and few enough to be quick
DRAFTS = 8  # of a call, in search of one that is defined for every value
MOST_DRAFTS = 100  # while a whole kind of boundary value is missing


@dataclass(frozen=True)
class Variant:
    program: Program  # differs from the plain call only in its inputs' elements
    expected: list[Expected]
    boundary: str  # the kind of boundary value that it was written for; "" for one such as 1 or 0.5


def call_with_variants(name: str, dtype: str, rng: Random) -> tuple[Program, list[Variant]]:
    """Of several calls, the one that has a defined result for most boundary values.

    The arguments can decide that: a cast of infinity to a float is defined, and one to an integer is not.
    """
    operator = OPERATORS[name]
    wanted = {value: _kind(value, dtype) for value in boundary_values(dtype) if operator.takes(np.array(value, dtype))}
    kinds = set(defined_boundaries(operator, dtype))
    drafts = _calls(name, dtype, rng)
    best = next(drafts)
    if not best.tensors:
        return best, []
    found = _by_value(best, wanted, rng)

    def score(values: Iterable[Any]) -> tuple[int, int]:
        reached = [wanted[value] for value in values]
        return len(kinds.intersection(reached)), len(reached)

    for tries, program in enumerate(islice(drafts, MOST_DRAFTS)):
        missing = {value: kind for value, kind in wanted.items() if value not in found}
        if not missing or (tries >= DRAFTS and score(found)[0] == len(kinds)):
            break
        if gained := _by_value(program, missing, rng):
            others = _by_value(program, {value: wanted[value] for value in found}, rng) | gained
            if score(others) > score(found):
                best, found = program, others
    variants = [variant for value in wanted for variant in found.get(value, ())]
    return best, variants + _pairs(best, {value: wanted[value] for value in found}, rng)


def _kind(value: Any, dtype: str) -> str:
    return "".join(boundaries(np.array(value, dtype)))


def _calls(name: str, dtype: str, rng: Random) -> Iterator[Program]:
    """Calls on ordinary values, with a result that is not empty."""
    while True:
        draw = Draw(rng)
        draw.first_type, draw.reuse = dtype, 0
        builder = Builder(Graph(), draw, {"type"})
        with suppress(Invalid):
            x = builder.first_operand(OPERATORS[name])
            require(x.size in ELEMENTS and builder.apply(name, x).size)
            tensors = tuple(Tensor(*named) for named in builder.tensors.items())
            yield Program(tensors, tuple(builder.calls), (builder.calls[0].name,), mutations=("sweep",))


def _data_inputs(program: Program) -> Inputs:
    call, data = program.calls[0], {tensor.name: tensor.data for tensor in program.tensors}
    return {name: data[name] for name in OPERATORS[call.operator].data_operands(call.operands)}


def _first_defined(program: Program, choices: Iterable[Inputs], kind: str) -> list[Variant]:
    for inputs in choices:
        tensors = tuple(Tensor(tensor.name, inputs.get(tensor.name, tensor.data)) for tensor in program.tensors)
        with suppress(Invalid):
            changed = replace(program, tensors=tensors)
            expected = expectations(changed)
            require(expected[0].known)
            return [Variant(changed, expected, kind)]
    return []


def _by_value(program: Program, values: dict[Any, str], rng: Random) -> dict[Any, list[Variant]]:
    """Each operand in turn holds only the value, and then holds it among others. Last, all hold only the value."""
    drawn, found = _data_inputs(program), {}
    # Where the drawn elements would make it overflow, an extreme value may still be defined among ones or zeros.
    surroundings = [drawn, *({name: np.full_like(x, usual) for name, x in drawn.items()} for usual in (1, 0))]
    for value, kind in values.items():
        filled = {name: np.full_like(x, value) for name, x in drawn.items()}
        variants = []
        for name, x in drawn.items():
            variants += _first_defined(program, ({**inputs, name: filled[name]} for inputs in surroundings), kind)
            if x.size > 1:
                variants += _first_defined(program, _mixtures(surroundings, name, value, rng), kind)
        if len(drawn) > 1:
            variants += _first_defined(program, [filled], kind)
        if variants:
            found[value] = variants
    return found


def _mixtures(surroundings: list[Inputs], name: str, value: Any, rng: Random) -> Iterator[Inputs]:
    """The value in half of an operand's elements, or else in one."""
    size = surroundings[0][name].size
    places = rng.sample(range(size), size // 2)
    for inputs, count in [(surroundings[0], len(places)), *((inputs, 1) for inputs in surroundings)]:
        mixed = inputs[name].copy()
        mixed.flat[places[:count]] = value
        yield {**inputs, name: mixed}


def _pairs(program: Program, values: dict[Any, str], rng: Random) -> list[Variant]:
    """Each value in the first operand, against a mixture of boundary values in the others."""
    (first, x), *others = _data_inputs(program).items()
    variants = []
    for value, kind in values.items() if others else ():
        inputs = {name: np.array(rng.choices(list(values), k=y.size), y.dtype).reshape(y.shape) for name, y in others}
        variants += _first_defined(program, [{first: np.full_like(x, value), **inputs}], kind)
    return variants
