"""Write a file so that a process that is killed leaves no hidden copy of the data behind."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from django.core.files import locks

OPEN_FILES = Path("/proc/self/fd")


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """Give a file to write, readable by its owner only. It appears at `path` once it is whole."""
    leftovers_remove(path.parent)
    descriptor = _unnamed_file(path.parent)
    name = None
    if descriptor is None:
        descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".backup-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            # The lock tells `leftovers_remove` that the file is in use. It ends with the process.
            locks.lock(file, locks.LOCK_EX)
            yield file
            file.flush()
            os.fsync(descriptor)
            if not name:
                # With a descriptor given, Python calls linkat, which can follow this link.
                os.link(OPEN_FILES / str(descriptor), path, src_dir_fd=descriptor)
        if name:
            Path(name).rename(path)
    finally:
        if name:
            Path(name).unlink(missing_ok=True)


def _unnamed_file(folder: Path) -> int | None:
    """Open a file that vanishes with the process. Only Linux has them, and not on every file system."""
    if hasattr(os, "O_TMPFILE") and OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
    return None


def leftovers_remove(folder: Path) -> None:
    """Remove what killed backups and restores left in the folder. Earlier releases left whole folders."""
    for path in [*folder.glob(f".backup-{'?' * 8}"), *folder.glob(f".restore-{'?' * 8}")]:
        with suppress(OSError):
            if path.is_dir():
                shutil.rmtree(path)
                continue
            with path.open("rb") as file:
                is_abandoned = locks.lock(file, locks.LOCK_EX | locks.LOCK_NB)
            if is_abandoned:
                path.unlink()
