"""Run programs on several threads, each with its own workers, and keep what they find."""

import itertools
import json
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from tvmfuzz.findings import FORMAT, Finding, write_files, write_lines, write_whole
from tvmfuzz.generator import Generator
from tvmfuzz.oracles import Verdict, judge
from tvmfuzz.program import Program
from tvmfuzz.reduce import traits
from tvmfuzz.triage import investigate, isolate
from tvmfuzz.worker import Worker


class Campaign:
    def __init__(self, generator: Generator, out: Path, announce: Callable[[Finding], None] = lambda _: None) -> None:
        self.generator = generator
        self.out = out
        self.announce = announce
        self.findings: list[Finding] = []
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
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """Each team has one started worker for each version, oldest first. However this ends, the files are saved."""
        self._started, self._versions = time.monotonic(), [worker.version for worker in teams[0]]
        indices = itertools.count()

        def work(team: Sequence[Worker]) -> None:
            while self.elapsed < seconds and (index := next(indices)) < programs:
                self.test(self.generator.program(index), team, index)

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
            for worker in itertools.chain(*teams):
                worker.interrupt()
            raise
        finally:
            pool.shutdown()
            self.save()

    def test(self, program: Program, team: Sequence[Worker], index: int) -> None:
        place = index % len(team)
        verdict = judge(program, team[place], team[:place])
        self._count(program, verdict)
        if verdict.is_fault and not self._credit(verdict, traits(program)):
            began = self.elapsed
            origin = {"seed": self.generator.seed, "program": index, "mutations": program.mutations}
            program, verdict = isolate(program, verdict, team, place)
            if not self._credit(verdict, traits(program)):
                self._keep(investigate(program, verdict, team, place, {**origin, "seconds": round(began, 1)}))
            with self._lock:
                self._triage_seconds += self.elapsed - began

    def _keep(self, finding: Finding | None) -> None:
        with self._lock:
            if finding is None:
                self._counts["unconfirmed"] += 1
            elif not self._credit(finding.verdict, finding.traits, finding.symptoms):
                write_files(self.out, finding)
                self.findings.append(finding)
                self.save()
                self.announce(finding)

    def _credit(self, verdict: Verdict, held: frozenset[str], symptoms: Iterable[tuple[str, str]] = ()) -> bool:
        """Count a failure as one more hit of a known finding, if one explains it."""
        with self._lock:
            known = next((finding for finding in self.findings if finding.explains(verdict, held)), None)
            if known:
                known.hits += 1
                known.symptoms.update(symptoms)
            return known is not None

    def _count(self, program: Program, verdict: Verdict) -> None:
        with self._lock:
            self.verdicts[verdict.kind] += 1
            self._counts["calls"] += len(program.calls)
            self._counts["broken_on_purpose"] += not program.valid
            self._counts["valid"] += program.valid and not (verdict.kind != "passed" and verdict.stage == "build")
            self._operators.update(program.operators)
            self._passes.update({step.name for step in program.passes})
            self._mutations.update(program.mutations)
            if verdict.kind == "unsupported":
                entry = self._unsupported.setdefault(verdict.symptom, {"message": verdict.message, "hits": 0})
                entry["hits"] += 1
                if len(program.operators) < len(entry.setdefault("operators", program.operators)):
                    entry["operators"] = program.operators

    def summary(self) -> dict[str, Any]:
        with self._lock:
            return {
                "format": FORMAT,
                "seed": self.generator.seed,
                "versions": self._versions,
                "seconds": round(self.elapsed, 1),
                "triage_seconds": round(self._triage_seconds, 1),
                "programs": self.tested,
                **{name: self._counts[name] for name in ("valid", "broken_on_purpose", "calls", "unconfirmed")},
                "findings": len(self.findings),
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
