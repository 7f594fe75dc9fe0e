"""Processes of BugStudy's own, for work that must not share the web server's interpreter."""

import os
import subprocess
import sys
from typing import Any

# More would starve them wherever another program keeps the machine busy.
NICENESS = 5


def start_module(module: str, *arguments: object, **options: Any) -> "subprocess.Popen[bytes]":
    # Numerical libraries would otherwise take every core.
    environment = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", **os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    return subprocess.Popen([sys.executable, "-P", "-m", module, *map(str, arguments)], env=environment, **options)


def give_way() -> None:
    """Let the process that answers raters have the processor first."""
    if sys.platform != "win32":
        os.nice(NICENESS)
