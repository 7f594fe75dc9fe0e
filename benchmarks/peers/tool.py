"""What the comparison asks of each labelling tool, and the items that they all get."""

import os
import random
import shutil
import signal
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests

from tests.servers import free_port, wait_until

SYMPTOMS = ["Crash", "Wrong Code", "Bad Performance", "Hang", "Build Failure", "Unreported"]
WORDS = (  # noqa: SIM905
    "the pass fails when a tensor with dynamic shape reaches layout conversion and the kernel reads past its buffer "
    "so we check the rank before fusion and add a regression test for each data type on every target"
).split()
PASSWORD = "only-for-this-benchmark"


@dataclass(frozen=True)
class Example:
    number: int
    title: str
    text: str
    symptom: str


def examples(count: int) -> Iterator[Example]:
    """Synthetic items of about 2,000 characters, the same on every call."""
    draw = random.Random(0)
    for number in range(1, count + 1):
        text = "\n\n".join(" ".join(draw.choices(WORDS, k=72)) for _ in range(5))
        yield Example(number, f"Fix fault {number}", text, draw.choice(SYMPTOMS))


def environment_with(folder: Path, requirements: Sequence[str]) -> Path:
    """A peer's own Python environment, made on first use. Returns the folder of its programs."""
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        python = str(folder / "bin/python")
        pip = ["uv", "pip", "install", "--python", python] if shutil.which("uv") else [python, "-m", "pip", "install"]
        subprocess.run([*pip, "--quiet", *requirements], check=True)
        (folder / "ready").touch()
    return folder / "bin"


class Tool(ABC):
    name: str
    first_page: str

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = requests.Session()
        self.environment = dict(os.environ)
        self.processes: list[subprocess.Popen[bytes]] = []
        folder.mkdir()

    @abstractmethod
    def commands(self) -> list[list[Any]]:
        """What has to run for the tool to serve."""

    @abstractmethod
    def sign_in(self) -> None: ...

    @abstractmethod
    def labelled_file(self, count: int) -> bytes: ...

    @abstractmethod
    def import_labelled(self, file: bytes) -> None: ...

    @abstractmethod
    def export(self) -> bytes: ...

    @abstractmethod
    def count_exported(self, export: bytes) -> int:
        """How many items the export has with both their text and their label."""

    @abstractmethod
    def begin_labelling(self, count: int) -> None:
        """Give one rater this many items to label, and fetch the first."""

    @abstractmethod
    def submit_and_next(self) -> str:
        """Label the item at hand, and return the next one's evidence."""

    def start(self) -> None:
        with (self.folder / "log").open("ab") as log:
            options: dict[str, Any] = {"env": self.environment, "stdout": log, "stderr": log, "cwd": self.folder}
            self.processes = [subprocess.Popen(call, start_new_session=True, **options) for call in self.commands()]
        wait_until(lambda: requests.get(self.url + self.first_page, timeout=600).ok, seconds=900)

    def stop(self) -> None:
        for process in self.processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.processes = []

    def call(self, method: str, path: str, **options: Any) -> requests.Response:
        csrf = {"X-CSRFToken": self.http.cookies.get("csrftoken") or ""}
        answer = self.http.request(method, self.url + path, headers=csrf | options.pop("headers", {}), **options)
        if not answer.ok:
            raise RuntimeError(f"{self.name} answered {answer.status_code} to {method} {path}: {answer.text[:500]}")
        return answer
