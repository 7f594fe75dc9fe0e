"""Release 0.2.0 and this checkout, side by side on the same two studies."""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.model_standin import ModelStandIn, Request, completion
from tests.processes import ROOT, Installation

RELEASE = "132c929"
HERE = Path(__file__).parent
USUAL, TENFOLD = 1, 10
RATE = ["rate", "--study", "study", "--private", "send", "--model"]
LABELS = ["--item", "url", "--label", "root_cause", "--label", "symptom", "--label", "stage"]


def inside(script: Path, call: str) -> list[str]:
    """The command that calls a function of a script, in either release."""
    return ["shell", "--no-imports", "-c", f"import runpy; exec({call!r}, runpy.run_path({str(script)!r}))"]


def _some_answer(schema: dict[str, Any], chance: random.Random) -> Any:
    """A value that the schema allows. Earlier choices are likelier."""
    if choices := schema.get("enum"):
        return chance.choices(choices, [1 / rank**2 for rank in range(1, len(choices) + 1)])[0]
    match schema["type"]:
        case "object":
            return {name: _some_answer(part, chance) for name, part in schema["properties"].items()}
        case "array":
            return [_some_answer(schema["items"], chance)]
        case "number":
            return round(chance.uniform(0.4, 1), 2)
    return "A synthetic reason, about as long as the one that a model gives."


@contextmanager
def instant_model() -> Iterator[dict[str, str]]:
    """Serves a model that answers at once, and gives the settings that lead to it."""

    def reply(request: Request) -> Any:
        model.log.clear()
        return completion(json.dumps(_some_answer(request.schema, random.Random(request.item))), tokens=(3000, 60))

    with ModelStandIn() as model:
        model.hook = reply
        yield model.environment


@dataclass
class Studies:
    """Keeps 0.2.0's code and its studies in `folder`. Each installation that it gives is a fresh copy in `scratch`."""

    folder: Path
    scratch: Path
    shared: Path

    def labels_file(self, times: int) -> Path:
        """A file with labels for most of the study's candidates."""
        return self.folder / f"labels-{times}.csv"

    def old(self, times: int, **variables: str) -> Installation:
        return self._installation(self._copy(self._seeded(times)), self._old_code(), **variables)

    def new(self, times: int, **variables: str) -> Installation:
        if not (upgraded := self.folder / f"new-{times}").exists():
            shutil.copytree(self._seeded(times), upgraded)
        self._installation(upgraded, ROOT).run("migrate")
        return self._installation(self._copy(upgraded), ROOT, **variables)

    def _copy(self, home: Path) -> Path:
        shutil.rmtree(copy := self.scratch / "home", ignore_errors=True)
        return shutil.copytree(home, copy, ignore=shutil.ignore_patterns("backups"))

    def _installation(self, home: Path, code: Path, **variables: str) -> Installation:
        installation = Installation(home, (sys.executable, str(code / "manage.py")), PYTHONPATH=str(code), **variables)
        installation.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        return installation

    def _old_code(self) -> Path:
        if not (code := self.folder / "0.2.0").exists():
            archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True).stdout
            code.mkdir(parents=True)
            subprocess.run(["tar", "-x"], cwd=code, input=archive, check=True)
        return code

    def _seeded(self, times: int) -> Path:
        if (home := self.folder / f"old-{times}").exists():
            return home
        print(f"Building the study at {times} times the usual size", file=sys.stderr)
        shutil.rmtree(unfinished := self.folder / f"unfinished-{times}", ignore_errors=True)
        seed, labels = HERE / "seed.py", self.labels_file(times)
        with instant_model() as server:
            old = self._installation(unfinished, self._old_code(), **server)
            old.run(*inside(seed, f"study_start({str(self.shared)!r}, {times})"))
            # It takes minutes at the larger size, which is longer than `run` waits.
            if old.start(*RATE, "model-1", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).wait():
                raise RuntimeError("The model run of release 0.2.0 failed.")
            old.run(*inside(seed, f"runs_add({str(labels)!r})"))
            old.run("import_labels", labels, "--study", "study", *LABELS, "--model", "model-6")
            old.run(*inside(seed, f"study_finish({times})"))
        return unfinished.rename(home)


def add_study_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shared", type=Path, help="the folder that holds history/ and paper/dataset.xlsx")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the studies there, for later runs")


@contextmanager
def studies_of(options: argparse.Namespace) -> Iterator[Studies]:
    with tempfile.TemporaryDirectory() as scratch:
        yield Studies((options.keep or Path(scratch)).resolve(), Path(scratch), options.shared.resolve())
