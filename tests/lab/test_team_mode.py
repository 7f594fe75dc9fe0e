import itertools
import json
import os
import re
import shutil
import subprocess
import threading
import tomllib
from contextlib import closing, contextmanager

import psycopg2
import pytest
import requests

from bugstudy.failures import OUTAGE_MESSAGE
from tests.conftest import missing
from tests.github_standin import StandIn
from tests.lab.deployments import SERVICES, Embedded, TeamMode
from tests.lab.load import Load, add_repository
from tests.processes import ROOT
from tests.servers import wait_until


def compose_config(**variables):
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(compose[0]) or subprocess.run([*compose, "version"], capture_output=True).returncode:
        missing("needs Docker Compose")
    call = [*compose, "--env-file", os.devnull, "config", "--format=json"]
    environment = {name: value for name, value in os.environ.items() if name != "POSTGRES_PASSWORD"} | variables
    return subprocess.run(call, cwd=ROOT, env=environment, capture_output=True, text=True)


def test_the_compose_file_is_valid_has_no_secret_and_publishes_only_the_web_server():
    assert "POSTGRES_PASSWORD" in compose_config().stderr

    services = json.loads(compose_config(POSTGRES_PASSWORD="of/my@own").stdout)["services"]

    ports = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]
    assert ports == [("web", "127.0.0.1")]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    assert services["worker"]["environment"]["PGPASSWORD"] == services["db"]["environment"]["POSTGRES_PASSWORD"]


def test_compose_passes_on_every_variable_that_the_settings_read():
    read = set(re.findall(r'env\.\w+\("(\w+)"', (ROOT / "bugstudy/settings.py").read_text()))
    assert read - SERVICES["worker"]["environment"].keys() == {"BUGSTUDY_HOME"}


def test_the_image_is_given_what_the_package_is_built_from_and_nothing_else():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    first, *rest = re.findall(r"^[^#\n].*", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    needed = {"README.md", "pyproject.toml", "requirements.txt", *wheel["packages"], *wheel["force-include"]}
    assert (first, {line[1:] for line in rest if line.startswith("!")}) == ("*", needed)


@pytest.fixture
def github():
    with StandIn() as github:
        add_repository(github, "apache/tvm", 400)
        add_repository(github, "pytorch/glow", 400)
        yield github


@contextmanager
def scrape_held_midway(load, github, project, once_queued=lambda: None):
    """The block runs while a worker waits for its fourth answer from GitHub."""
    requests_seen, is_held, is_free = itertools.count(1), threading.Event(), threading.Event()

    def hold(request):
        if next(requests_seen) == 4:
            is_held.set()
            is_free.wait()
        return False

    github.hooks.append(hold)
    load.scrape(project)
    once_queued()
    try:
        assert is_held.wait(120)
        yield
    finally:
        is_free.set()


def test_team_mode_loses_nothing_when_each_of_its_parts_dies(github, postgresql, redis_server, tmp_path):
    variables = {"redis_url": redis_server.url, "BUGSTUDY_JOB_LEASE_SECONDS": "3", **github.environment}
    with TeamMode(tmp_path / "home", database_url=postgresql.new_database(), **variables) as lab:
        assert lab.is_healthy("web")
        wait_until(lambda: lab.is_healthy("worker", "worker-1"), 120)
        assert not lab.is_healthy("worker", "worker-3")

        with Load(lab, raters=4, items_each=2000, pause=0.3) as load:
            with scrape_held_midway(load, github, "TVM"):
                load.wait_for_labels(20)
                assert not load.failures
                for name in lab.commands:
                    lab.kill(name)
                redis_server.stop()
            redis_server.start()
            for name in lab.commands:
                lab.start(name)
            load.wait_for_jobs()

            # No message announces this job, and the workers have to find Redis again by themselves.
            redis_server.stop()
            with scrape_held_midway(load, github, "Glow", once_queued=redis_server.start):
                postgresql.stop()
            wait_until(lambda: load.failures[OUTAGE_MESSAGE])
            postgresql.start()
            load.wait_for_labels(20)

        load.assert_nothing_is_lost(github.repositories)


def execute(database_url, statement):
    with closing(psycopg2.connect(database_url)) as database:
        database.autocommit = True
        database.cursor().execute(statement)


def test_a_server_that_starts_in_an_outage_does_not_serve_another_releases_database(postgresql, tmp_path):
    server, name = (url := postgresql.new_database()).rsplit("/", 1)
    lab = TeamMode(tmp_path / "home", database_url=url, redis_url="")
    lab.commands = {"web": lab.commands["web"]}
    execute(url, "INSERT INTO django_migrations (app, name, applied) VALUES ('jobs', '9999_next', now())")
    execute(f"{server}/postgres", f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")

    def status():
        return requests.get(f"{lab.url}/healthz", timeout=60).status_code

    with closing(lab):
        lab.start("web")
        assert wait_until(status) == 503
        execute(f"{server}/postgres", f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert {status() for _ in range(20)} == {503}
        assert "another release" in lab.log.read_text()
        execute(url, "DELETE FROM django_migrations WHERE name = '9999_next'")
        assert {status() for _ in range(20)} == {200}


def test_the_embedded_server_loses_nothing_when_it_is_killed(github, tmp_path):
    with Embedded(tmp_path / "home", BUGSTUDY_JOB_LEASE_SECONDS="3", **github.environment) as laptop:
        with Load(laptop, raters=4, items_each=2000, pause=0.3) as load:
            with scrape_held_midway(load, github, "TVM"):
                load.wait_for_labels(20)
                assert not load.failures
                laptop.kill("web")
            laptop.start("web")
            load.wait_for_labels(20)

        load.assert_nothing_is_lost(github.repositories[:1])
