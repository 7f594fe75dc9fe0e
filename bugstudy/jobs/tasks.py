"""The one Celery task, and the watch that finds the jobs to give it."""

from functools import partial
from typing import Any

from celery.signals import worker_init, worker_ready
from celery.worker.state import reserved_requests

from bugstudy.celery import RUN_JOB, app
from bugstudy.jobs.dispatching import Dispatcher, keep_doing, keep_showing_life
from bugstudy.jobs.models import Job
from bugstudy.jobs.runner import job_run
from bugstudy.jobs.services import job_announce
from bugstudy.upgrading import prepare_database_or_exit


@app.task(name=RUN_JOB)
def run_job(job_id: int) -> None:
    job_run(job_id)


def due_job_ids() -> list[int]:
    return list(Job.objects.due().order_by("run_after").values_list("id", flat=True))


@worker_init.connect
def check_the_database(**_: Any) -> None:
    prepare_database_or_exit()


def announce_due_jobs(slots: int, dispatcher: Dispatcher) -> None:
    """Only as many as this worker could take, or the messages would pile up in Redis behind a long scrape."""
    if (free := slots - len(reserved_requests)) > 0:
        for job_id in due_job_ids()[:free]:
            job_announce(job_id)
    else:
        dispatcher.start_due_jobs(only_short=True)


@worker_ready.connect
def watch_for_due_jobs(sender: Any, **_: Any) -> None:
    """Postponed jobs, a dead worker's jobs and those that Redis forgot have no message. Send one."""
    keep_showing_life(sender.hostname)
    keep_doing(partial(announce_due_jobs, sender.controller.concurrency, Dispatcher()), seconds=2)
