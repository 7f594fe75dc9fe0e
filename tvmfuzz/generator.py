"""Draw a subgraph of the tests' graph, mutate it, and make a program of it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np

from tvmfuzz.builder import Builder
from tvmfuzz.draw import Draw, Invalid, require
from tvmfuzz.graph import Graph, SeenCall
from tvmfuzz.mutations import mutation_weights
from tvmfuzz.operators import OPERATORS
from tvmfuzz.passes import FUSION, PASSES, with_needs
from tvmfuzz.program import Pass, Program, Tensor
from tvmfuzz.reference import is_defined

ODD_NAMES = ("x", "x", "main", "", "lv", "gv", "a.b", "a b", "0", "class", "T", "R", "größe", "compute", "n" * 300)
# TVM ought to refuse these programs at once, so they teach little each: only this share of the draws is used.
INVALID_SHARE = 0.2


class Generator:
    def __init__(self, graph: Graph, seed: int, shares: Mapping[str, float] | None = None) -> None:
        self.graph = graph
        self.seed = seed
        self.weights = mutation_weights(shares or {})
        self._passes_with_subjects = sorted(name for name, calls in graph.subjects.items() if calls)

    def program(self, index: int) -> Program:
        """The same tests, seed, weights and index always give the same program."""
        rng = Random(f"{self.seed}/{index}")
        while True:
            with suppress(Invalid):
                return self._attempt(Draw(rng))

    def _attempt(self, draw: Draw) -> Program:
        mutations = set(draw.rng.choices(list(self.weights), list(self.weights.values()), k=draw.between(1, 4)))
        if not draw.chance(INVALID_SHARE):
            mutations.discard("invalid")
        draw.odd_shapes, draw.odd_values = "shape" in mutations, "values" in mutations
        builder = Builder(self.graph, draw, mutations)
        value, passes = self._subgraph(builder)
        for mutation, operator in (("cast", "astype"), ("layout", "permute_dims"), ("layer", None)):
            if mutation in mutations:
                with suppress(Invalid):
                    value = builder.apply(operator or self._layer(draw, value), value)
                    if operator and draw.chance():
                        value = builder.apply(self._successor(builder, value), value)
        if "layout" in mutations and any(call.operator.startswith("nn.conv") for call in builder.calls):
            passes.insert(0, self._pass(draw, "ConvertLayout"))
        if "passes" in mutations:
            passes += self._walk_passes(draw, builder.calls[-1].operator)
        if draw.chance(0.6):
            passes += FUSION
        return self._finish(builder, with_needs(passes))

    def _subgraph(self, builder: Builder) -> tuple[np.ndarray, list[Pass]]:
        """Start at an operator or at a pass, and take calls of one test that are connected to it."""
        draw = builder.draw
        seen: SeenCall | None = None
        passes: list[Pass] = []
        if self._passes_with_subjects and draw.chance(0.15):
            seen = draw.rng.choice(self.graph.subjects[draw.rng.choice(self._passes_with_subjects)])
            while seen.users and draw.chance(0.7):
                seen = draw.rng.choice(seen.users)
            value, passes = builder.replay(seen), list(seen.passes[:4])
            for sibling in self._siblings(seen)[:2]:
                with suppress(Invalid):
                    value = builder.replay(sibling, depth=0)
        else:
            operator = draw.rng.choice(list(OPERATORS))
            if self.graph.calls.get(operator) and draw.chance():
                value = builder.replay(draw.rng.choice(self.graph.calls[operator]), depth=1)
            else:
                value = builder.apply(operator)
        if draw.chance(0.35):
            with suppress(Invalid):
                value = builder.apply(self._successor(builder, value), value)
        return value, passes

    def _siblings(self, seen: SeenCall) -> list[SeenCall]:
        """Calls of the same operator on the same operand: what passes that merge branches look for."""
        shared = seen.operands[0] if seen.operands else None
        calls = self.graph.calls[seen.operator] if shared else []
        return [call for call in calls if call is not seen and call.operands[:1] == [shared]]

    def _successor(self, builder: Builder, value: np.ndarray) -> str:
        """An operator that the last one feeds in some test."""
        fed: Mapping[str, int] = self.graph.feeds.get(builder.calls[-1].operator, {})
        fitting = [name for name in fed if name in OPERATORS and OPERATORS[name].accepts(value)]
        if not fitting:
            return self._layer(builder.draw, value)
        return builder.draw.rng.choices(fitting, [fed[name] ** 0.5 for name in fitting])[0]

    def _layer(self, draw: Draw, value: np.ndarray) -> str:
        fitting = [
            name for name, operator in OPERATORS.items() if operator.accepts(value) and "@" in operator.signature
        ]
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

    def _finish(self, builder: Builder, passes: tuple[Pass, ...]) -> Program:
        draw, mutations = builder.draw, builder.mutations
        used = {operand for call in builder.calls for operand in call.operands}
        program = Program(
            tensors=tuple(
                Tensor(name, data, name in builder.constants or ("constants" in mutations and draw.chance(0.7)))
                for name, data in builder.tensors.items()
            ),
            calls=tuple(builder.calls),
            outputs=tuple(call.name for call in builder.calls if call.name not in used or draw.chance(0.1)),
            passes=passes,
            mutations=tuple(sorted(mutations)),
        ).pruned()
        if "names" in mutations:
            names = [value.name for value in program.tensors] + [call.name for call in program.calls]
            program = replace(program, hints={name: draw.pick(*ODD_NAMES) for name in names})
        lengths = [n for tensor in program.tensors if not tensor.constant for n in tensor.data.shape if n > 1]
        if "symbolic" in mutations and lengths:
            program = replace(program, symbolic=draw.rng.choice(lengths))
        return _broken(draw, program) if "invalid" in mutations else program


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
