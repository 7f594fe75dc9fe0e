import socket
import sqlite3
import ssl
import subprocess
import sys
from contextlib import closing

import pytest
import requests

from tests.lab.deployments import SERVICES, native
from tests.processes import ROOT, Installation
from tests.releases import RELEASES
from tests.servers import free_port, wait_until


@pytest.fixture
def installation(tmp_path):
    return Installation(tmp_path / "home")


def refusal(done):
    assert done.returncode != 0
    assert len(done.stderr.strip().splitlines()) == 1, done.stderr
    return done.stderr


def test_up_serves_signs_the_owner_in_and_runs_a_worker_that_ends_with_it(installation):
    with installation.up(stderr=subprocess.PIPE) as server, requests.Session() as browser:
        assert server.url.startswith("http://127.0.0.1:")
        assert browser.get(f"{server.url}/healthz").status_code == 200
        assert "This link works once" in browser.get(server.printed).text
        assert "Load the paper's 603 bugs" in browser.get(server.link).text
        assert "Traceback" not in browser.get(f"{server.url}/nowhere/").text
        assert browser.get(server.url, headers={"Host": "elsewhere.invalid"}).status_code == 400
        wait_until(lambda: "Alive" in browser.get(f"{server.url}/status/").text)
        assert [path.stat().st_mode & 0o777 for path in installation.home.glob("bugstudy.sqlite3*")] == [0o600] * 3
        assert "already running" in refusal(installation.run("up", "--no-browser", "--port", 0, check=False))
        backup = RELEASES[-1] / "backup.zip"
        assert "Stop its server" in refusal(installation.run("restore", backup, "--replace", check=False))

        server.process.kill()
        # The worker holds the server's pipes too, so they end only when it has.
        server.process.communicate(timeout=60)


def test_a_busy_port_is_one_clear_message(installation):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refusal(
            installation.run("up", "--no-browser", "--port", taken.getsockname()[1], check=False)
        )


def test_a_database_that_does_not_answer_is_one_clear_message(tmp_path):
    installation = Installation(tmp_path, DATABASE_URL=f"postgres://nobody@127.0.0.1:{free_port()}/none")
    assert "Check DATABASE_URL" in refusal(installation.run("sign_in_link", check=False))


def test_gunicorn_starts_during_an_outage_and_says_what_is_wrong(tmp_path):
    port = free_port()
    variables = {"DATABASE_URL": f"postgres://nobody@127.0.0.1:{free_port()}/none", "PYTHONPATH": str(ROOT)}
    web = Installation(tmp_path, native(SERVICES["web"]["command"]), **variables)
    with web.start(f"--bind=127.0.0.1:{port}") as server:
        try:
            [answer] = wait_until(lambda: [requests.get(f"http://127.0.0.1:{port}/healthz")])
        finally:
            server.terminate()
    assert (answer.status_code, "cannot be reached" in answer.text) == (503, True)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "bugstudy.sqlite3"),
        ("DATABASE_URL", "postgres://nobody:half/half@127.0.0.1/none"),
        ("REDIS_URL", "127.0.0.1:6379"),
        ("BUGSTUDY_JOB_LEASE_SECONDS", "0"),
    ],
)
def test_a_mistyped_variable_is_one_clear_message(tmp_path, name, value):
    assert refusal(Installation(tmp_path, **{name: value}).run("check", check=False)).startswith(f"{name} must be")


def test_a_data_folder_that_cannot_be_made_is_one_clear_message(tmp_path):
    (tmp_path / "file").touch()
    installation = Installation(tmp_path / "file" / "home", from_nothing=True)
    assert "Set BUGSTUDY_HOME" in refusal(installation.run("sign_in_link", check=False))


def test_a_database_from_a_newer_release_is_refused(installation):
    installation.run("sign_in_link")
    with closing(sqlite3.connect(installation.home / "bugstudy.sqlite3")) as database, database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('jobs', '9999_next', '2030-01-01')"
        )

    for command in ("sign_in_link", "migrate"):
        assert "newer release" in refusal(installation.run(command, check=False))
    for service in ("web", "worker"):
        variables = {"PYTHONPATH": str(ROOT), "GUNICORN_CMD_ARGS": f"--bind=127.0.0.1:{free_port()}"}
        done = Installation(installation.home, native(SERVICES[service]["command"]), **variables).run(check=False)
        assert (done.returncode, "newer release" in done.stderr, "Traceback" in done.stderr) == (3, True, False)


def test_behind_tls_the_deployment_checks_pass_and_cookies_are_secure(tmp_path):
    port = free_port()
    installation = Installation(tmp_path, BUGSTUDY_URL="https://bugs.invalid")
    assert "no issues (0 silenced)" in installation.run("check", "--deploy", "--fail-level=WARNING").stdout

    with installation.up(port) as server:
        link = server.link.replace("https://bugs.invalid", f"http://127.0.0.1:{port}")
        answer = requests.get(link, headers={"Host": "bugs.invalid"}, allow_redirects=False)

    assert {cookie.name: cookie.secure for cookie in answer.cookies} == {"bugstudy_session": True, "csrftoken": True}
    assert "max-age" in answer.headers["Strict-Transport-Security"]


def test_a_redis_whose_certificate_nobody_signed_is_told_nothing(tmp_path):
    own = tmp_path / "own.pem"
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ed25519", "-nodes", "-keyout", own, "-out", own]
    subprocess.run(["openssl", "req", "-x509", *key, *subject], check=True, capture_output=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(own)
    connect = [sys.executable, "-c", "from bugstudy.celery import app; app.connection().connect()"]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        address = f"rediss://:secret@127.0.0.1:{listener.getsockname()[1]}/0"
        with Installation(tmp_path, connect, REDIS_URL=address).start(cwd=ROOT, stderr=subprocess.DEVNULL) as client:
            try:
                with listener.accept()[0] as plain, pytest.raises(ssl.SSLError, match="UNKNOWN_CA"):
                    context.wrap_socket(plain, server_side=True)
            finally:
                client.kill()
