"""Runs inside a TVM environment, so it imports only the standard library, NumPy and TVM.

It imports TVM once, then forks a child that serves requests until it dies; the next request gets a new fork.
Requests and replies are lines of JSON on stdin and stdout.
"""

import contextlib
import ctypes
import faulthandler
import gc
import json
import linecache
import mmap
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

CASES_PER_CHILD = 200  # bounds leaks, and the reach of a stray write
LOG_BYTES = 20_000
M_PERTURB = -6
SIGNAL_STACK_BYTES = 4 << 20
# Kernels' checks of their own arguments are most of what LLVM has to compile, and these passes serve only GPUs.
SHORTCUTS = {
    "config": {"tirx.disable_assert": True},
    "disabled_pass": ["s_tir.InjectPermutedLayout", "s_tir.InjectVirtualThread"],
}
# The start of TVM's own pipeline, up to where each operator has become the call of a kernel.
LOWERING = ("LegalizeOps", "RewriteDataflowReshape", "ToNonDataflow", "RemovePurityChecking", "CallTIRRewrite")


def run_case(request: dict[str, Any], report: Callable[[Any], None]) -> dict[str, Any]:
    """Build and run a program. It reports each stage as it begins, and the outputs of each run as it ends."""
    import numpy as np
    import tvm  # type: ignore[import-not-found]

    scope: dict[str, Any] = {"__name__": "__main__"}
    linecache.cache["reproducer.py"] = (0, None, request["source"].splitlines(keepends=True), "reproducer.py")
    exec(compile(request["source"], "reproducer.py", "exec"), scope)
    if request["mode"] == "script":
        return {}
    module = scope["build"]()
    if request["until"] == "trace":
        return {"log": functions_called(lambda: tvm.relax.transform.LegalizeOps()(module))}
    target = tvm.target.Target({"kind": "llvm", "opt-level": 0} if request["mode"] == "unoptimised" else "llvm")
    # Around the passes too, since FoldConstant builds kernels of its own.
    with tvm.transform.PassContext(**(SHORTCUTS if request["mode"] == "quick" else {})):
        report("transform")
        module = scope["transform"](module)
        if request["until"] == "transform":
            return {}
        report("compile")
        if request["until"] == "lower":
            with target:
                for name in LOWERING:
                    module = getattr(tvm.relax.transform, name)()(module)
            return {}
        executable = tvm.compile(module, target=target)
    if request["until"] == "compile":
        return {}
    report("run")
    machine = tvm.relax.VirtualMachine(executable, tvm.cpu())
    first = scope["inputs"]
    # With glibc, new memory now holds junk, so that a result which was never written is not right by luck.
    fill_new_memory = getattr(ctypes.CDLL(None), "mallopt", lambda *_: None)
    more_inputs = [
        [np.frombuffer(bytes.fromhex(data), x.dtype).reshape(x.shape) for data, x in zip(inputs, first, strict=True)]
        for inputs in request.get("more_inputs", ())
    ]
    for inputs in (first, *more_inputs):
        fill_new_memory(M_PERTURB, 0xAA)
        try:
            outputs = [output.numpy() for output in machine["main"](*map(tvm.runtime.tensor, inputs))]
        finally:
            fill_new_memory(M_PERTURB, 0)
        report([[output.dtype.name, output.shape, output.tobytes().hex()] for output in outputs])
    return {}


def functions_called(work: Callable[[], Any]) -> str:
    """The Python functions that `work` goes through, written as the lines of a traceback."""
    called = set()
    sys.setprofile(lambda frame, _event, _argument: called.add(frame.f_code))
    try:
        work()
    finally:
        sys.setprofile(None)
    return "\n".join(sorted(f'File "{code.co_filename}", line 0, in {code.co_name}' for code in called))


def report_crashes() -> mmap.mmap:
    """Print Python's stack on a crash. Returns the memory that handlers run in, which the caller must keep.

    TVM's own handler runs next, and prints the native stack. On Linux it would overflow the 17 kB that faulthandler
    takes from the heap, and the damage would turn some segfaults into aborts with no native stack.
    """
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)
    memory = mmap.mmap(-1, SIGNAL_STACK_BYTES, mmap.MAP_PRIVATE)
    if sys.platform == "linux":
        address, flags = ctypes.addressof(ctypes.c_char.from_buffer(memory)), 0
        ctypes.CDLL(None).sigaltstack((ctypes.c_size_t * 3)(address, flags, len(memory)), None)
    return memory


