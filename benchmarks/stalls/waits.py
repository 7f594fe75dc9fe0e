"""How long a rater waits while the server has other work. A save that fails stops the benchmark."""

import sqlite3
import statistics
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

from benchmarks.costs.goals import Verdict
from benchmarks.costs.studies import LABELS, TENFOLD, USUAL, Studies
from benchmarks.stalls.serving import AT_A_TIME, serving
from tests.github_standin import StandIn
from tests.lab.load import add_repository
from tests.model_standin import ModelStandIn
from tests.processes import DATABASE_FILE, Installation

SUBMISSIONS, MOST_TIMES_QUIET, MOST_OF_OLD_WAIT = 300, 3, 1 / 5
# Release 0.2.0 would refuse its own package of this size, for the memory that it takes to read.
IMPORT_WHATEVER_ITS_SIZE = """
from django.core.management import call_command
from findings.replication import unpacking
unpacking.MOST_MEMORY = 2**34
call_command("import_package", {!r}, study="copy")
"""
HEAVY_PAGES = [
    "findings/estimates/",
    "findings/claims/",
    "agreement/models/",
    "agreement/kappas.json",
    "findings/tables.xlsx",
    "findings/tables/root_cause/figure.pdf",
    "export/package/methods/",
    "export/download/?content=decisions&format=xlsx&with_text=on",
]


def _p95(seconds: list[float]) -> float:
    return 1000 * statistics.quantiles(seconds, n=20)[-1]


def latency(studies: Studies) -> Iterator[Verdict]:
    """Beside jobs and heavy pages, at the usual size."""
    with StandIn() as github, ModelStandIn(latency=0.02) as model:
        add_repository(github, "pytorch/glow", 4000)
        with serving(studies.new(USUAL, **github.environment, **model.environment)) as server:

            def post(path: str, **options: Any) -> Callable[[], object]:
                return lambda: server.lead.call("POST", path, **options)

            jobs = {
                "a package": post("/studies/study/export/package/", data={"all_figures": "on", "private": "include"}),
                "a training": post("/studies/study/agreement/suggestions/train/"),
                "a scrape": post("/api/v1/studies/open/scrapes/", json={"project": "Glow"}),
                "a model run": post("/api/v1/studies/study/model-runs/", json={"model": "stand-in", "private": "send"}),
            }
            quiet = [each for _ in range(SUBMISSIONS // AT_A_TIME // 2) for each in server.rate()]
            busy = {name: server.during_a_job(start, SUBMISSIONS) for name, start in jobs.items()}
            pages = [lambda path=path: server.lead.call("GET", f"/studies/study/{path}") for path in HEAVY_PAGES]
            busy["eight heavy pages"] = server.during_requests(pages, SUBMISSIONS)
            quiet += [each for _ in range(SUBMISSIONS // AT_A_TIME // 2) for each in server.rate()]
    for name, seconds in busy.items():
        times = _p95(seconds) / _p95(quiet)
        figures = f"{_p95(seconds):.1f} ms of {len(seconds)}; quiet: {_p95(quiet):.1f} ms"
        yield times <= MOST_TIMES_QUIET, f"p95 during {name}: {figures}; {times:.1f} times (at most {MOST_TIMES_QUIET})"


def _longest_waits(studies: Studies, installation: Installation) -> dict[str, float]:
    """Each release imports the package that it made."""
    package, labels = studies.scratch / "package.zip", studies.labels_file(TENFOLD)
    # Release 0.2.0 cannot import what these few rows say of a measured dimension.
    with closing(sqlite3.connect(installation.home / DATABASE_FILE)) as database, database:
        database.execute("DELETE FROM findings_claimterms")
    installation.run("export_package", "--study", "study", "--output", package)
    commands = {
        "a package's import": ["shell", "--no-imports", "-c", IMPORT_WHATEVER_ITS_SIZE.format(str(package))],
        "a spreadsheet's import": ["import_labels", labels, "--study", "imported", "--preset", "dl-compilers", *LABELS],
        "its undo": ["undo_import", "--study", "imported"],
        "the undo of a model's labels": ["undo_import", "--study", "study"],
        "the applying of a rule": ["select", "--study", "study", "--keywords", "fix", "add", "support"],
    }
    waits = {}
    with serving(installation) as server:
        for name, command in commands.items():
            waits[name] = max(server.during_requests([partial(installation.run, *command)], 0))
    return waits


def writes(studies: Studies) -> Iterator[Verdict]:
    """Beside large changes at ten times the usual size, in both releases."""
    waits, old_waits = (_longest_waits(studies, make(TENFOLD)) for make in (studies.new, studies.old))
    for name, wait in waits.items():
        has_goal, share = name != "a spreadsheet's import", wait / old_waits[name]
        line = f"Longest wait during {name}: {wait:.2f} s, and {old_waits[name]:.2f} s in 0.2.0; {share:.0%}"
        yield not has_goal or share <= MOST_OF_OLD_WAIT, line + f" (at most {MOST_OF_OLD_WAIT:.0%})" * has_goal
