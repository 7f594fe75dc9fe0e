"""Claim a job, keep its lease, and record how it ended."""

import logging
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import Error, connection
from django.db.models import Case, F, Value, When
from django.utils import timezone
from django.utils.module_loading import import_string

from bugstudy.errors import Refusal
from bugstudy.failures import DATABASE_OUTAGE, FULL_DISK_MESSAGE, is_full_disk
from bugstudy.jobs.models import NOT_HELD, Job
from bugstudy.jobs.services import HANDLERS

logger = logging.getLogger(__name__)

# A job that kills its worker every time must not hold the queue for ever.
MOST_CLAIMS_WITHOUT_PROGRESS = 100
WAIT_FOR_SPACE = timedelta(minutes=1)


class Postpone(Exception):
    """Raised by a handler to free its worker. The job goes on from its checkpoint at `until`."""

    def __init__(self, message: str, *, until: datetime) -> None:
        super().__init__(message)
        self.until = until


class LeaseLost(Exception):
    """The job was cancelled, or another worker has taken it over."""


class Run:
    """One worker's hold on a job, as its handler sees it."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.arguments: dict[str, Any] = job.arguments
        self.checkpoint: dict[str, Any] = job.checkpoint
        self._held = Job.objects.filter(id=job.id, lease=job.lease)

    def report(self, *, done: int | None = None, total: int | None = None, message: str | None = None) -> None:
        """Save the progress and `self.checkpoint`. Call it inside the transaction that stores the work."""
        given = {"done": done, "total": total, "message": message}
        progress = {field: value for field, value in given.items() if value is not None}
        if not self._held.update(checkpoint=self.checkpoint, lease_until=_lease_end(), **progress):
            raise LeaseLost

    def tell(self, message: str, *, is_stalled: bool) -> None:
        """Say how a request is going. The checkpoint is left alone, as the work in hand is not stored yet."""
        if not self._held.update(message=message, is_stalled=is_stalled):
            raise LeaseLost

    def release(self, state: Job.State, **fields: Any) -> None:
        finished_at = None if state == Job.State.QUEUED else timezone.now()
        self._held.update(state=state, claims_without_progress=0, finished_at=finished_at, **NOT_HELD, **fields)

    @contextmanager
    def lease_renewed(self) -> Iterator[None]:
        stop = threading.Event()

        def renew() -> None:
            while not stop.wait(settings.JOB_LEASE_SECONDS / 3):
                try:
                    self._held.update(lease_until=_lease_end())
                except Error as error:
                    logger.warning("Could not renew the lease of job %s: %s", self.job.id, error)
                finally:
                    connection.close()

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            stop.set()


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)


def job_claim(job_id: int) -> Run | None:
    lease = uuid.uuid4()
    Job.objects.due().filter(id=job_id).update(
        state=Job.State.RUNNING,
        lease=lease,
        lease_until=_lease_end(),
        is_stalled=False,
        claimed_at=timezone.now(),
        done_when_claimed=F("done"),
        # A report alone is no progress: a job may begin anew each time, and die at the same place.
        claims_without_progress=Case(
            When(done__gt=F("done_when_claimed"), then=Value(1)), default=F("claims_without_progress") + 1
        ),
    )
    job = Job.objects.filter(id=job_id, lease=lease).first()
    return Run(job) if job else None


def job_run(job_id: int) -> None:
    """Run the job if it is due and nobody else holds it. Any number of workers may try at once."""
    try:
        if run := job_claim(job_id):
            _handle(run)
    except DATABASE_OUTAGE as error:
        logger.warning("Job %s goes on when the database is back and its lease has run out: %s", job_id, error)
        connection.close()


def _handle(run: Run) -> None:
    try:
        if run.job.claims_without_progress > MOST_CLAIMS_WITHOUT_PROGRESS:
            raise Refusal(
                "This job keeps stopping without progress. Check the worker's log and memory, then resume it."
            )
        with run.lease_renewed():
            result = import_string(HANDLERS[run.job.kind])(run)
        run.release(Job.State.DONE, result=result or {})
    except LeaseLost:
        logger.info("Job %s was cancelled or taken over.", run.job.id)
    except Postpone as postponement:
        run.release(Job.State.QUEUED, run_after=postponement.until, message=str(postponement))
    except Refusal as refusal:
        run.release(Job.State.FAILED, message=str(refusal))
    except DATABASE_OUTAGE:
        raise
    except (KeyboardInterrupt, SystemExit):
        run.release(Job.State.QUEUED)
        raise
    except Exception as error:
        logger.exception("Job %s stopped.", run.job.id)
        if is_full_disk(error):
            message = f"{FULL_DISK_MESSAGE} The job then goes on by itself."
            run.release(Job.State.QUEUED, run_after=timezone.now() + WAIT_FOR_SPACE, message=message)
        else:
            run.release(Job.State.FAILED, message="BugStudy met an unexpected error. The server's log has the details.")
