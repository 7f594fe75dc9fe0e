"""Give each due job a process of its own. Jobs wait only for others in their lane, so never short ones for long."""

import logging
import os
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable

from django.db import connection
from django.utils import timezone

from bugstudy.failures import DATABASE_OUTAGE
from bugstudy.jobs.models import Job, Worker
from bugstudy.jobs.services import is_short
from bugstudy.processes import start_module

logger = logging.getLogger(__name__)

JOBS_IN_A_LANE = 2
SECONDS_BETWEEN_SIGNS_OF_LIFE = 10


class Dispatcher:
    def __init__(self) -> None:
        # The jobs read this pipe to its end, which comes however this process stops, even by `kill -9`.
        self._their_end, self._own_end = os.pipe()
        self._running: dict[int, tuple[tuple[str, bool], subprocess.Popen[bytes]]] = {}

    def start_due_jobs(self, *, only_short: bool = False) -> None:
        self._running = {id: held for id, held in self._running.items() if held[1].poll() is None}
        taken = Counter(lane for lane, _ in self._running.values())
        for job in Job.objects.due().exclude(id__in=self._running).order_by("run_after").only("kind", "arguments"):
            lane = job.kind, is_short(job)
            if taken[lane] < JOBS_IN_A_LANE and (lane[1] or not only_short):
                taken[lane] += 1
                self._running[job.id] = lane, start_module("bugstudy.jobs.process", job.id, stdin=self._their_end)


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


def keep_doing(action: Callable[[], object], *, seconds: float) -> None:
    threading.Thread(target=repeat, args=[action], kwargs={"seconds": seconds}, daemon=True).start()


def keep_showing_life(name: str) -> None:
    def show_life() -> None:
        Worker.objects.update_or_create(name=name, defaults={"seen_at": timezone.now()})

    keep_doing(show_life, seconds=SECONDS_BETWEEN_SIGNS_OF_LIFE)


def work_without_a_broker(name: str) -> None:
    """In the background, for as long as this process lives."""
    keep_showing_life(name)
    keep_doing(Dispatcher().start_due_jobs, seconds=0.5)
