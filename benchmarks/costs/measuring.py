"""Runs the meter on the routes, commands and tables of one release, at one size."""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.costs.commands import command_lines
from benchmarks.costs.studies import HERE, Studies, inside, instant_model
from tests.github_standin import StandIn
from tests.processes import Installation

SCRAPED, FINDINGS = 300, 50


@dataclass(frozen=True)
class Cost:
    name: str
    # A response's status, or a command's exit code or message.
    outcome: str
    # The least CPU time, and that of the first try, which finds every cache empty.
    seconds: float
    first_seconds: float
    megabytes: int
    queries: int
    lock_seconds: float
    is_page: bool = False

    @property
    def has_failed(self) -> bool:
        is_refused_request = self.name.startswith(("GET", "POST")) and self.outcome < "500"
        return not is_refused_request and self.outcome not in ("0", "refused")


@dataclass
class Measuring:
    studies: Studies
    times: int
    # Only what has a name that matches is measured.
    pattern: str
    is_old: bool = False

    def all(self) -> dict[str, Cost]:
        with self._servers() as variables:
            make = self.studies.old if self.is_old else self.studies.new
            costs = [*self._requests(make, variables), *self._commands(lambda: make(self.times, **variables))]
            if not self.is_old and re.search(self.pattern, "bugstudy.load()"):
                tables = self.studies.scratch / "tables.json"
                costs += self._metered(make(self.times), "frames", self.pattern, tables)
        return {cost.name: cost for cost in costs}

    @contextmanager
    def _servers(self) -> Iterator[dict[str, str]]:
        with StandIn() as github, instant_model() as model:
            repository = github.add("synthetic/scraped")
            for number in range(1, SCRAPED * self.times + 1):
                repository.pull(number, f"Fix synthetic fault {number}", at="2020-03-01T12:00:00Z")
            yield github.environment | model | {"BUGSTUDY_PAPER_URL": f"{github.url}/absent.xlsx"}

    def _metered(self, installation: Installation, *arguments: object) -> list[Cost]:
        (results := self.studies.scratch / "results.jsonl").write_text("")
        call = [sys.executable, HERE / "meter.py", results, *arguments]
        with (self.studies.scratch / "errors.log").open("w+") as errors:
            output = {"stdout": subprocess.DEVNULL, "stderr": errors}
            done = subprocess.run(list(map(str, call)), env=installation.environment, **output)
            costs = [Cost(**json.loads(line)) for line in results.read_text().splitlines()]
            if done.returncode:
                costs.append(Cost(" ".join(map(str, arguments[:2])), "failed", 0, 0, 0, 0, 0))
            if any(cost.has_failed for cost in costs):
                errors.seek(0)
                print(errors.read()[-6000:], file=sys.stderr)
        return costs

    def _requests(self, make: Callable[..., Installation], variables: dict[str, str]) -> list[Cost]:
        path, installation = self.studies.scratch / "requests.json", self.studies.new(self.times, **variables)
        installation.run(*inside(HERE / "routes.py", f"requests_write({str(path)!r})"))
        wanted = {each["name"]: each for each in json.loads(path.read_text()) if re.search(self.pattern, each["name"])}
        if not wanted:
            return []
        path.write_text(json.dumps(list(wanted.values())))
        costs = self._metered(make(self.times, **variables) if self.is_old else installation, "requests", path)
        # 405 says that the route does not take that method.
        return [replace(cost, is_page=wanted[cost.name]["is_page"]) for cost in costs if cost.outcome != "405"]

    def _commands(self, make: Callable[[], Installation]) -> Iterator[Cost]:
        scratch, workbook = self.studies.scratch, self.studies.shared / "paper" / "dataset.xlsx"
        _findings_write(scratch / "findings.jsonl", FINDINGS * self.times)
        for sequence in command_lines(scratch=scratch, labels=self.studies.labels_file(self.times), workbook=workbook):
            if any(re.search(self.pattern, name) for name in sequence):
                installation = make()
                (scratch / "backup.zip").unlink(missing_ok=True)
                for name, arguments in sequence.items():
                    yield from self._metered(installation, "command", name, *arguments)


def _findings_write(path: Path, count: int) -> None:
    path.with_name("a.py").write_text("raise SystemExit(1)\n")
    alike = {"kind": "crash", "operators": ["add"], "versions": ["0.26.0"], "reproducer": "a.py"}
    path.write_text(
        "".join(json.dumps(alike | {"id": f"f{n}", "message": f"Synthetic {n}"}) + "\n" for n in range(count))
    )
