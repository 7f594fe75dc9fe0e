import os
import sys

import pytest
from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.urls import URLResolver, get_resolver

from bugstudy import launcher
from bugstudy.database.releases import is_up_to_date
from tests.processes import ROOT, Installation

FIRST_PAGES = """
import sys, bugstudy.launcher, django.template.loader, django.urls
bugstudy.launcher.set_up_django()
from bugstudy.management.commands import up
up.Application(processes=1, most_waiting=0)
django.urls.resolve(django.urls.reverse("home")).func, django.template.loader.get_template("studies/home.html")
print(*sys.modules)
"""
SLOW_TO_IMPORT = {
    "celery",
    "drf_spectacular",
    "github",
    "matplotlib",
    "openpyxl",
    "pandas",
    "requests",
    "rest_framework",
    "scipy",
    "sklearn",
}


def callbacks(resolver):
    for pattern in resolver.url_patterns:
        yield from callbacks(pattern) if isinstance(pattern, URLResolver) else [pattern.callback]


def test_the_first_page_waits_for_no_library_that_it_does_not_use(tmp_path):
    loaded = Installation(tmp_path, program=[sys.executable, "-c", FIRST_PAGES]).run(cwd=ROOT).stdout.split()
    assert "annotations.overview.views" in loaded
    assert not SLOW_TO_IMPORT.intersection(loaded)


def test_a_migrated_database_is_recognised_without_loading_the_migrations(db):
    assert is_up_to_date()
    MigrationRecorder(connection).record_unapplied("jobs", "0001_initial")
    assert not is_up_to_date()


def test_every_route_names_a_view_that_exists():
    views = list(callbacks(get_resolver(settings.ROOT_URLCONF)))
    assert len(views) > 100
    assert all(map(callable, views))


@pytest.mark.parametrize(
    ("command", "given", "threads"),
    [("tables", {}, "1"), ("tables", {"OMP_NUM_THREADS": "4"}, "4"), ("notebook", {}, None)],
)
def test_a_command_limits_numerical_threads_before_anything_loads(monkeypatch, command, given, threads):
    monkeypatch.setattr(os, "environ", dict(given))
    monkeypatch.setattr(sys, "argv", ["bugstudy", command])
    monkeypatch.setattr(launcher, "set_up_django", lambda: sys.exit(os.environ.get("OMP_NUM_THREADS")))
    with pytest.raises(SystemExit) as stop:
        launcher.main()
    assert stop.value.code == threads
