"""A campaign's findings, and the folder that holds them."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tvmfuzz.causes import Cause
from tvmfuzz.oracles import Verdict
from tvmfuzz.program import Program

FORMAT = 1


@dataclass
class Finding:
    program: Program  # reduced
    verdict: Verdict
    causes: list[Cause]  # that of `program`, then those of other failures that proved to be this fault
    script: str
    output: str
    versions: list[str]
    unaffected: list[str]
    oracles: list[str]
    origin: dict[str, Any]  # the seed, index and mutations of the first program that met it
    symptoms: set[tuple[str, str]] = field(default_factory=set)  # versions word one error differently
    # How other versions fail on `program`, in words so unlike that they may have another cause in other programs.
    other_symptoms: set[tuple[str, str]] = field(default_factory=set)
    hits: int = 1
    has_twin: bool = False  # an earlier finding has the id that this one would have

    @property
    def id(self) -> str:
        """Follows from the cause, so that two campaigns give one fault one id."""
        cause = self.causes[0]
        if self.has_twin:
            needs = [*sorted(cause.traits), cause.code, *self.versions]
        elif self.verdict.names_its_cause:
            needs = sorted(cause.conditions) or [cause.code, *sorted(cause.passes)]
        else:
            needs = sorted(cause.traits)
        return hashlib.sha256(json.dumps([self.verdict.kind, self.verdict.symptom, *needs]).encode()).hexdigest()[:12]

    @property
    def title(self) -> str:
        passes = "".join(f" + {step.name}" for step in self.program.passes)
        return f"{', '.join(self.program.operators)}{passes}: {self.verdict.message}"[:160]

    def looks_like(self, verdict: Verdict, version: str, *, loosely: bool = False) -> bool:
        symptoms = self.symptoms | self.other_symptoms if loosely else self.symptoms
        return (verdict.kind, verdict.symptom) in symptoms and version not in self.unaffected

    def record(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "id": self.id,
            "kind": self.verdict.kind,
            "title": self.title,
            "message": self.verdict.message,
            "operators": self.program.operators,
            "passes": [step.name for step in self.program.passes],
            "stage": self.verdict.stage,
            "oracles": self.oracles,
            "versions": self.versions,
            "unaffected_versions": self.unaffected,
            "hits": self.hits,
            **self.origin,
            "reproducer": f"{self.id}/reproducer.py",
            "output": f"{self.id}/output.txt",
            "report": f"{self.id}/report.md",
        }

    def report(self) -> str:
        wanted = (
            "It compiles, and gives the result that the script expects."
            if self.verdict.expected
            else "It compiles and runs."
        )
        return REPORT.format(
            title=self.title,
            expected=wanted if self.program.valid else "The program is invalid, so TVM raises an error that says why.",
            output=self.output.strip(),
            versions=", ".join(self.versions),
            unaffected=f" Not seen on {', '.join(self.unaffected)}." if self.unaffected else "",
            script=self.script.strip(),
        )


REPORT = """\
# [Bug] {title}

A draft, written by a fuzzer. Check it, and search TVM's tracker for it, before you send it.

### Expected behaviour

{expected}

### Actual behaviour

````text
{output}
````

### Environment

Apache TVM {versions}, target `llvm`.{unaffected}

### Steps to reproduce

````python
{script}
````
"""


def write_files(folder: Path, finding: Finding) -> None:
    record = finding.record()
    (folder / finding.id).mkdir(exist_ok=True)
    for key, text in (("reproducer", finding.script), ("output", finding.output), ("report", finding.report())):
        (folder / record[key]).write_text(text, encoding="utf-8")


def write_whole(path: Path, text: str) -> None:
    """Whenever the campaign is killed, the file is the old one or the new one."""
    draft = path.with_suffix(".part")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def write_lines(path: Path, records: list[dict[str, Any]]) -> None:
    write_whole(path, "".join(json.dumps(record) + "\n" for record in records))
