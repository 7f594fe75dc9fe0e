"""A real server, with a rater who submits answers while it has other work."""

import secrets
import sqlite3
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import requests

from benchmarks.costs.studies import inside
from tests.processes import DATABASE_FILE, Installation
from tests.servers import wait_until

AT_A_TIME, PAUSE_SECONDS = 20, 0.01
HERE = Path(__file__).parent


class Visitor:
    def __init__(self, url: str, session: str, token: str) -> None:
        self.url, csrf = url, secrets.token_hex(16)
        cookies = f"bugstudy_session={session}; csrftoken={csrf}"
        self.headers = {"Cookie": cookies, "X-CSRFToken": csrf, "Authorization": f"Bearer {token}"}

    def call(self, method: str, path: str, http: Any = requests, **options: Any) -> requests.Response:
        answer = http.request(method, self.url + path, headers=self.headers, allow_redirects=False, **options)
        assert answer.ok, (path, answer.status_code, answer.text[:500])
        return answer


def _submissions(rater: Visitor) -> list[float]:
    """In a process of its own, so that the stand-in servers do not slow the client."""
    with requests.Session() as http:
        dimensions = rater.call("GET", "/studies/open/label/form/", http).json()["dimensions"]
        last_codes = {each["key"]: [each["codes"][-1]["id"]] for each in dimensions[:3]}
        task, seconds = rater.call("GET", "/studies/open/label/next/", http).json()["task"], []
        for _ in range(AT_A_TIME):
            time.sleep(PAUSE_SECONDS)
            body, began = {"task": task["id"], "answer": {"bugs": [last_codes]}, "seconds": 30}, time.perf_counter()
            task = rater.call("POST", "/studies/open/label/submit/", http, json=body).json()["task"]
            seconds.append(time.perf_counter() - began)
        return seconds


class Server:
    def __init__(self, installation: Installation, url: str, client: ProcessPoolExecutor) -> None:
        keys = installation.run(*inside(HERE / "raters.py", "prepare()")).stdout.split()
        self.lead, self.rater = Visitor(url, *keys[:2]), Visitor(url, *keys[2:])
        self.installation = installation
        self.database, self.client = installation.home / DATABASE_FILE, client

    def rate(self) -> list[float]:
        return self.client.submit(_submissions, self.rater).result()

    def sql(self, statement: str) -> list[Any]:
        with closing(sqlite3.connect(self.database, timeout=60)) as database, database:
            return database.execute(statement).fetchall()

    def job_states(self) -> set[str]:
        return {state for (state,) in self.sql("SELECT state FROM jobs_job")} - {"done", "cancelled"}

    def during_a_job(self, start: Callable[[], object], count: int) -> list[float]:
        """Only submissions that began and ended while it ran count. It is started again as often as that takes."""
        seconds: list[float] = []
        for _ in range(count):
            if not self.job_states():
                start()
            wait_until(lambda: "queued" not in self.job_states(), 120)
            batch = self.rate()
            states = self.job_states()
            assert "failed" not in states, self.sql("SELECT message FROM jobs_job")
            seconds += batch if states else []
            if len(seconds) >= count:
                self.sql("UPDATE jobs_job SET state = 'cancelled', lease = NULL, lease_until = NULL")
                time.sleep(1)
                return seconds
        raise RuntimeError("The job keeps ending before a few submissions do.")

    def during_requests(self, requests: list[Callable[[], object]], count: int) -> list[float]:
        """Each is repeated until there are `count` submissions, and the rater goes on until the last has ended."""
        enough, seconds = threading.Event(), []

        def repeat(request: Callable[[], object]) -> None:
            request()
            while not enough.is_set():
                request()

        with ThreadPoolExecutor(len(requests)) as pool:
            work = [pool.submit(repeat, request) for request in requests]
            try:
                while not all(each.done() for each in work):
                    if len(seconds) >= count:
                        enough.set()
                    seconds += self.rate()
            finally:
                enough.set()
        for each in work:
            each.result()
        return seconds


@contextmanager
def serving(installation: Installation) -> Iterator[Server]:
    with installation.up(stderr=subprocess.DEVNULL) as up, ProcessPoolExecutor(1, get_context("spawn")) as client:
        (server := Server(installation, up.url, client)).rate()
        yield server
