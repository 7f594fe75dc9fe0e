"""Write one program for an operator or a pass: take a subgraph of the tests' graph, and mutate it."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tvmfuzz.builder import Builder
from tvmfuzz.draw import Draw, Invalid, require
from tvmfuzz.graph import Graph, SeenCall
from tvmfuzz.operators import OPERATORS
from tvmfuzz.passes import FUSION, PASSES, REWRITES, with_needs
from tvmfuzz.program import Pass, Program, Tensor
from tvmfuzz.reference import is_defined

Array = np.ndarray

ODD_NAMES = ("x", "x", "main", "", "lv", "gv", "a.b", "a b", "0", "class", "T", "R", "größe", "compute", "n" * 300)
LAYERS = [operator for operator in OPERATORS.values() if "@" in operator.signature or "*" in operator.signature]


class Drafter:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        subjects = {name: calls for name, calls in sorted(graph.subjects.items()) if calls}
        self._met = {name: Counter(call.operator for call in calls) for name, calls in subjects.items()}
        # A pass whose tests hold many operators has many rules to try.
        self.pass_weights = {name: 2 + len(operators) ** 0.5 for name, operators in self._met.items()}

    def draft(
        self, draw: Draw, subject: str, mutations: set[str], *, lower_only: bool
    ) -> tuple[Program, dict[str, Array]]:
        """The program, and the value of each name in it."""
        draw.odd_shapes, draw.odd_values = "shape" in mutations, "values" in mutations
        builder = Builder(self.graph, draw, mutations)
        if subject in PASSES:
            value, passes = self._for_pass(builder, subject)
        else:
            value, passes = self._for_operator(builder, subject, fed=lower_only and draw.chance(0.3)), []
        for mutation, operator in (("cast", "astype"), ("layout", "permute_dims"), ("layer", None)):
            if mutation in mutations:
                with suppress(Invalid):
                    value = builder.apply(operator or self._layer(draw, value), value)
                    if operator and draw.chance():
                        value = builder.apply(self._successor(builder, value), value)
        if "layout" in mutations and any(call.operator.startswith("nn.conv") for call in builder.calls):
            passes.insert(0, self._pass(draw, "ConvertLayout"))
        if lower_only and subject not in PASSES:
            # A pass with nothing to do takes next to no time.
            passes += [self._pass(draw, name) for name in draw.rng.sample(REWRITES, 6)]
        if "passes" in mutations:
            passes += self._walk_passes(draw, builder.calls[-1].operator)
        if draw.chance(0.2 if subject in PASSES else 0.7):
            # Folding compiles a kernel for each call, which a program that is only lowered has no time for.
            passes += [step for step in FUSION if not (lower_only and step.name == "FoldConstant")]
        program = self._finish(builder, with_needs(passes), extra_outputs=0.3 if subject in PASSES else 0.1)
        program = replace(program, lower_only=lower_only)
        return _broken(draw, program) if "invalid" in mutations else program, builder.values

    def _for_operator(self, builder: Builder, operator: str, *, fed: bool) -> Array:
        """`fed`: on the result of another call, which a pass may treat otherwise than an input."""
        draw = builder.draw
        if fed:
            x = builder.first_operand(OPERATORS[operator])
            value = builder.apply(operator, builder.apply(self._layer(draw, x), x))
        elif self.graph.calls.get(operator) and draw.chance(0.25):
            value = builder.replay(draw.rng.choice(self.graph.calls[operator]), depth=1)
        else:
            value = builder.apply(operator)
        # A length that is computed from a variable puts the next call to the test.
        if draw.chance(0.8 if "symbolic" in builder.mutations else 0.3):
            with suppress(Invalid):
                value = builder.apply(self._successor(builder, value), value)
        return value

    def _for_pass(self, builder: Builder, name: str) -> tuple[Array, list[Pass]]:
        """Repeat connected calls of one of the pass's tests, or join its tests' operators in a new way."""
        draw = builder.draw
        seen = draw.rng.choice(self.graph.subjects[name])
        if draw.chance():
            value = self._replay(builder, seen)
            passes = seen.passes[:4] if any(step.name == name for step in seen.passes[:4]) else []
        else:
            value, passes = self._rewire(builder, seen, self._met[name]), []
        if draw.chance(0.3):
            with suppress(Invalid):
                value = builder.apply(self._layer(draw, value), value)
        return value, list(passes) if passes and draw.chance() else [self._pass(draw, name)]

    def _replay(self, builder: Builder, seen: SeenCall) -> Array:
        while seen.users and builder.draw.chance(0.7):
            seen = builder.draw.rng.choice(seen.users)
        value = builder.replay(seen)
        for sibling in self._siblings(seen)[:2]:
            with suppress(Invalid):
                value = builder.replay(sibling, depth=0)
        return value

    def _rewire(self, builder: Builder, seen: SeenCall, operators: Counter[str]) -> Array:
        """Start as a test starts. With only two lengths in use, a result often fits as any operand of a later call."""
        draw = builder.draw
        while makers := [operand for operand in seen.operands if isinstance(operand, SeenCall)]:
            seen = makers[0]
        draw.lengths, draw.reuse = draw.shape(2), 0.7
        value = builder.apply(seen.operator)
        for _ in range(draw.between(1, 3)):
            with suppress(Invalid):
                x = value if draw.chance(0.6) else draw.rng.choice(draw.available)
                name = draw.rng.choices(list(operators), [count**0.5 for count in operators.values()])[0]
                value = builder.apply(name if draw.chance(0.8) else self._layer(draw, x), x)
        return value

    def _siblings(self, seen: SeenCall) -> list[SeenCall]:
        """Calls of the same operator on the same operand: what passes that merge branches look for."""
        shared = seen.operands[0] if seen.operands else None
        calls = self.graph.calls[seen.operator] if shared else []
        return [call for call in calls if call is not seen and call.operands[:1] == [shared]]

    def _successor(self, builder: Builder, value: Array) -> str:
        """An operator that the last one feeds in some test."""
        fed: Mapping[str, int] = self.graph.feeds.get(builder.calls[-1].operator, {})
        fitting = [name for name in fed if name in OPERATORS and OPERATORS[name].accepts(value)]
        if not fitting:
            return self._layer(builder.draw, value)
        return builder.draw.rng.choices(fitting, [fed[name] ** 0.5 for name in fitting])[0]

    def _layer(self, draw: Draw, value: Array) -> str:
        fitting = [operator.name for operator in LAYERS if operator.accepts(value)]
        require(fitting)
        return draw.rng.choice(fitting)

    def _walk_passes(self, draw: Draw, name: str) -> list[Pass]:
        passes = []
        for _ in range(draw.between(1, 4)):
            fed = [follower for follower in self.graph.feeds.get(name, ()) if follower in PASSES]
            name = draw.rng.choice(fed if fed and draw.chance() else list(PASSES))
            passes.append(self._pass(draw, name))
        return passes

    def _pass(self, draw: Draw, name: str) -> Pass:
        return Pass(name, draw.pick(*PASSES[name], *self.graph.pass_arguments.get(name, ())))

    def _finish(self, builder: Builder, passes: tuple[Pass, ...], extra_outputs: float) -> Program:
        draw, mutations = builder.draw, builder.mutations
        used = {operand for call in builder.calls for operand in call.operands}
        constant_share = draw.pick(0.5, 1.0) if "constants" in mutations else 0.0
        program = Program(
            tensors=tuple(
                Tensor(name, data, name in builder.constants or draw.chance(constant_share))
                for name, data in builder.tensors.items()
            ),
            calls=tuple(builder.calls),
            outputs=tuple(call.name for call in builder.calls if call.name not in used or draw.chance(extra_outputs)),
            passes=passes,
            mutations=tuple(sorted(mutations)),
        ).pruned()
        if "names" in mutations:
            names = [value.name for value in program.tensors] + [call.name for call in program.calls]
            program = replace(program, hints={name: draw.pick(*ODD_NAMES) for name in names})
        lengths = [n for tensor in program.tensors if not tensor.constant for n in tensor.data.shape if n > 1]
        if "symbolic" in mutations and lengths:
            program = replace(program, symbolic=draw.rng.choice(lengths))
        return program


def _broken(draw: Draw, program: Program) -> Program:
    """Put a number that is out of range into the last call's arguments."""
    call = program.calls[-1]
    numeric = [name for name, value in call.arguments.items() if name != "item" and _is_numeric(value)]
    require(numeric)
    name, wrong = draw.rng.choice(numeric), draw.pick(0, 0, -1, -9, 9)
    value = call.arguments[name]
    call = replace(call, arguments={**call.arguments, name: [wrong, *value[1:]] if isinstance(value, list) else wrong})
    program = replace(program, calls=(*program.calls[:-1], call))
    require(not is_defined(program))
    return replace(program, valid=False)


def _is_numeric(value: Any) -> bool:
    return type(value[0] if isinstance(value, list) and value else value) is int
