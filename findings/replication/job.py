"""Make a package in the background. It waits in the data folder for the member who asked for it."""

import secrets
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings

from annotations.access.blindness import is_blind_to_a_screen, require_all_predictions, require_figures
from annotations.models import Member
from annotations.studies.files import study_file
from bugstudy.errors import Forbidden, Refusal
from bugstudy.home import private_folder
from bugstudy.jobs.models import Job, JobQuerySet
from bugstudy.jobs.runner import Run
from bugstudy.jobs.services import job_cancel, job_start
from findings.replication.choices import crossed_checked

JOB_KIND = "package"
KEPT_SECONDS = 24 * 3600


def package_guard(member: Member, *, is_handed_over: bool = False) -> None:
    """Check that the member may have a package: before its job starts, and again before its file is handed over."""
    require_figures(member)
    if is_blind_to_a_screen(member):
        raise Forbidden("The package tells which items a model included, so it is hidden from you while you rate.")
    require_all_predictions(member, is_handed_over=is_handed_over)


def package_jobs(member: Member) -> JobQuerySet:
    """The latest first."""
    return Job.objects.filter(kind=JOB_KIND, scope=member.study.job_scope, arguments__member_id=member.id).order_by(
        "-id"
    )


def package_start(
    *, member: Member, anonymous: bool, names: str, crossed: Sequence[str], all_figures: bool, private: str = "ask"
) -> Job:
    """It takes the place of one with other choices that the member has under way."""
    package_guard(member)
    arguments: dict[str, Any] = {
        "member_id": member.id,
        "anonymous": anonymous,
        "names": names,
        "private": private,
        "all_figures": all_figures,
    }
    arguments["crossed"] = crossed_checked(member.study, crossed)
    title, scope = f"Replication package of {member.study.name}", member.study.job_scope
    job = job_start(kind=JOB_KIND, title=title, arguments=arguments, scope=scope, user=member.user)
    for other in package_jobs(member).unfinished().exclude(id=job.id):
        job_cancel(job=other)
    return job


def package_file(job: Job) -> Path | None:
    """None if it made none, or that has since been cleared away."""
    name = job.result.get("file")
    return path if name and (path := _folder() / name).exists() and not _is_old(path) else None


def _folder() -> Path:
    return private_folder(settings.BUGSTUDY_HOME / "packages")


def _is_old(path: Path) -> bool:
    return path.stat().st_mtime < time.time() - KEPT_SECONDS


def _earlier_files_remove(member: Member) -> None:
    """Remove the member's earlier packages, and anyone's old ones."""
    replaced = [package_file(job) for job in package_jobs(member)]
    for path in _folder().iterdir():
        with suppress(FileNotFoundError):
            if path in replaced or _is_old(path):
                path.unlink()


def make(run: Run) -> dict[str, Any]:
    from findings.replication.writing import package_made

    choices = dict(run.arguments)
    member = Member.objects.get(id=choices.pop("member_id"))
    run.report(done=0, message="Reading the study.")

    def progress(done: int, total: int) -> None:
        run.report(done=done, total=total, message="Drawing the figures.")

    try:
        with package_made(viewer=member, progress=progress, **choices) as package:
            _earlier_files_remove(member)
            with (path := study_file(member.study_id, "packages", f"{secrets.token_hex(16)}.zip")).open("wb") as file:
                shutil.copyfileobj(package, file)
    except Refusal as refusal:
        if not refusal.has_choices:
            raise
        return {"questions": refusal.to_json()}
    if not Member.objects.filter(id=member.id).exists():
        # The study was deleted meanwhile.
        path.unlink(missing_ok=True)
    return {"file": path.name}
