"""A rater's submit-and-next on a real server, while it has other work."""

import secrets
import sqlite3
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from multiprocessing import get_context
from typing import Any

import requests

from benchmarks.stalls.bench import Bench, inside
from tests.github_standin import StandIn
from tests.lab.load import add_repository
from tests.model_standin import ModelStandIn
from tests.processes import DATABASE_FILE, ROOT, Installation
from tests.servers import wait_until

SUBMISSIONS, AT_A_TIME, PAUSE_SECONDS = 300, 20, 0.01
HEAVY_PAGES = [
    "wide/findings/",
    "wide/findings/claims/",
    "wide/findings/tables/root_cause-spearman/",
    "wide/agreement/kappas.json",
    "usual/findings/tables.xlsx",
    "usual/findings/tables/root_cause/figure.pdf",
    "usual/export/package/methods/",
    "usual/export/download/?content=decisions&format=xlsx&with_text=on",
]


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
        keys = installation.run(*inside("visits", "keys('lead', 'rater-a')")).stdout.split()
        self.lead, self.rater = Visitor(url, *keys[:2]), Visitor(url, *keys[2:])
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
        raise RuntimeError("The job keeps ending before a few submissions do. Use a larger --scale.")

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
def _serving(installation: Installation) -> Iterator[Server]:
    with installation.up() as up, ProcessPoolExecutor(1, get_context("spawn")) as client:
        (server := Server(installation, up.url, client)).rate()
        yield server


def _p95(seconds: list[float]) -> float:
    return 1000 * statistics.quantiles(seconds, n=20)[-1]


def latency(bench: Bench) -> None:
    count = bench.size(SUBMISSIONS)
    with StandIn() as github, ModelStandIn(latency=0.02) as model:
        add_repository(github, "apache/tvm", 4000)
        github.add("synthetic/tiny")
        installation = bench.new("usual", "wide", "open", **github.environment, **model.environment)
        with _serving(installation) as server:
            server.sql("UPDATE accounts_user SET is_superuser = 1 WHERE username = 'lead'")

            def post(path: str, **options: Any) -> Callable[[], object]:
                return lambda: server.lead.call("POST", path, **options)

            jobs = {
                "a package": post("/studies/usual/export/package/", data={"all_figures": "on"}),
                "a training": post("/studies/usual/agreement/suggestions/train/"),
                "a scrape": post("/api/v1/studies/tiny/scrapes/", json={"project": "TVM"}),
                "a model run": post("/api/v1/studies/usual/model-runs/", json={"model": "stand-in", "private": "send"}),
            }
            quiet = [each for _ in range(count // AT_A_TIME // 2) for each in server.rate()]
            busy = {name: server.during_a_job(start, count) for name, start in jobs.items()}
            pages = [lambda path=path: server.lead.call("GET", f"/studies/{path}") for path in HEAVY_PAGES]
            busy["eight heavy pages"] = server.during_requests(pages, count)
            quiet += [each for _ in range(count // AT_A_TIME // 2) for each in server.rate()]
    for name, seconds in busy.items():
        times = _p95(seconds) / _p95(quiet)
        line = f"p95 during {name}: {_p95(seconds):.1f} ms of {len(seconds)}; quiet: {_p95(quiet):.1f} ms"
        bench.report(f"{line}; {times:.1f} times (goal 3)", times <= 3)


def writes(bench: Bench) -> None:
    """A save that fails stops the benchmark."""
    installation, count = bench.new("rated", "open"), bench.size(20_000)
    rows = (f"https://github.com/synthetic/imported/pull/{n + 1},{'Some text. ' * 180},Crash\n" for n in range(count))
    (file := bench.scratch / "labels.csv").write_text("url,body,symptom\n" + "".join(rows))
    command = ["import_labels", file, "--study", "imported", "--body", "body", "--label", "symptom", "--new-codes"]
    with _serving(installation) as server:
        [(round_id,)] = server.sql(
            "SELECT r.id FROM annotations_round r JOIN annotations_study s ON s.id = study_id WHERE slug = 'rated'"
        )
        work = {
            "an import": lambda: installation.run(*command),
            "a close": lambda: server.lead.call("POST", f"/studies/rated/rounds/{round_id}/close/"),
        }
        for name, request in work.items():
            seconds = server.during_requests([request], 0)
            line = f"During {name} of {count:,} items, {len(seconds)} saves and none failed"
            bench.report(f"{line}; the slowest took {max(seconds):.1f} s", True)
        assert server.sql(f"SELECT state FROM annotations_round WHERE id = {round_id}") == [("closed",)]


def soak(bench: Bench) -> None:
    done = subprocess.run([sys.executable, "-m", "benchmarks.soak", "sqlite", "--short"], cwd=ROOT, check=False)
    bench.report("The short soak loses nothing", done.returncode == 0)
