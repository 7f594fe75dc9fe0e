"""Measures requests, a command or `bugstudy.load` inside an installation, of either release. It needs Linux and SQLite.

    python meter.py RESULTS requests FILE | command NAME ARGUMENT… | frames PATTERN TABLES

Each result is added to the file RESULTS as a line of JSON.
"""

import gc
import inspect
import json
import os
import re
import resource
import sqlite3
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from django.core.cache import caches
from django.db import connection, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.backends.utils import CursorWrapper

import bugstudy
from bugstudy import launcher
from bugstudy.errors import Refusal

# A GET is repeated unless it is long, and the least time counts.
MOST_REPEATS, ENOUGH_SECONDS, LONG_SECONDS = 5, 2, 8
# For the methods of `bugstudy.load` that need an argument.
FRAME_ARGUMENTS = {"id": "root_cause", "dimension": "root_cause", "size": 100}


class Meter:
    """Counts this process's queries, and times each hold of the write lock."""

    def __init__(self, results: Path) -> None:
        self.results, self.queries, self.longest_hold = results, 0, 0.0
        self._locked_at: float | None = None
        self._after(DatabaseWrapper, "_start_transaction_under_autocommit", self._began)
        self._after(DatabaseWrapper, "_commit", self._ended)
        self._after(DatabaseWrapper, "_rollback", self._ended)
        self._after(CursorWrapper, "_execute_with_wrappers", self._queried)

    @staticmethod
    def _after(owner: type, name: str, note: Callable[..., None]) -> None:
        original = getattr(owner, name)

        def noted(*arguments: Any, **options: Any) -> Any:
            began, result = time.perf_counter(), original(*arguments, **options)
            note(began, *arguments)
            return result

        setattr(owner, name, noted)

    def _began(self, _: float, database: DatabaseWrapper) -> None:
        if database.transaction_mode == "IMMEDIATE" and _is_in_use(database):
            self._locked_at = time.perf_counter()

    def _ended(self, *_: object) -> None:
        if self._locked_at:
            self._held_since(self._locked_at)
        self._locked_at = None

    def _queried(self, began: float, cursor: CursorWrapper, sql: str, *_: object) -> None:
        self.queries += 1
        if sql.startswith(("INSERT", "UPDATE", "DELETE")) and _is_in_use(cursor.db):
            self._held_since(began)

    def _held_since(self, began: float) -> None:
        self.longest_hold = max(self.longest_hold, time.perf_counter() - began)

    def report(self, name: str, times: list[float], outcome: object) -> None:
        megabytes = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) // 1024
        result = {
            "name": name,
            "outcome": str(outcome),
            "seconds": min(times),
            "first_seconds": times[0],
            "megabytes": megabytes,
        }
        with self.results.open("a") as file:
            print(json.dumps(result | {"queries": self.queries, "lock_seconds": self.longest_hold}), file=file)

    def measure_apart(self, name: str, work: Callable[[], object], warm_up: Callable[[], object], once: bool) -> None:
        """Measures `work` in a process of its own, whose changes to the database are thrown away."""
        connection.close()
        gc.freeze()
        if child := os.fork():
            if os.waitpid(child, 0)[1]:
                self.report(name, [0], "failed")
            for ending in ("-wal", "-shm"):
                Path(f"{connection.settings_dict['NAME']}{ending}").unlink(missing_ok=True)
            return
        try:
            with _changes_only_in_the_log():
                self.longest_hold = 0
                warm_up()
                # The first time counts what a process would otherwise have kept from the visit before.
                for cache in caches.all():
                    cache.clear()
                times: list[float] = []
                while not times or (not once and _needs_repeating(times)):
                    # As a server does between two slow requests.
                    gc.collect()
                    gc.freeze()
                    self.queries, began = 0, time.process_time()
                    outcome = work()
                    times.append(time.process_time() - began)
                self.report(name, times, outcome)
                os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)


def _is_in_use(database: DatabaseWrapper) -> bool:
    """A restore builds its database elsewhere, where nobody waits for it."""
    return Path(database.settings_dict["NAME"]) == Path(os.environ["BUGSTUDY_HOME"], "bugstudy.sqlite3")


def _needs_repeating(times: list[float]) -> bool:
    return len(times) < MOST_REPEATS and sum(times[1:]) < ENOUGH_SECONDS and times[0] < LONG_SECONDS


