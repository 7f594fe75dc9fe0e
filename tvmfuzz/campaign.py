"""Run programs on several threads, each with its own workers, and keep what they find."""

import itertools
import json
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from tvmfuzz.causes import family, traits
from tvmfuzz.coverage import Covered
from tvmfuzz.findings import FORMAT, Finding, write_files, write_lines, write_whole
from tvmfuzz.generator import Generator
from tvmfuzz.known import Case, Known
from tvmfuzz.oracles import Verdict, judge, judge_variants
from tvmfuzz.program import Program
from tvmfuzz.reduce import without
from tvmfuzz.reference import evaluate
from tvmfuzz.schedule import Schedule
from tvmfuzz.sweep import Sweep
from tvmfuzz.triage import confirm_and_reduce, investigate, isolate
from tvmfuzz.variants import Variant
from tvmfuzz.worker import Worker

COUNTS = (
    *("valid", "broken_on_purpose", "lowered_only", "skipped", "calls", "lowered_calls", "unconfirmed"),
    *("sweep_programs", "sweep_inputs"),
)

Verdicts = tuple[Verdict, list[tuple[Variant, Verdict]]]  # on a case's program, and on its variants


def _judge(case: Case, team: Sequence[Worker]) -> Verdicts:
    worker, older = team[case.place], team[: case.place]
    if case.variants is None:
        return judge(case.program, worker, older), []
    return judge_variants(case.program, case.variants, worker, older)


