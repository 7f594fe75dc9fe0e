"""The one Celery task, and the watch that finds the jobs to give it."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from celery.signals import worker_init, worker_ready
from celery.worker.state import reserved_requests
from django.db import connection
from django.utils import timezone

from bugstudy.celery import RUN_JOB, app
from bugstudy.failures import DATABASE_OUTAGE
from bugstudy.jobs.models import Job, Worker
from bugstudy.jobs.runner import job_run
from bugstudy.jobs.services import job_announce
from bugstudy.upgrading import prepare_database_or_exit

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_SIGNS_OF_LIFE = 10


@app.task(name=RUN_JOB)
def run_job(job_id: int) -> None:
    job_run(job_id)


def repeat(action: Callable[[], object], *, seconds: float) -> None:
    while True:
        try:
            action()
        except DATABASE_OUTAGE as error:
            logger.warning("Waiting for the database: %s", error)
            connection.close()
        except Exception:
            # Nothing would start this thread again, and the worker would then find no job while it seemed well.
            logger.exception("The worker could not read or write the job tables, and will try again.")
            connection.close()
        time.sleep(seconds)


def due_job_ids() -> list[int]:
    return list(Job.objects.due().order_by("run_after").values_list("id", flat=True))


def keep_showing_life(name: str) -> None:
    def show_life() -> None:
        Worker.objects.update_or_create(name=name, defaults={"seen_at": timezone.now()})

    threading.Thread(
        target=repeat, args=[show_life], kwargs={"seconds": SECONDS_BETWEEN_SIGNS_OF_LIFE}, daemon=True
    ).start()


@worker_init.connect
def check_the_database(**_: Any) -> None:
    prepare_database_or_exit()


def announce_due_jobs(slots: int) -> None:
    """Only as many as this worker could take, or the messages would pile up in Redis behind a long scrape."""
    for job_id in due_job_ids()[: max(slots - len(reserved_requests), 0)]:
        job_announce(job_id)


@worker_ready.connect
def watch_for_due_jobs(sender: Any, **_: Any) -> None:
    """Postponed jobs, a dead worker's jobs and those that Redis forgot have no message. Send one."""
    announce = partial(announce_due_jobs, sender.controller.concurrency)
    keep_showing_life(sender.hostname)
    threading.Thread(target=repeat, args=[announce], kwargs={"seconds": 3}, daemon=True).start()


def work_without_a_broker() -> None:
    def run_due_jobs() -> None:
        for job_id in due_job_ids():
            run_job.apply([job_id])

    keep_showing_life(f"embedded@{socket.gethostname()}")
    repeat(run_due_jobs, seconds=0.5)