@contextmanager
def _changes_only_in_the_log() -> Iterator[None]:
    """SQLite copies its write-ahead log into the database when the log is long, or when the last connection closes."""
    connection.settings_dict["OPTIONS"]["init_command"] += ";PRAGMA wal_autocheckpoint=0"
    other = sqlite3.connect(connection.settings_dict["NAME"])
    other.execute("SELECT 1 FROM sqlite_master").fetchall()
    yield


def requests(meter: Meter, path: str) -> None:
    """Each address is asked once before, so that loading libraries and templates is not counted."""
    # As the server of either release does for its slow pages.
    os.environ["OMP_NUM_THREADS"] = "1"
    launcher.set_up_django()
    from django.test import Client

    from bugstudy.accounts.models import User
    from bugstudy.accounts.services import api_token_create
    from bugstudy.jobs.models import Job
    from bugstudy.jobs.runner import job_run

    clients, tokens = {}, {}
    for user in User.objects.all():
        clients[user.username] = client = Client(headers={"Host": "localhost"}, raise_request_exception=False)
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        tokens[user.username] = api_token_create(user=user, name="benchmark", can_write=True)
    # This loads the routes and views once, for all the requests.
    clients["lead"].get("/")
    clients["lead"].get("/api/v1/")

    def send(request: dict[str, Any]) -> int:
        method = request["method"]
        options: dict[str, Any] = {"data": request["body"]} if method == "POST" else {}
        if request["address"].startswith("/api/"):
            options |= {"headers": {"Authorization": f"Bearer {request['token'] or tokens[request['user']]}"}}
            options |= {"content_type": "application/json"} if method == "POST" else {}
        response = getattr(clients[request["user"]], method.lower())(request["address"], **options)
        for _ in response.streaming_content if response.streaming else ():
            pass
        if method == "POST" and request["body"]:
            for job in Job.objects.due():
                job_run(job.id)
                job.refresh_from_db()
                assert job.state == "done", job.message
        return response.status_code

    def warm_up(request: dict[str, Any]) -> None:
        if request["method"] == "GET":
            send(request)
            return
        with transaction.atomic():
            send(request | {"body": {}})
            transaction.set_rollback(True)
        meter.longest_hold = 0

    for request in json.loads(Path(path).read_text()):
        work = partial(send, request), partial(warm_up, request)
        meter.measure_apart(request["name"], *work, once=request["method"] == "POST")


def command(meter: Meter, name: str, *arguments: str) -> None:
    """The time includes Python's start, and that of any process that the command waited for."""
    sys.argv, outcome = ["bugstudy", *arguments], 0
    try:
        launcher.main()
    except SystemExit as exit:
        outcome = exit.code or 0
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    meter.report(name, [sum(usage.ru_utime + usage.ru_stime for usage in usages)], outcome)


def frames(meter: Meter, pattern: str, table_ids: str) -> None:
    """Each frame, method and table is the first that is asked of a study that has just been loaded."""
    launcher.set_up_django()
    import matplotlib.figure  # noqa: F401
    import scipy.stats  # noqa: F401

    def measure(name: str, work: Callable[[], object]) -> None:
        def outcome() -> str:
            try:
                work()
            except Refusal:
                return "refused"
            return "0"

        if re.search(pattern, name):
            meter.measure_apart(name, outcome, connection.ensure_connection, once=True)

    measure("bugstudy.load()", partial(bugstudy.load, "study"))
    study = bugstudy.load("study")
    for name, member in vars(type(study)).items():
        if isinstance(member, cached_property):
            measure(f"bugstudy.load().{name}", partial(getattr, study, name))
        elif callable(member) and not name.startswith("_"):
            needed = [each.name for each in inspect.signature(member).parameters.values() if each.default is each.empty]
            measure(f"bugstudy.load().{name}()", partial(member, study, *map(FRAME_ARGUMENTS.__getitem__, needed[1:])))
    for id in json.loads(Path(table_ids).read_text()):
        measure(f"bugstudy.load().table({id!r})", partial(study.table, id))


if __name__ == "__main__":
    part = {part.__name__: part for part in (requests, command, frames)}[sys.argv[2]]
    part(Meter(Path(sys.argv[1])), *sys.argv[3:])
