import errno
import logging
import sqlite3
import sys
from contextlib import closing

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connection
from django.test import Client
from django.urls import reverse

from annotations.spreadsheets.imports import views
from bugstudy import launcher
from bugstudy.failures import BUSY_MESSAGE, FULL_DISK_MESSAGE, HOST_MESSAGE, ReadableLog, failure_at_hand

pytestmark = pytest.mark.django_db


def disk_full(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def logged(caplog):
    [record] = caplog.records
    ReadableLog().filter(record)
    return logging.Formatter().format(record)


def test_an_upload_to_a_full_disk_says_so_on_the_page_and_in_one_line_of_the_log(team, monkeypatch, caplog):
    monkeypatch.setattr(views, "upload_store", disk_full)
    client = team.client(team.lead)
    client.raise_request_exception = False

    answer = client.post("/import/", {"file": SimpleUploadedFile("labels.csv", b"url,symptom")})

    assert (answer.status_code, FULL_DISK_MESSAGE in answer.text) == (503, True)
    assert logged(caplog) == "Service Unavailable: /import/ ([Errno 28] No space left on device)"


def test_a_command_on_a_full_disk_says_so(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["bugstudy", "check"])
    monkeypatch.setattr(launcher, "set_up_django", disk_full)
    with pytest.raises(SystemExit, match=FULL_DISK_MESSAGE):
        launcher.main()


def test_an_unknown_host_names_the_variable_to_set(client, caplog):
    answer = client.get("/", headers={"Host": "bugs.invalid"})
    assert (answer.status_code, HOST_MESSAGE in answer.text) == (400, True)
    assert logged(caplog) == f"Invalid HTTP_HOST header: 'bugs.invalid'. {HOST_MESSAGE}"


def test_a_form_that_is_too_large_says_so(client):
    answer = client.post(reverse("sign-in"), "username=" + "a" * 3_000_000, "application/x-www-form-urlencoded")
    assert "more than one form can hold" in answer.text


@pytest.mark.parametrize(
    ("origin", "advice"), [("https://testserver", "BUGSTUDY_URL"), ("http://testserver", "reload")]
)
def test_a_form_behind_an_undeclared_tls_proxy_is_not_called_expired(origin, advice):
    answer = Client(enforce_csrf_checks=True).post(reverse("sign-in"), headers={"Origin": origin})
    assert (answer.status_code, advice in answer.text) == (403, True)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite has one writer")
def test_a_save_that_waited_in_vain_for_another_writer_blames_that(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as writer, closing(sqlite3.connect(tmp_path / "db", 0)) as waiter:
        writer.execute("BEGIN IMMEDIATE")
        try:
            with connection.wrap_database_errors:
                waiter.execute("BEGIN IMMEDIATE")
        except OperationalError:
            failure = failure_at_hand()
    assert failure == (503, BUSY_MESSAGE)


def test_a_strangers_large_upload_is_not_read():
    (client := Client(enforce_csrf_checks=True)).cookies["csrftoken"] = "a" * 32
    answer = client.post("/import/", {"file": SimpleUploadedFile("labels.csv", bytes(3_000_000))})
    assert (answer.url, answer.wsgi_request._read_started) == (f"{reverse('sign-in')}?next=%2Fimport%2F", False)
