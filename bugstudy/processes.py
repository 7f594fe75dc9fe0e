"""Processes of BugStudy's own, for work that must not share the web server's interpreter."""

import os
import subprocess
import sys
from typing import Any

# More would starve them wherever another program keeps the machine busy.
NICENESS = 5


def limit_numerical_threads() -> None:
    """Give numerical libraries one thread, here and in child processes, unless the user has set a number.

    Our matrices are small, so more threads only spend CPU time on waiting. Call this before NumPy loads.
    """
    # OpenBLAS and MKL read this variable too, if their own is not set.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def start_module(module: str, *arguments: object, **options: Any) -> "subprocess.Popen[bytes]":
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen([sys.executable, "-P", "-m", module, *map(str, arguments)], env=environment, **options)


def give_way() -> None:
    """Let the process that answers raters have the processor first."""
    if sys.platform != "win32":
        os.nice(NICENESS)
