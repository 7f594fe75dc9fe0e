"""The process that runs one job for a `Dispatcher`. When that stops, the job goes back to the queue."""

import os
import signal
import sys
import threading

from bugstudy.launcher import set_up_django
from bugstudy.processes import give_way
from bugstudy.upgrading import check_release_on_connecting


def _stop_with_the_dispatcher() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)


def _work(job_id: int) -> None:
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: sys.exit())
    give_way()
    threading.Thread(target=_stop_with_the_dispatcher, daemon=True).start()
    set_up_django()
    from bugstudy.jobs.runner import job_run

    check_release_on_connecting()
    job_run(job_id)


if __name__ == "__main__":
    _work(int(sys.argv[1]))
