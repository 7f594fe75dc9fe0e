"""Slow requests are answered by other processes, and nobody can tell."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from waitress.server import create_server

from bugstudy.failures import CROWDED_MESSAGE, OUTAGE_MESSAGE
from bugstudy.management.commands.up import SERVER_OPTIONS
from bugstudy.serving import limits, pool
from bugstudy.serving.pool import Pool
from bugstudy.serving.routing import is_slow
from bugstudy.serving.uploads import _Body
from bugstudy.web.slow import POOL_LOAD, PoolLoad
from tests.processes import Installation, children_of
from tests.servers import wait_until


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/studies/a/findings/", True),
        ("/studies/a/export/download/", True),
        ("/api/v1/studies/a/agreement", True),
        ("/api/v1/studies/a/export/", True),
        ("/api/v1/studies/a/annotations/", False),
        ("/studies/a/label/submit/", False),
        ("/static/logo.svg", False),
    ],
)
def test_a_raters_requests_never_wait_for_those_processes(path, expected):
    assert is_slow(path) == expected


def test_too_many_slow_requests_are_turned_away_before_they_take_every_thread(rf):
    statuses = []
    [body] = Pool(0, 0).answer(rf.get("/").environ, lambda status, _: statuses.append(status))
    assert (statuses, CROWDED_MESSAGE in body.decode()) == (["503 Service Unavailable"], True)


def pool_serving(monkeypatch, view):
    """A pool of one real process, whose only view has this body."""
    program = f"""
import time
from django.db import OperationalError
from bugstudy.serving import child

def application(environ, start_response):
    start_response("200 OK", [])
    {view}

child.WSGIHandler = lambda: application
child._serve()
"""
    monkeypatch.setattr(
        pool, "start_module", lambda _, **pipes: subprocess.Popen([sys.executable, "-c", program], **pipes)
    )
    return Pool(1, 8)


@contextmanager
def served(processes):
    """The pool behind a real waitress with two threads, which gives its address."""
    server = create_server(processes.answer, host="127.0.0.1", port=0, **SERVER_OPTIONS | {"threads": 2})
    threading.Thread(target=server.run, daemon=True).start()
    yield f"http://127.0.0.1:{server.effective_port}/"
    processes.close()
    server.trigger.pull_trigger(server.close)


def test_a_download_that_fails_says_why_and_gives_no_part_of_the_file(rf, monkeypatch):
    statuses = []
    processes = pool_serving(monkeypatch, 'yield from [b"a row"] * 3; raise OperationalError')
    answer = b"".join(processes.answer(rf.get("/").environ, lambda status, _: statuses.append(status))).decode()
    assert (statuses, OUTAGE_MESSAGE in answer, "a row" in answer) == (["503 Service Unavailable"], True, False)


def test_downloads_that_are_not_being_read_hold_no_process_and_no_thread(monkeypatch):
    with served(pool_serving(monkeypatch, "yield from [bytes(2**20)] * 30")) as url:
        paused = [requests.get(url, stream=True, timeout=60) for _ in range(4)]
        assert [len(each.content) for each in paused] == [30 * 2**20] * 4


def test_slow_work_stops_when_its_reader_leaves_and_at_its_deadline(monkeypatch):
    processes = pool_serving(monkeypatch, 'time.sleep(600); yield b""')
    with served(processes) as url:
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as reader:
            reader.sendall(b"GET / HTTP/1.1\r\nHost: testserver\r\n\r\n")
            wait_until(lambda: processes.load().busy)
        wait_until(lambda: not processes.load().busy)

        monkeypatch.setattr(limits, "MINUTES_ALLOWED", 0.01)
        response = requests.post(url, headers={"Host": "testserver"}, timeout=60)
        assert (response.status_code, limits.STOPPED_MESSAGE in response.text) == (503, True)


def test_the_status_page_shows_processes_that_are_stuck(team):
    client = team.client(team.lead)
    pages = [client.get("/status/", **{POOL_LOAD: lambda busy=busy: PoolLoad(3, busy, 90)}).text for busy in (2, 3)]
    assert ["has been busy for 90 seconds" in page for page in pages] == [False, True]


def test_a_paused_redis_does_not_hold_up_the_start_of_a_job(redis_server):
    program = """
import os, signal, sys
from bugstudy.celery import RUN_JOB, app
from kombu.exceptions import OperationalError

app.send_task(RUN_JOB, [1], ignore_result=True)
os.kill(int(sys.argv[1]), signal.SIGSTOP)
try:
    app.send_task(RUN_JOB, [1], ignore_result=True)
except OperationalError:
    print("gave up")
"""
    call, variables = [sys.executable, "-c", program, str(redis_server.process.pid)], {"REDIS_URL": redis_server.url}
    variables["DJANGO_SETTINGS_MODULE"] = "bugstudy.settings"
    assert subprocess.check_output(call, env=os.environ | variables, timeout=50, text=True) == "gave up\n"


@pytest.mark.django_db(transaction=True)
def test_only_a_signed_in_persons_large_body_is_stored(team):
    session = team.client(team.lead).cookies["bugstudy_session"].value
    for cookies, stored in (("", 0), ("bugstudy_session=madeupkey", 0), (f"bugstudy_session={session}", 3_000_000)):
        (body := _Body(2**19, cookies, 3_000_000)).append(bytes(3_000_000))
        assert (len(body), len(body.getfile().read())) == (3_000_000, stored)
        body.close()


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="finds the server's children in /proc")
def test_an_upload_arrives_whole_and_a_process_that_died_is_replaced(tmp_path):
    content = b"url,symptom\n" + b"https://github.com/a/b/pull/1,Crash\n" * 100_000
    with Installation(tmp_path).up() as server, requests.Session() as browser:
        upload = {"url": f"{server.url}/import/", "files": {"file": ("labels.csv", content)}, "allow_redirects": False}
        assert "sign-in" in browser.post(**upload).headers["Location"]
        browser.get(server.link)
        browser.get(upload["url"])

        [child] = children_of(server.process.pid)
        os.kill(child, signal.SIGKILL)
        wait_until(lambda: ") Z" in Path(f"/proc/{child}/stat").read_text())

        assert browser.post(**upload, data={"csrfmiddlewaretoken": browser.cookies["csrftoken"]}).status_code == 302
    assert [path.read_bytes() == content for path in tmp_path.glob("uploads/*")] == [True]


def test_a_process_frees_what_a_request_left_in_a_reference_cycle(rf, monkeypatch):
    view = (
        "import gc, weakref; gc.disable(); "
        'yield str([each() for each in vars(child).setdefault("left", [])]).encode(); '
        'cycle = type("Study", (), {})(); cycle.itself = cycle; child.left.append(weakref.ref(cycle))'
    )
    processes = pool_serving(monkeypatch, view)
    answers = [b"".join(processes.answer(rf.get("/").environ, lambda *_: None)) for _ in range(2)]
    assert answers == [b"[]", b"[None]"]
