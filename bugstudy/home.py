"""The data folder of an installation."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from django.core.files import locks


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Against other processes. Every start takes such locks, and importing `filelock` would slow it."""
    with path.open("ab") as file:
        locks.lock(file, locks.LOCK_EX)
        try:
            yield
        finally:
            locks.unlock(file)


def prepare_home(home: Path) -> str:
    """Make the folder on first use, and return the secret key that it keeps."""
    key_file = home / "secret-key"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(home / "secret-key.lock"):
            if not key_file.exists() or not key_file.read_text():
                key_file.touch(mode=0o600)
                key_file.write_text(secrets.token_urlsafe(50))
            return key_file.read_text()
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot keep data in {home}: {error.strerror}. Set BUGSTUDY_HOME to a folder that you can write to."
        ) from error
