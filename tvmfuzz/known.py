"""The findings so far: which of them a failure belongs to, and which programs would only meet them again."""

from collections import Counter
from dataclasses import dataclass

from tvmfuzz.causes import Cause, traits
from tvmfuzz.findings import Finding
from tvmfuzz.oracles import Verdict
from tvmfuzz.program import Program
from tvmfuzz.variants import Variant

PATIENCE = 3  # hits in a row, after which a cause is avoided

Setting = tuple[Cause, int, bool]  # with the version's place, and whether the program is only lowered


@dataclass(frozen=True)
class Case:
    program: Program
    index: int
    place: int  # of the version that tests it
    traits: frozenset[str]
    variants: list[Variant] | None = None  # only in a case of the sweep

    @classmethod
    def of(cls, program: Program, index: int, versions: int) -> "Case":
        return cls(program, index, index % versions, traits(program))


class Known:
    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self._hits_in_a_row: Counter[Setting] = Counter()
        self._offered: Counter[Setting] = Counter()

    def add(self, finding: Finding) -> None:
        finding.has_twin = any(finding.id == other.id for other in self.findings)
        self.findings.append(finding)

    def holding(self, verdict: Verdict, held: frozenset[str], version: str) -> tuple[Finding, Cause] | None:
        """A finding with this symptom, if the program holds all that one of its causes needs."""
        alike = (finding for finding in self.findings if finding.looks_like(verdict, version, loosely=True))
        return next(((finding, cause) for finding in alike for cause in finding.causes if cause.traits <= held), None)

    def absorb(self, verdict: Verdict, cause: Cause, version: str) -> Finding | None:
        """Count a reduced failure under the finding that it is another way to meet, if there is one."""
        for finding in self.findings:
            is_like = finding.looks_like(verdict, version) and any(
                cause.is_like(own, verdict) for own in finding.causes
            )
            if is_like or (finding.looks_like(verdict, version, loosely=True) and cause.is_near(finding.causes[0])):
                finding.hits += 1
                if cause not in finding.causes:
                    finding.causes.append(cause)
                return finding
        return None

    def _settings(self, case: Case) -> list[tuple[Finding, Setting]]:
        return [
            (finding, (cause, case.place, case.program.lower_only))
            for finding in self.findings
            for cause in finding.causes
            if cause.traits <= case.traits
        ]

    def note(self, case: Case, verdict: Verdict, met: Finding | None) -> None:
        for finding, setting in self._settings(case):
            if finding is met:
                self._hits_in_a_row[setting] += 1
            elif met or verdict.kind == "passed":
                self._hits_in_a_row[setting] = 0

    def is_worth_testing(self, case: Case) -> bool:
        """Of the programs that hold a cause which has been met n times in a row, one in n is tested."""
        for _, setting in self._settings(case):
            if (hits := self._hits_in_a_row[setting]) >= PATIENCE:
                self._offered[setting] += 1
                if self._offered[setting] < hits:
                    return False
                self._offered[setting] = 0
        return True
