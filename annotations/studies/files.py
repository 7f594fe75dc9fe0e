"""The files that the data folder holds for a study. Each is named for its study, so that deleting that finds it."""

from contextlib import suppress
from pathlib import Path

from django.conf import settings

from bugstudy.home import private_folder

FOLDERS = ("packages", "uploads")


def study_file(study_id: int | None, folder: str, name: str) -> Path:
    """The path for a file in one of FOLDERS. A study that is not made yet has no id."""
    return private_folder(settings.BUGSTUDY_HOME / folder) / (f"study-{study_id}-{name}" if study_id else name)


def study_files_remove(study_id: int, *other_names: str) -> None:
    for folder in (settings.BUGSTUDY_HOME / name for name in FOLDERS):
        for path in [*folder.glob(f"study-{study_id}-*"), *(folder / Path(name).name for name in other_names)]:
            with suppress(FileNotFoundError):
                path.unlink()
