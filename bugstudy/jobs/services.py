"""Start, cancel, resume and dismiss jobs."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from bugstudy.accounts.models import User
from bugstudy.database.transactions import take_turns
from bugstudy.errors import Conflict
from bugstudy.jobs.models import NOT_HELD, Job

logger = logging.getLogger(__name__)

HANDLERS: dict[str, str] = {}
SHORT_WHEN: dict[str, Callable[[dict[str, Any]], bool]] = {}


def register(kind: str, handler: str, *, is_short: bool | Callable[[dict[str, Any]], bool] = False) -> None:
    """Name the function, by its dotted path, that takes a `Run` of this kind and returns the job's result.

    A short job is one that somebody waits for. Where that depends on its arguments, give a function of them.
    """
    HANDLERS[kind] = handler
    SHORT_WHEN[kind] = is_short if callable(is_short) else lambda _: is_short


def is_short(job: Job) -> bool:
    return job.kind in SHORT_WHEN and SHORT_WHEN[job.kind](job.arguments)


@transaction.atomic
def job_start(*, kind: str, title: str, arguments: dict[str, Any], scope: str = "", user: User | None = None) -> Job:
    """Queue a job, or return the same one if it is already under way. Arguments are stored: pass no secret."""
    if kind not in HANDLERS:
        raise LookupError(f"No app registered the job kind {kind!r}.")
    take_turns(f"start a job in {scope}")
    for job in Job.objects.unfinished().filter(kind=kind, scope=scope):
        if job.arguments == arguments:
            return job
    job = Job.objects.create(kind=kind, title=title, arguments=arguments, scope=scope, created_by=user)
    transaction.on_commit(partial(job_announce, job.id))
    return job


def job_cancel(*, job: Job) -> None:
    """A running job stops at its next report, and keeps its checkpoint."""
    Job.objects.unfinished().filter(id=job.id).update(
        state=Job.State.CANCELLED, finished_at=timezone.now(), message="Cancelled.", **NOT_HELD
    )


def job_resume(*, job: Job) -> None:
    Job.objects.filter(id=job.id, state__in=[Job.State.FAILED, Job.State.CANCELLED]).update(
        state=Job.State.QUEUED,
        run_after=timezone.now(),
        finished_at=None,
        message="",
        claims_without_progress=0,
        is_dismissed=False,
    )
    transaction.on_commit(partial(job_announce, job.id))


def job_dismiss(*, job: Job) -> None:
    if not Job.objects.filter(id=job.id).exclude(finished_at=None).update(is_dismissed=True):
        raise Conflict("The job is still under way. Cancel it first.")


def job_announce(job_id: int) -> None:
    """Tell the Celery workers. The embedded worker reads the table instead."""
    if not settings.REDIS_URL:
        return
    from kombu.exceptions import OperationalError

    from bugstudy.celery import RUN_JOB, app

    try:
        app.send_task(RUN_JOB, [job_id], expires=60, ignore_result=True)
    except OperationalError as error:
        logger.warning("Job %s waits until Redis is back: %s", job_id, error)