def serve(pipe: Connection, memory: int) -> None:
    _signal_stack = report_crashes()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    while True:
        request = pipe.recv()
        signal.setitimer(signal.ITIMER_PROF, request["seconds"])  # its signal ends the process
        try:
            reply = {"status": "ok", **run_case(request, pipe.send)}
        except Exception as error:
            frames = error.__traceback__
            while frames and frames.tb_frame.f_code.co_filename == __file__:
                frames = frames.tb_next
            log = "".join(traceback.format_exception(type(error), error, frames))[-LOG_BYTES:]
            reply = {"status": "error", "error": type(error).__name__, "message": str(error)[:LOG_BYTES], "log": log}
        signal.setitimer(signal.ITIMER_PROF, 0)
        pipe.send(reply)


class Child:
    def __init__(self, memory: int) -> None:
        self.cases = 0
        self.pipe, far_end = multiprocessing.Pipe()
        self.pid = os.fork()
        if not self.pid:
            try:
                self.pipe.close()
                serve(far_end, memory)
            finally:
                os._exit(1)
        far_end.close()

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        self.cases += 1
        progress: dict[str, Any] = {"stage": "build", "runs": []}
        deadline = time.monotonic() + request["clock_seconds"]
        try:
            self.pipe.send(request)
            while self.pipe.poll(max(deadline - time.monotonic(), 0)):
                reply = self.pipe.recv()
                if isinstance(reply, dict):
                    return reply | progress
                if isinstance(reply, list):
                    progress["runs"].append(reply)
                else:
                    progress["stage"] = reply
            limit = f"{request['clock_seconds']:g} s on the clock"
        except (EOFError, OSError):
            limit = f"{request['seconds']:g} s of CPU time"
            code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
            self.pid = 0
            if code != -signal.SIGPROF:
                cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
                return {"status": "crash", "message": cause, **progress}
        self.end()
        return {"status": "hang", "message": f"no result after {limit}", **progress}

    def end(self) -> None:
        if self.pid:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
            self.pid = 0


def address_space() -> int:
    """The bytes that already count against the memory limit, on systems that have one."""
    statm = Path("/proc/self/statm")
    return int(statm.read_text().split()[0]) * resource.getpagesize() if statm.exists() else 0


def main() -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    with tempfile.TemporaryFile("w+b", buffering=0) as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        settings = json.loads(sys.stdin.readline())
        gc.disable()  # what loads now stays until the end
        try:
            import tvm

            # Whatever TVM sets up on first use is then inherited by every child.
            run_case(settings["warm_up"], lambda _progress: None)
            with contextlib.suppress(Exception):  # the first native traceback reads the libraries' symbols
                tvm.relax.op.reshape(tvm.relax.const(0), [-1, -1])
            exec(compile(settings["prelude"], "prelude.py", "exec"), {"__name__": "prelude"})
        except Exception:
            print(json.dumps({"failure": traceback.format_exc(limit=-1)}), file=replies)
            return
        print(json.dumps({"version": tvm.__version__, "memory": address_space()}), file=replies)
        gc.freeze()  # or each child's collector would copy all of the pages that it shares with us
        gc.enable()
        child = Child(settings["memory"])
        for line in sys.stdin:
            request = json.loads(line)
            if not child.pid or child.cases >= CASES_PER_CHILD or (request["fresh"] and child.cases):
                child.end()
                child = Child(settings["memory"])
            log.seek(0)
            log.truncate()
            reply = child.ask(request)
            if reply["status"] in ("crash", "hang"):
                log.seek(0)
                reply["log"] = log.read(LOG_BYTES).decode(errors="replace")
            if request["mode"] == "script":
                child.end()  # a script may have patched TVM
            print(json.dumps(reply), file=replies)
        child.end()


if __name__ == "__main__":
    main()
