"""Run a job from a command, with its progress on stderr."""

import threading
import time
from contextlib import closing

from django.db import connection
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from bugstudy.errors import Refusal
from bugstudy.failures import DATABASE_OUTAGE
from bugstudy.jobs.models import Job
from bugstudy.jobs.runner import job_run


def job_follow(job: Job) -> Job:
    """Do the job here, or watch the worker that took it first, until it ends. A failure is a refusal."""
    stop = threading.Event()
    display = threading.Thread(target=_show_progress, args=[job.id, stop], daemon=True)
    display.start()
    try:
        while not job.is_finished:
            job_run(job.id)
            job.refresh_from_db()
            if not job.is_finished:
                time.sleep(0.2)
    finally:
        stop.set()
        display.join()
    if job.state != Job.State.DONE:
        raise Refusal(job.message)
    return job


def _show_progress(job_id: int, stop: threading.Event) -> None:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    shown_message = ""
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with progress, closing(connection):
        bar = progress.add_task("", total=None)
        while not stop.wait(0.5):
            try:
                job = Job.objects.filter(id=job_id).unfinished().first()
            except DATABASE_OUTAGE:
                connection.close()
                continue
            if job:
                progress.update(bar, description=job.title, completed=job.done, total=job.total)
                if job.message and job.message != shown_message:
                    console.print(shown_message := job.message)
