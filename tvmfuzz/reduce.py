"""Shrink a failing program while it still fails in the same way."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from tvmfuzz.boundaries import BOUNDARIES, boundary_places
from tvmfuzz.draw import DTYPES, Invalid
from tvmfuzz.operators import OPERATORS
from tvmfuzz.passes import PASSES
from tvmfuzz.program import Call, Pass, Program, Tensor
from tvmfuzz.reference import evaluate, is_defined
from tvmfuzz.script import definitions

Step = Callable[[Program], Iterator[Program]]


def reduce(program: Program, still_fails: Callable[[Program], bool]) -> Program:
    """Apply each step until it no longer helps. The caller bounds the work, by answering False from then on."""
    tried = {definitions(program)}
    for step in STEPS:
        progress = True
        while progress:
            progress = False
            for candidate in step(program):
                if _is_as_valid(candidate) and (text := definitions(candidate)) not in tried:
                    tried.add(text)
                    if still_fails(candidate):
                        program, progress = candidate, True
                        break
    return program


def _is_as_valid(program: Program) -> bool:
    try:
        known_values(program)
    except Invalid:
        return False
    return program.valid or not is_defined(program)


def known_values(program: Program) -> dict[str, np.ndarray]:
    """In a program that is broken on purpose, only the last call has no value."""
    return evaluate(program if program.valid else replace(program, calls=program.calls[:-1]))


def _cut(program: Program, calls: list[Call]) -> Program:
    """Replace calls by inputs that hold their results."""
    values = known_values(program)
    tensors = (*program.tensors, *(Tensor(call.name, values[call.name]) for call in calls if call.name in values))
    kept = tuple(call for call in program.calls if call not in calls)
    outputs = tuple(call.name for call in kept if call.name in program.outputs) or (kept[-1].name,)
    return replace(program, tensors=tensors, calls=kept, outputs=outputs).pruned()


def without(program: Program, calls: list[Call]) -> Program:
    """The other calls, each on the values that it ought to get. What fed the calls left out becomes an output."""
    fed = {name for call in calls for name in call.operands}
    outputs = tuple(call.name for call in program.calls if call.name in fed or call.name in program.outputs)
    return _cut(replace(program, outputs=outputs), calls)


def _plain(program: Program) -> Program:
    tensors = tuple(replace(tensor, constant=False) for tensor in program.tensors)
    return replace(program, tensors=tensors, passes=(), hints={}, symbolic=None)


def single_calls(program: Program) -> Iterator[Program]:
    """Each call alone, on the values that it ought to get, with no passes."""
    for call in program.calls if program.valid else program.calls[-1:]:
        yield _plain(_cut(program, [other for other in program.calls if other is not call]))


def fewer_passes(program: Program) -> Iterator[Program]:
    yield replace(program, passes=())
    if len(program.passes) > 2:
        yield replace(program, passes=program.passes[: len(program.passes) // 2])
    for place in reversed(range(len(program.passes))):
        yield replace(program, passes=program.passes[:place] + program.passes[place + 1 :])
    yield replace(program, passes=tuple(Pass(step.name, PASSES[step.name][0]) for step in program.passes))


def fewer_calls(program: Program) -> Iterator[Program]:
    if program.valid:
        for call in program.calls:
            yield replace(program, outputs=(call.name,)).pruned()
        for name in program.outputs if len(program.outputs) > 2 else ():
            yield replace(program, outputs=tuple(other for other in program.outputs if other != name)).pruned()
    for call in program.calls[:-1]:
        yield _cut(program, [call])
    if program.valid and len(program.outputs) > 1:
        yield from (without(program, [call]) for call in program.calls if call.name in program.outputs)


def plainer_operators(program: Program) -> Iterator[Program]:
    """Where a pass fails on calls together, one that only passes a value on may as well be a reshape or a sum."""
    values = known_values(program)
    for call in program.calls if program.valid and program.passes and len(program.calls) > 1 else ():
        if call.operator in ("reshape", "add") or not call.operands:
            continue
        shape = values[call.name].shape
        plain = [Call(call.name, "add", (call.operands * 2)[:2], {})]
        if not program.symbolic:
            plain.append(Call(call.name, "reshape", call.operands[:1], {"shape": list(shape)}))
        for other in plain:
            simpler = replace(program, calls=tuple(other if each is call else each for each in program.calls)).pruned()
            if is_defined(simpler) and evaluate(simpler)[call.name].shape == shape:
                yield simpler


def fewer_oddities(program: Program) -> Iterator[Program]:
    yield replace(program, hints={})
    yield replace(program, symbolic=None)
    yield replace(program, tensors=tuple(replace(tensor, constant=False) for tensor in program.tensors))


def fewer_arguments(program: Program) -> Iterator[Program]:
    for call in program.calls if program.valid else ():
        for name in call.arguments:
            simpler = replace(call, arguments={key: value for key, value in call.arguments.items() if key != name})
            yield replace(program, calls=tuple(simpler if other is call else other for other in program.calls))


def _with_data(program: Program, change: Callable[[np.ndarray], np.ndarray]) -> Program:
    with np.errstate(all="ignore"):
        return replace(program, tensors=tuple(replace(t, data=np.asarray(change(t.data))) for t in program.tensors))


def usual_type(operator: str) -> str:
    return DTYPES[OPERATORS[operator].kinds[0]][0]


def usual_types(program: Program) -> Iterator[Program]:
    for odd in dict.fromkeys(tensor.data.dtype for tensor in program.tensors):
        for usual in dict.fromkeys([usual_type(program.calls[0].operator), DTYPES[odd.kind][0]]):
            if odd != usual_type(program.calls[0].operator):
                yield _with_data(program, lambda x, odd=odd, usual=usual: x.astype(usual) if x.dtype == odd else x)  # type: ignore[misc]


def is_extreme(x: np.ndarray) -> np.ndarray:
    return ~(np.abs(x.astype("float64")) <= 16)


def usual_values(program: Program) -> Iterator[Program]:
    yield _with_data(program, lambda x: np.where(is_extreme(x), np.ones_like(x), x))


def fewer_boundaries(program: Program) -> Iterator[Program]:
    """Replace one kind of boundary value at a time, so that only those are left which the fault needs."""
    for kind in BOUNDARIES if program.is_one_plain_call else ():
        data = OPERATORS[program.calls[0].operator].data_operands(program.calls[0].operands)
        tensors = list(program.tensors)
        for place, tensor in enumerate(tensors):
            if tensor.name in data and kind in (places := boundary_places(tensor.data)):
                tensors[place] = replace(tensor, data=np.where(places[kind], np.ones_like(tensor.data), tensor.data))
        yield replace(program, tensors=tuple(tensors))


def _resized(x: np.ndarray, old: int, new: int, side: int) -> np.ndarray:
    if not old:
        return np.ones([length or new for length in x.shape], x.dtype) if not x.size else x
    kept = slice(new) if side == 0 else slice(-new, None)
    return x[tuple(kept if length == old else slice(None) for length in x.shape)]


def smaller_tensors(program: Program) -> Iterator[Program]:
    """Change every axis of one length together, which keeps most operands fitting each other."""
    for old in sorted({length for tensor in program.tensors for length in tensor.data.shape}, reverse=True):
        for new, side in ((1, 0), (2, 0), (-(-old // 2), 1)) if old else ((2, 0),):
            # NumPy broadcasts and squeezes a length of 1, which TVM cannot do where that length is a variable.
            if (new < old or not old) and not (new == 1 and old == program.symbolic):
                smaller = _with_data(program, lambda x, change=(old, new, side): _resized(x, *change))  # type: ignore[misc]
                yield replace(smaller, symbolic=new if program.symbolic == old else program.symbolic)


STEPS: tuple[Step, ...] = (
    fewer_passes,
    fewer_calls,
    fewer_oddities,
    plainer_operators,
    fewer_calls,
    fewer_arguments,
    usual_values,
    usual_types,
    smaller_tensors,
    fewer_boundaries,
)
