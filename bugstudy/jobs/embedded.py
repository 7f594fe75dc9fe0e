"""The worker inside `up`. It is a process of its own, so that a busy job does not slow the pages."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from bugstudy.launcher import set_up_django


@contextmanager
def embedded_worker() -> Iterator[None]:
    """Keep a worker alive for as long as the block runs."""
    stopping = threading.Event()
    # The worker reads this pipe to its end, which comes however the server stops, even by `kill -9`.
    worker_end, server_end = os.pipe()

    def supervise() -> None:
        # Waiting first lets the server have the processor for its first page.
        while not stopping.wait(1):
            subprocess.run([sys.executable, "-P", "-m", __name__], stdin=worker_end, env=environment, check=False)

    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    threading.Thread(target=supervise, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
        os.close(server_end)


def _stop_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)


def _work() -> None:
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: sys.exit())
    threading.Thread(target=_stop_with_the_server, daemon=True).start()
    set_up_django()
    from bugstudy.jobs.tasks import work_without_a_broker

    work_without_a_broker()


if __name__ == "__main__":
    _work()
