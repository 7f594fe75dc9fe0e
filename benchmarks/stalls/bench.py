"""Release 0.1.0 and this checkout, side by side on the same studies."""

import json
import os
import resource
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tests.processes import ROOT, Installation

RELEASE = "9b4526f"
HERE = Path(__file__).parent
# By name: how `seed` makes it. Sizes are multiplied by the scale.
STUDIES = {
    "usual": {"items": 2000},
    "tenfold": {"items": 20_000, "words": 5},
    "detailed": {"items": 2000, "dimensions": 25, "words": 5},
    "wide": {"items": 2000, "projects": 200, "raters": 12, "words": 5},
    "large": {"items": 60_000, "words": 5},
    "rated": {"items": 20_000, "words": 5, "state": "rated"},
    "open": {"items": 6000, "state": "open"},
}


@dataclass
class Cost:
    seconds: float
    megabytes: int
    # It was stopped at the cap, so it would have cost more.
    is_cut: bool = False
    output: str = ""

    def __str__(self) -> str:
        return f"{'over ' if self.is_cut else ''}{self.seconds:.2f} s, {self.megabytes} MB"


@dataclass
class Bench:
    """What is in `folder` from an earlier run is used again: 0.1.0's code, its studies and its costs."""

    folder: Path
    scratch: Path
    scale: float
    cap_seconds: int
    misses: list[str] = field(default_factory=list)

    def report(self, line: str, is_met: bool) -> None:
        print(f"{'ok    ' if is_met else 'MISSED'} {line}", flush=True)
        self.misses += [] if is_met else [line]

    def size(self, count: int) -> int:
        return max(round(count * self.scale), 40)

    def _installation(self, home: Path, code: Path, **variables: str) -> Installation:
        variables |= {"PYTHONPATH": str(code), "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        installation = Installation(home, (sys.executable, str(code / "manage.py")), **variables)
        installation.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        return installation

    def old(self, *studies: str) -> Installation:
        """Besides these, it has the study "tiny", to load the libraries on."""
        code, home = self.folder / "0.1.0", self.folder / f"old-{'-'.join(studies)}-{self.scale}"
        if not code.exists():
            archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True).stdout
            code.mkdir()
            subprocess.run(["tar", "-x"], cwd=code, input=archive, check=True)
        installation = self._installation(home, code)
        if not (home / "seeded").exists():
            shutil.rmtree(home, ignore_errors=True)
            shapes = {name: STUDIES[name] | {"items": self.size(STUDIES[name]["items"])} for name in studies}
            # The rater must not run out of items.
            shapes |= {name: STUDIES[name] for name in studies if name == "open"}
            calls = (f"seed({name!r}, **{shape})" for name, shape in ({"tiny": {"items": 40}} | shapes).items())
            installation.run(*inside("seed", "; ".join(calls)))
            (home / "seeded").touch()
        return installation

    def new(self, *studies: str, **variables: str) -> Installation:
        """A fresh copy of those studies, migrated."""
        migrated, home = (
            self.folder / f"new-{'-'.join(studies)}-{self.scale}",
            self.scratch / "home",
        )
        if not migrated.exists():
            shutil.copytree(self.old(*studies).home, migrated)
        self._installation(migrated, ROOT).run("migrate")
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(migrated, home, ignore=shutil.ignore_patterns("backups"))
        return self._installation(home, ROOT, **variables)

    def cost(self, installation: Installation, *arguments: object, most_bytes: int = 8 * 2**30) -> Cost:
        """Of a whole command, or of the part between the two readings of the clock that `visits.py` prints."""

        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_CPU, (self.cap_seconds, self.cap_seconds))
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))

        with installation.start(*arguments, stdout=subprocess.PIPE, preexec_fn=limit) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        is_cut, seconds = os.WIFSIGNALED(status), usage.ru_utime + usage.ru_stime
        if status and not is_cut:
            raise RuntimeError(f"{arguments} failed")
        if output.startswith("began at "):
            began, *ended = (float(line.split()[-1]) for line in output.splitlines())
            seconds = (ended[0] if ended else seconds) - began
        return Cost(seconds, usage.ru_maxrss // 1024, is_cut, output)

    def old_cost(self, name: str, study: str, *arguments: object) -> Cost:
        kept = self.folder / f"{name}-{self.scale}.json"
        if not kept.exists():
            kept.write_text(json.dumps(vars(self.cost(self.old(study), *arguments))))
        return Cost(**json.loads(kept.read_text()))


def inside(script: str, call: str) -> list[str]:
    """The command that makes a call to one of this folder's scripts, in either release."""
    return [
        "shell",
        "--no-imports",
        "-c",
        f"import runpy; exec({call!r}, runpy.run_path({str(HERE / script)!r} + '.py'))",
    ]
