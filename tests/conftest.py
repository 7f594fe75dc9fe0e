import gc
import os
import shutil
import sys
from functools import partial

import pytest
from django.conf import settings

from tests.databases import Replayed, migrated_database, new_installations_database
from tests.pace import is_quick, longest_first, needs_one_database
from tests.processes import ROOT, Installation


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    """Run everything on one large block of Python's stack, which saves about a tenth of the time.

    Python keeps its frames in blocks of 16 KB. It asks the system for a new block whenever a call does not fit, and
    gives it back when that call returns. Under pytest's and Django's deep stacks that happens millions of times.
    A function that claims just over 1 MB gets a block of 2 MB, and all calls below it use the rest.
    """

    def run():
        return config.pluginmanager.subset_hook_caller("pytest_cmdline_main", [sys.modules[__name__]])(config=config)

    run.__code__ = run.__code__.replace(co_stacksize=2**17)
    return run()


def pytest_itemcollected(item):
    if is_quick(item):
        item.add_marker("quick")
    if needs_one_database(item):
        item.add_marker("one_database")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    def uses_the_database(item):
        if item.get_closest_marker("installs"):
            return False
        return item.get_closest_marker("django_db") or {"db", "transactional_db", "live_server"} & {*item.fixturenames}

    # The others would only repeat what they did in the run on SQLite.
    if os.environ.get("TEST_DATABASE_URL"):
        config.hook.pytest_deselected(items=[item for item in items if not uses_the_database(item)])
        items[:] = filter(uses_the_database, items)
    items[:] = longest_first(items, getattr(config, "workerinput", {}).get("workercount", 1))


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: added to each test that uses nothing slow; see tests/pace.py")
    config.addinivalue_line("markers", "one_database: CI runs it on SQLite alone; see tests/pace.py")
    # Playwright's synchronous API keeps an event loop in the test's thread, which Django takes for async code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    # Tests run side by side, so a numerical library's threads would only fight for the cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The tests start hundreds of processes, each of which would compile the project anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # This process comes to hold every library and test, all of which a full collection has to scan.
    gc.set_threshold(50_000, 20, 20)


def pytest_collection_finish():
    # Everything that is loaded by now stays until the end, so the garbage collector need not look at it again.
    gc.freeze()


def missing(reason):
    """What a contributor's machine may lack, CI must have."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "paper").is_dir():
        missing("needs the reference data in ../shared")
    return folder


@pytest.fixture(scope="session")
def django_db_keepdb():
    """So that Django migrates on from the copy below. The database is a scratch one, which goes with the run."""
    return not os.environ.get("TEST_DATABASE_URL")


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings, django_db_keepdb):
    if django_db_keepdb:
        shutil.copy(migrated_database(), settings.DATABASES["default"]["TEST"]["NAME"])


@pytest.fixture(scope="session", autouse=True)
def installations_copy_their_database(tmp_path_factory):
    Installation.database_to_copy = partial(new_installations_database, tmp_path_factory.getbasetemp() / "migrated")


@pytest.fixture(scope="session")
def make_team():
    from tests.team import Team

    return Replayed(Team)


@pytest.fixture
def team(db, make_team):
    return make_team()


@pytest.fixture
def github(settings):
    """A stand-in GitHub on loopback, which the settings point at. See tests/github_standin."""
    from tests.github_standin import StandIn

    with StandIn() as github:
        settings.GITHUB_API_URL, settings.GITHUB_TOKEN = github.url, github.token
        yield github


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    # A busy machine is not a failure.
    expect.set_options(timeout=30_000)

    # The headless shell opens a tab in a quarter of the time, because it builds no window around it.
    names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        missing("needs Chromium on PATH")
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium, live_server):
    """`open_page(user)` is a signed-in tab in a browser of its own. A script error or CSP violation fails the test."""
    from django.test import Client

    contexts, faults = [], []

    def open_page(user=None, **options):
        options = {"viewport": {"width": 1280, "height": 800}, "base_url": live_server.url} | options
        contexts.append(context := chromium.new_context(**options))
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        if user:
            (client := Client()).force_login(user, "django.contrib.auth.backends.ModelBackend")
            cookies = client.cookies.items()
            context.add_cookies([{"name": name, "value": c.value, "url": live_server.url} for name, c in cookies])
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="session")
def postgresql():
    from tests.servers import FOR_SHORT_TESTS, PostgreSQL, postgresql_program

    if not postgresql_program("initdb"):
        missing("needs PostgreSQL's server programs")
    with PostgreSQL(*FOR_SHORT_TESTS) as server:
        yield server


@pytest.fixture
def redis_server():
    from tests.servers import Redis

    if not shutil.which("redis-server"):
        missing("needs redis-server on PATH")
    with Redis() as server:
        yield server
