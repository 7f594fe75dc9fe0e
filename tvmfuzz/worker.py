"""Our end of a long-lived process that holds one TVM version."""

import json
import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tvmfuzz import FuzzError, script
from tvmfuzz.program import Call, Program, Tensor

SERVER = Path(__file__).parent / "inside" / "server.py"
WARM_UP = Program((Tensor("x", np.ones(2, "float32")),), (Call("y", "exp", ("x",), {}),), ("y",))
HEADROOM_MEGABYTES = 256  # with less, sound programs would run out of memory and be taken for faults
# Forking is safe only while the server has one thread.
ONE_THREAD = dict.fromkeys(("TVM_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

# quick: with the server's shortcuts; stock: as a user builds; unoptimised: LLVM's optimiser off.
Mode = Literal["quick", "stock", "unoptimised"]


@dataclass(frozen=True)
class Limits:
    seconds: float = 10.0  # of CPU time for one program
    megabytes: int = 4096

    @property
    def clock_seconds(self) -> float:
        """A busy machine does not stretch CPU time, but a deadlock uses none."""
        return 10 * self.seconds


@dataclass(frozen=True)
class Outcome:
    status: Literal["ok", "error", "crash", "hang"]
    stage: Literal["build", "transform", "compile", "run"]
    error: str = ""  # the exception's class
    message: str = ""
    log: str = ""
    runs: list[list[np.ndarray]] = field(default_factory=list)  # the outputs for each set of inputs, until one failed

    @property
    def outputs(self) -> list[np.ndarray]:
        return self.runs[0]


class Worker:
    def __init__(self, python: Path, limits: Limits, prelude: str = "") -> None:
        self.python = python
        self.limits = limits
        self.prelude = prelude
        self.version = ""
        try:
            # In a group of its own, so that Ctrl-C reaches only us and is never taken for a crash.
            self._process = subprocess.Popen(
                [python, SERVER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env={**os.environ, **ONE_THREAD, "PYTHONHASHSEED": "0"},
                process_group=0,
            )
        except OSError as error:
            raise FuzzError(f"Could not start {python}: {error.strerror}.") from error

    def start(self) -> None:
        """Wait until TVM is loaded."""
        warm_up = {"source": script.IMPORTS + script.definitions(WARM_UP), "mode": "quick", "until": "run"}
        reply = self._exchange({"warm_up": warm_up, "prelude": self.prelude, "memory": self.limits.megabytes << 20})
        if "failure" in reply:
            raise FuzzError(
                f"TVM with Relax and LLVM, or the prelude, does not load in {self.python}:\n{reply['failure']}"
            )
        self.version = reply["version"]
        if self.limits.megabytes < (needed := (reply["memory"] >> 20) + HEADROOM_MEGABYTES):
            raise FuzzError(f"TVM {self.version} needs more address space. Give --memory {needed} or more.")

    def run(self, program: Program, mode: Mode = "quick", *, fresh: bool = False, until: str = "run") -> Outcome:
        """An invalid program is compiled but never run: what it would do then is its own fault."""
        if until in ("run", "compile"):
            until = "lower" if program.lower_only else until if program.valid else "compile"
        return self._ask(script.IMPORTS + script.definitions(program), mode=mode, until=until, fresh=fresh)

    def run_each(self, programs: Sequence[Program]) -> Outcome:
        """Compile the first program, and run it on the inputs of each. They must differ in nothing else."""
        more = [[x.data.tobytes().hex() for x in program.tensors if not x.constant] for program in programs[1:]]
        source = script.IMPORTS + script.definitions(programs[0])
        return self._ask(source, mode="quick", until="run", fresh=False, more_inputs=more)

    def run_script(self, source: str) -> Outcome:
        """Run a reproducer in a new process. That has already run the prelude, so only its lines' places are kept."""
        prelude = self.prelude.strip()
        head, _, rest = source.partition(script.IMPORTS)
        source = head + script.IMPORTS + rest.replace(prelude, "\n" * prelude.count("\n"), 1)
        return self._ask(source, mode="script", fresh=True)

    def _ask(self, source: str, **request: Any) -> Outcome:
        limits = {"seconds": self.limits.seconds, "clock_seconds": self.limits.clock_seconds}
        reply = self._exchange({"source": source, **limits, **request})
        runs = [
            [np.frombuffer(bytes.fromhex(data), dtype).reshape(shape) for dtype, shape, data in outputs]
            for outputs in reply.pop("runs")
        ]
        return Outcome(**reply, runs=runs)

    def _exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        try:
            print(json.dumps(request), file=self._process.stdin, flush=True)
            return json.loads(self._process.stdout.readline())
        except (OSError, ValueError) as error:
            raise FuzzError(f"The worker in {self.python} ended. Check that this Python can import tvm.") from error

    def interrupt(self) -> None:
        """End the case in hand. Safe from any thread."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self, *, idle: bool = False) -> None:
        # An idle server ends by itself and collects its child, whose CPU time then counts as ours.
        if not idle:
            self.interrupt()
        with suppress(OSError, ValueError):
            self._process.communicate()
        self._process.wait()
