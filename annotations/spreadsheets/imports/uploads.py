"""A file between its upload and its import. Only the session that sent it can find it."""

import errno
import secrets
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from django.contrib.sessions.backends.base import SessionBase
from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import UploadedFile

from annotations.spreadsheets.imports.formats.opening import size_check
from annotations.studies.files import study_file
from bugstudy.errors import Refusal

KEPT_SECONDS = 24 * 3600
MOST_WAITING = 5


@dataclass(frozen=True)
class Upload:
    token: str
    filename: str
    encoding: str
    # The study that it is for, or else the name and preset of the one to make.
    study_id: int | None
    name: str
    preset: str

    @property
    def path(self) -> Path:
        return study_file(self.study_id, "uploads", self.token)


def upload_store(
    *, session: SessionBase, file: UploadedFile, encoding: str, study_id: int | None, name: str = "", preset: str = ""
) -> Upload:
    size_check(file.size or 0)
    upload = Upload(secrets.token_hex(16), file.name or "file", encoding, study_id, name, preset)
    for old in upload.path.parent.iterdir():
        with suppress(FileNotFoundError):
            if old.stat().st_mtime < time.time() - KEPT_SECONDS:
                old.unlink()
    for fields in session.get("uploads", [])[: 1 - MOST_WAITING]:
        upload_discard(session=session, upload=Upload(**fields))
    _save_whole(file, upload.path)
    session["uploads"] = [*session.get("uploads", []), asdict(upload)]
    return upload


def _save_whole(file: UploadedFile, path: Path) -> None:
    try:
        FileSystemStorage(path.parent).save(path.name, file)
        # Moving a file to another volume, Django overlooks a write that a full disk cuts short.
        if path.stat().st_size != file.size:
            raise OSError(errno.ENOSPC, "No space left for the upload")
    except OSError:
        path.unlink(missing_ok=True)
        raise


def upload_get(session: SessionBase, token: str, study_id: int | None) -> Upload:
    for fields in session.get("uploads", []):
        upload = Upload(**fields)
        if upload.token == token and upload.study_id == study_id and upload.path.exists():
            return upload
    raise Refusal("That file has been imported already, or was uploaded too long ago. Upload it again.")


def upload_discard(*, session: SessionBase, upload: Upload) -> None:
    upload.path.unlink(missing_ok=True)
    session["uploads"] = [fields for fields in session.get("uploads", []) if fields["token"] != upload.token]