class Campaign:
    def __init__(self, generator: Generator, out: Path, announce: Callable[[Finding], None] = lambda _: None) -> None:
        self.generator = generator
        self.out = out
        self.announce = announce
        self._known = Known()
        self.findings = self._known.findings
        self._covered = Covered()
        self.verdicts: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._operators: Counter[str] = Counter()
        self._passes: Counter[str] = Counter()
        self._mutations: Counter[str] = Counter()
        self._unsupported: dict[str, dict[str, Any]] = {}
        self._versions: list[str] = []
        self._triage_seconds = 0.0
        self._lock = threading.RLock()
        self._started = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def tested(self) -> int:
        with self._lock:
            return self.verdicts.total()

    def run(
        self,
        teams: Sequence[Sequence[Worker]],
        *,
        seconds: float = math.inf,
        programs: float = math.inf,
        sweep: Sweep | None = None,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """Each team has one started worker for each version, oldest first. However this ends, the files are saved."""
        self._started, self._versions = time.monotonic(), [worker.version for worker in teams[0]]
        schedule: Schedule[Case, Verdicts] = Schedule(self._cases(len(teams[0]), programs, sweep))

        def work(team: Sequence[Worker]) -> None:
            def record(case: Case, verdicts: Verdicts) -> None:
                self._record(case, verdicts, team)
                if sweep and case.variants and not verdicts[1]:
                    sweep.try_again(case)
                if self.elapsed >= seconds:
                    schedule.stop()

            schedule.work(lambda case: _judge(case, team), record)

        self.save()
        pool = ThreadPoolExecutor(len(teams))
        try:
            running = {pool.submit(work, team) for team in teams}
            while running:
                done, running = wait(running, timeout=0.5, return_when=FIRST_EXCEPTION)
                for future in done:
                    future.result()
                tick()
        except BaseException:
            schedule.stop()
            for worker in itertools.chain(*teams):
                worker.interrupt()
            raise
        finally:
            pool.shutdown()
            self.save()

    def _cases(self, versions: int, limit: float, sweep: Sweep | None) -> Iterator[Case]:
        indices, drawn = itertools.count(), 0
        while drawn < limit:
            if sweep and (case := sweep.next_case()):
                drawn += 1
                yield case
                continue
            case = Case.of(self.generator.program(index := next(indices)), index, versions)
            if self._known.is_worth_testing(case):
                drawn += 1
                yield case
            else:
                self._counts["skipped"] += 1

    def test(self, program: Program, team: Sequence[Worker], index: int) -> None:
        case = Case.of(program, index, len(team))
        self._record(case, _judge(case, team), team)

    def _record(self, case: Case, verdicts: Verdicts, team: Sequence[Worker]) -> None:
        verdict, judged = verdicts
        self._count(case.program, verdict)
        if case.variants is not None:
            self._count_sweep(case.program, verdict, judged)
        self._known.note(case, verdict, self._finding(case, case.program, verdict, team) if verdict.is_fault else None)
        # One fault fails many variants, so only the first for each kind of boundary value and symptom is triaged.
        faults: dict[tuple[str, str, str], tuple[Program, Verdict]] = {}
        for variant, said in judged:
            if said.is_fault:
                faults.setdefault((variant.boundary, said.kind, said.symptom), (variant.program, said))
        for program, said in faults.values():
            self._finding(case, program, said, team)

    def _finding(self, case: Case, program: Program, verdict: Verdict, team: Sequence[Worker]) -> Finding | None:
        began = self.elapsed
        origin = {"seed": self.generator.seed, "program": case.index, "mutations": program.mutations}
        met = self._triage(program, verdict, team, case.place, {**origin, "seconds": round(began, 1)})
        self._triage_seconds += self.elapsed - began
        return met

    def _triage(
        self, program: Program, verdict: Verdict, team: Sequence[Worker], place: int, origin: dict[str, Any]
    ) -> Finding | None:
        """Count the failure under a known finding whose cause it has, or else make a finding of it."""
        version = team[place].version
        if not (match := self._known.holding(verdict, traits(program), version)):
            program, verdict = isolate(program, verdict, team, place)
            match = self._known.holding(verdict, traits(program), version)
        if match:
            finding, cause = match
            others = [call for call in program.calls if family(call.operator) not in cause.traits]
            if others and program.valid and not verdict.names_its_cause:
                # Such a symptom may as well come from another call, so test what is left without the known cause.
                rest = without(program, [call for call in program.calls if call not in others])
                if (again := judge(rest, team[place], team[:place])).is_fault:
                    return self._triage(rest, again, team, place, origin)
            finding.hits += 1
            return finding
        reduction = confirm_and_reduce(program, verdict, team, place)
        if reduction and (like := self._known.absorb(reduction.verdict, reduction.cause, version)):
            return like
        if reduction and len(reduction.program.calls) > 1:
            # Run in full, one call may give a wrong result by itself, which the next one only trips over.
            single, alone = isolate(reduction.program, Verdict("passed"), team, place)
            if alone.is_fault:
                return self._triage(single, alone, team, place, origin)
        new = investigate(reduction, team, place, origin) if reduction else None
        with self._lock:
            if new is None:
                self._counts["unconfirmed"] += 1
                return None
            self._known.add(new)
            write_files(self.out, new)
            self.save()
            self.announce(new)
        return new

    def _count(self, program: Program, verdict: Verdict) -> None:
        with self._lock:
            self.verdicts[verdict.kind] += 1
            self._counts["calls"] += len(program.calls)
            self._counts["broken_on_purpose"] += not program.valid
            self._counts["valid"] += program.valid and not (verdict.kind != "passed" and verdict.stage == "build")
            self._counts["lowered_only"] += program.lower_only
            self._counts["lowered_calls"] += len(program.calls) if program.lower_only else 0
            if program.valid:
                self._covered.add(program, evaluate(program), compared=verdict.has_result and not program.lower_only)
            self._operators.update(program.operators)
            self._passes.update({step.name for step in program.passes})
            self._mutations.update(program.mutations)
            if verdict.kind == "unsupported":
                entry = self._unsupported.setdefault(verdict.symptom, {"message": verdict.message, "hits": 0})
                entry["hits"] += 1
                if len(program.operators) < len(entry.setdefault("operators", program.operators)):
                    entry["operators"] = program.operators

    def _count_sweep(self, program: Program, verdict: Verdict, judged: list[tuple[Variant, Verdict]]) -> None:
        with self._lock:
            self._counts["sweep_programs"] += 1
            self._counts["sweep_inputs"] += len(judged)
            if not judged and not verdict.has_result:
                self._covered.add_refused(program)
            # One variant that was compared stands for the others with its kind of boundary value.
            for variant in {variant.boundary: variant for variant, said in judged if said.has_result}.values():
                values = {tensor.name: tensor.data for tensor in variant.program.tensors}
                self._covered.add(program, values | {program.outputs[0]: variant.expected[0].data}, compared=True)

    def summary(self) -> dict[str, Any]:
        with self._lock:
            return {
                "format": FORMAT,
                "seed": self.generator.seed,
                "versions": self._versions,
                "seconds": round(self.elapsed, 1),
                "triage_seconds": round(self._triage_seconds, 1),
                "programs": self.tested,
                **{name: self._counts[name] for name in COUNTS},
                "findings": len(self.findings),
                "coverage": self._covered.summary(),
                "verdicts": dict(self.verdicts.most_common()),
                "operators": dict(sorted(self._operators.items())),
                "passes": dict(sorted(self._passes.items())),
                "mutations": dict(sorted(self._mutations.items())),
                "weights": {name: round(weight, 4) for name, weight in self.generator.weights.items()},
            }

    def save(self) -> None:
        with self._lock:
            write_lines(self.out / "findings.jsonl", [finding.record() for finding in self.findings])
            write_lines(self.out / "unsupported.jsonl", list(self._unsupported.values()))
            write_whole(self.out / "summary.json", json.dumps(self.summary(), indent=2) + "\n")
