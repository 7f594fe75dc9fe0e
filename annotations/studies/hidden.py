"""Hidden studies, which nobody sees. Their rows can be written or erased in short transactions, so no rater waits.

A package's import builds its study as a hidden one, and a deletion hides its study first. An undo moves models' runs
into one, to be erased with it.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.core.files import locks
from django.db import transaction
from django.utils import timezone

from annotations.models import Study, study_lock
from annotations.studies.erasing import hidden_study_erase
from annotations.studies.services import slug_check, study_create
from bugstudy.accounts.models import User

# For a hidden study with no lock file here: a job or another machine is at work on it, or it came with a backup.
ABANDONED_AFTER = timedelta(days=1)


def _lock_path(slug: str) -> Path:
    return settings.BUGSTUDY_HOME / f"{slug}.lock"


def _spare_slug() -> str:
    return f"hidden-{secrets.token_hex(16)}"


@contextmanager
def hidden_study(*, lead: User | None = None) -> Iterator[Study]:
    """Give a new, hidden study. It is erased at the block's end, unless `study_reveal` was called."""
    abandoned_studies_erase()
    path = _lock_path(slug := _spare_slug())
    try:
        with path.open("ab") as file:
            # The lock says that the study is still being built. It ends with the process.
            locks.lock(file, locks.LOCK_EX)
            with transaction.atomic():
                study = study_create(slug=slug, name="Hidden", lead=lead) if lead else Study(slug=slug)
                study.hidden_at = timezone.now()
                study.save()
            try:
                yield study
            finally:
                hidden_study_erase(study.id)
    finally:
        if not Study.objects.filter(slug=slug).exists():
            path.unlink(missing_ok=True)


def study_hide(study: Study) -> None:
    """Its slug is free at once. The caller goes on to erase it."""
    Study.objects.filter(id=study.id).update(slug=_spare_slug(), hidden_at=timezone.now())


@transaction.atomic
def study_reveal(study: Study, *, slug: str) -> None:
    study_lock(study)
    slug_check(slug)
    study.slug, study.hidden_at = slug, None
    study.save(update_fields=["slug", "hidden_at"])


def abandoned_studies_erase() -> None:
    """Erase the hidden studies that a killed process has left."""
    for study in Study.objects.exclude(hidden_at=None):
        path = _lock_path(study.slug)
        try:
            # On NFS, only a file that is open for writing can be locked.
            with path.open("r+b") as file:
                if not locks.lock(file, locks.LOCK_EX | locks.LOCK_NB):
                    continue
                hidden_study_erase(study.id)
        except FileNotFoundError:
            if study.hidden_at and study.hidden_at < timezone.now() - ABANDONED_AFTER:
                hidden_study_erase(study.id)
        with suppress(OSError):
            path.unlink()
