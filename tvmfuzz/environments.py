"""One Python environment for each TVM version, made on first use."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tvmfuzz import FuzzError

# Each wheel works only with the FFI that it was built against, though it asks for any later one.
FFI_PINS = {"0.25.0.post1": "0.1.12", "0.26.0": "0.1.16", "0.27.0.post1": "0.1.16"}
DEFAULT_VERSIONS = tuple(FFI_PINS)


def cache_folder() -> Path:
    return Path(os.environ.get("TVMFUZZ_CACHE") or user_cache_path("tvmfuzz")).expanduser().absolute()


def interpreter(tvm: str, say: Callable[[str], None]) -> Path:
    """The Python that has this TVM: a version on PyPI, or the path of a Python that already has one."""
    if not re.fullmatch(r"\d+(\.[0-9a-z]+)+", tvm):
        if not Path(tvm).is_file():
            raise FuzzError(f"--tvm {tvm} is neither a version, such as 0.26.0, nor the path of a Python with TVM.")
        return Path(tvm).absolute()
    version = next((known for known in FFI_PINS if known.startswith(f"{tvm}.")), tvm)
    folder = cache_folder() / f"tvm-{version}-py{sys.version_info.major}.{sys.version_info.minor}"
    python, ready = folder / "bin" / "python", folder / "ready"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (ready.exists() and python.exists()):
            say(f"Installing TVM {version} in {folder} (once, about 350 MB)")
            shutil.rmtree(folder, ignore_errors=True)
            _install(version, folder, python)
            ready.touch()
    return python


def _install(version: str, folder: Path, python: Path) -> None:
    packages = [f"apache-tvm=={version}", *([f"apache-tvm-ffi=={FFI_PINS[version]}"] if version in FFI_PINS else [])]
    commands: list[list[str | Path]]
    if uv := shutil.which("uv"):
        commands = [
            [uv, "venv", "--quiet", "--python", sys.executable, folder],
            [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", python, *packages],
        ]
    else:
        commands = [[sys.executable, "-m", "venv", folder], [python, "-m", "pip", "install", "--quiet", *packages]]
    for command in commands:
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", cwd=folder.parent)
        if result.returncode:
            shutil.rmtree(folder, ignore_errors=True)
            reason = " ".join((result.stderr or result.stdout).strip().splitlines()[-3:])
            raise FuzzError(f"Could not install TVM {version}. Check the version and the network. ({reason})")
