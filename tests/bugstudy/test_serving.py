"""Slow requests are answered by other processes, and nobody can tell."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from bugstudy.failures import CROWDED_MESSAGE, OUTAGE_MESSAGE
from bugstudy.serving import pool
from bugstudy.serving.pool import Pool
from bugstudy.serving.routing import is_slow
from bugstudy.serving.uploads import _Body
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


@pytest.mark.parametrize(("parts", "is_begun"), [(0, False), (1, False), (2, True)])
def test_a_download_that_fails_says_why_or_is_broken_off(rf, monkeypatch, parts, is_begun):
    """Its process is a real one, whose only view fails as in an outage after so many parts."""
    program = f"""
from django.db import OperationalError
from bugstudy.serving import child

def application(environ, start_response):
    start_response("200 OK", [])
    yield from [b"part"] * {parts}
    raise OperationalError

child.WSGIHandler = lambda: application
child._serve()
"""
    monkeypatch.setattr(
        pool, "start_module", lambda _, **pipes: subprocess.Popen([sys.executable, "-c", program], **pipes)
    )
    statuses = []
    answer = Pool(1, 0).answer(rf.get("/").environ, lambda status, _: statuses.append(status))
    if is_begun:
        with pytest.raises(pool.BrokenOff):
            list(answer)
    else:
        assert OUTAGE_MESSAGE in b"".join(answer).decode()
    assert statuses == ["200 OK" if is_begun else "503 Service Unavailable"]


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
