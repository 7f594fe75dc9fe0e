"""Choose each next program: of several drafts, the one that tries most that is new."""

from collections.abc import Mapping
from contextlib import suppress
from random import Random
from statistics import fmean

import numpy as np

from tvmfuzz.coverage import TURNS, Cell, Tried, cells
from tvmfuzz.drafts import Drafter
from tvmfuzz.draw import Draw, Invalid
from tvmfuzz.graph import Graph
from tvmfuzz.mutations import mutation_weights
from tvmfuzz.operators import OPERATORS
from tvmfuzz.passes import REWRITES
from tvmfuzz.program import Program

# The order of programs, repeated. O and P are written for an operator and for a pass, and are run. Small letters are
# only lowered, which shows most errors in a tenth of the time. Its length has no factor in common with TURNS.
ROTA = "OopoOopooOpooPopoOopoOopoOpoopo"
DRAFTS = {"O": 12, "P": 6, "o": 4, "p": 2}
# A draft's novelty is divided by its number of calls to this power.
COST_OF_CALLS = {"O": 1.0, "P": 1.0, "o": 0.5, "p": 0.75}
# TVM ought to refuse these programs at once, so they teach little each: only this share of the draws is used.
INVALID_SHARE = 0.2
MOST_MUTATIONS = 4
SUBJECT_BONUS = 3  # what is new to the operator that a program is written for counts this much more


class Generator:
    def __init__(self, graph: Graph, seed: int, shares: Mapping[str, float] | None = None) -> None:
        self.seed = seed
        self.weights = mutation_weights(shares or {})
        self._drafter = Drafter(graph)
        self._restart()

    def _restart(self) -> None:
        self._next = 0
        self._tried = {kind: Tried() for kind in DRAFTS}
        # For each operator, how much was new in its latest programs. None: it has had none.
        self._promise: dict[str, dict[str, float | None]] = {kind: dict.fromkeys(OPERATORS) for kind in "Oo"}

    def program(self, index: int) -> Program:
        """The same tests, seed, weights and index always give the same program. Quickest when asked in order."""
        if index < self._next:
            self._restart()
        while True:
            program = self._choose(self._next)
            self._next += 1
            if self._next > index:
                return program

    def _choose(self, index: int) -> Program:
        rng, kind = Random(f"{self.seed}/{index}"), ROTA[index % len(ROTA)]
        for_pass = kind in "Pp" and bool(self._drafter.pass_weights)
        kind = kind if for_pass else "O" if kind.isupper() else "o"
        subject = self._pass(rng, kind) if for_pass else self._operator(rng, kind)
        best: tuple[float, Program, list[Cell]] | None = None
        for _ in range(DRAFTS[kind]):
            program, values = self._draft(rng, subject, kind, best[1].mutations if best else ())
            if not program.valid:
                return program
            tried = cells(program, values, index % TURNS, subject if for_pass else "")
            # Each call costs time, and a study's weights must count in the choice as they do in the draw.
            weight = fmean([self.weights[name] * len(self.weights) for name in program.mutations] or [1])
            novelty = self._tried[kind].novelty(tried)
            if not for_pass:
                novelty += SUBJECT_BONUS * self._tried[kind].novelty([cell for cell in tried if cell[1] == subject])
            score = novelty * weight / len(program.calls) ** COST_OF_CALLS[kind]
            if best is None or score > best[0]:
                best = score, program, tried
        assert best
        _, program, tried = best
        if not for_pass:
            novelty = self._tried[kind].novelty([cell for cell in tried if cell[1] == subject])
            self._promise[kind][subject] = fmean([novelty, self._promise[kind][subject] or novelty])
        self._tried[kind].add(tried)
        return program

    def _operator(self, rng: Random, kind: str) -> str:
        promise = self._promise[kind]
        if untried := [name for name, novelty in promise.items() if novelty is None]:
            return rng.choice(untried)
        # Any operator may compute wrongly, but errors in lowering lie mostly where there is much to try.
        power = 1 if kind == "O" else 2
        return rng.choices(list(promise), [(1 + (novelty or 0)) ** power for novelty in promise.values()])[0]

    def _pass(self, rng: Random, kind: str) -> str:
        # Lowering is cheap enough to follow the size of a pass's tests. Fusion is run in operators' programs already.
        weights = self._drafter.pass_weights
        rewrites = [name for name in weights if name in REWRITES]
        return (
            rng.choice(rewrites) if kind == "P" and rewrites else rng.choices(list(weights), list(weights.values()))[0]
        )

    def _mutations(self, rng: Random, kind: str, promising: tuple[str, ...]) -> set[str]:
        """One to four by weight. Half of the time, one more than the best draft so far has."""
        kept = set(promising) if 0 < len(promising) < MOST_MUTATIONS and rng.random() < 0.5 else set()
        count = 1 if kept else rng.randint(1, MOST_MUTATIONS)
        mutations = kept.union(rng.choices(list(self.weights), list(self.weights.values()), k=count))
        # One draft that is broken on purpose ends the choice, so each gets its part of the share.
        return mutations if rng.random() < INVALID_SHARE / DRAFTS[kind] else mutations - {"invalid"}

    def _draft(
        self, rng: Random, subject: str, kind: str, promising: tuple[str, ...]
    ) -> tuple[Program, dict[str, np.ndarray]]:
        while True:
            draw, mutations = Draw(rng), self._mutations(rng, kind, promising)
            if kind in "Oo" and "type" in mutations:
                draw.first_type = self._tried[kind].rarest_type(subject, rng)
            with suppress(Invalid):
                return self._drafter.draft(draw, subject, mutations, lower_only=kind.islower())
