"""The data folder of an installation."""

import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from django.core.files import locks

# What BugStudy keeps in the data folder. That may be one that the user had before, so its own mode is left alone.
FOLDERS = ("backups", "clones", "notebooks", "uploads")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Against other processes. Every start takes such locks, and importing `filelock` would slow it."""
    with path.open("ab") as file:
        locks.lock(file, locks.LOCK_EX)
        try:
            yield
        finally:
            locks.unlock(file)


def _close_to_others(path: Path) -> None:
    # A file that belongs to another user is theirs to share.
    with suppress(FileNotFoundError, PermissionError):
        if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
            path.chmod(mode & 0o700)


def private_folder(folder: Path) -> Path:
    folder.mkdir(mode=0o700, exist_ok=True)
    _close_to_others(folder)
    return folder


def prepare_database_file(path: Path) -> None:
    """SQLite would make it readable by every user of the machine. Its log gets the mode that the file has."""
    # Not if it exists: closing a file ends the locks that this process holds on it. SQLite reports other errors.
    with suppress(OSError):
        path.touch(mode=0o600, exist_ok=False)
    for ending in ("", "-wal", "-shm"):
        _close_to_others(path.with_name(path.name + ending))


def prepare_home(home: Path) -> str:
    """Make the folder on first use, and return the secret key that it keeps."""
    key_file = home / "secret-key"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in FOLDERS:
            _close_to_others(home / name)
        with locked(home / "secret-key.lock"):
            if not key_file.exists() or not key_file.read_text():
                key_file.touch(mode=0o600)
                key_file.write_text(secrets.token_urlsafe(50))
            return key_file.read_text()
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot keep data in {home}: {error.strerror}. Set BUGSTUDY_HOME to a folder that you can write to."
        ) from error
