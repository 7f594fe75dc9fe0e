"""Processor time and memory of the package, a training and the heavy pages, against release 0.1.0."""

import json
from typing import Any

from benchmarks.stalls.bench import Bench, Cost, inside

MOST_MEGABYTES = 500
UNNOTICED_SECONDS, LONGEST_LOCK_SECONDS = 0.02, 2
# By name: the study and the page.
PAGES = {
    "Package page": ("usual", "export/package/"),
    "Package page, ten times the size": ("tenfold", "export/package/"),
    "Findings, wide": ("wide", "findings/"),
    "Claims, wide": ("wide", "findings/claims/"),
    "kappas.json, wide": ("wide", "agreement/kappas.json"),
    "Agreement overview, large": ("large", "agreement/"),
}


def _compare(bench: Bench, name: str, study: str, command: list[str], goal: int, old: Cost | None = None) -> None:
    old, new = old or bench.old_cost(name, study, *command), bench.cost(bench.new(study), *command)
    times = old.seconds / new.seconds
    is_met = times >= goal and new.megabytes < MOST_MEGABYTES and not new.is_cut
    bench.report(f"{name}: {new}; 0.1.0: {old}; {times:.1f} times cheaper (goal {goal})", is_met)


def package(bench: Bench) -> None:
    for name, study in {"Package": "usual", "Package, 25 dimensions": "detailed"}.items():
        command = ["export_package", "--study", study, "--output", str(bench.scratch / "package.zip")]
        _compare(bench, name, study, command, 3)
        if study == "usual":
            old = bench.old_cost(name, study, *command)
            _compare(bench, "Package with every figure", study, [*command, "--all-figures"], 1, old)


def training(bench: Bench) -> None:
    _compare(bench, "Training", "usual", inside("visits", "train('usual')"), 5)


def pages(bench: Bench) -> None:
    for name, (study, path) in PAGES.items():
        _compare(bench, name, study, _visit(study, path), 5)
    # Release 0.1.0 had the methods on the package's page.
    study, path = PAGES["Package page"]
    old = bench.old_cost("Package page", study, *_visit(study, path))
    _compare(bench, "Methods page", study, _visit(study, "export/package/methods/"), 1, old)


def _visit(study: str, path: str) -> list[str]:
    return inside("visits", f"visit({study!r}, {path!r})")


def _found(bench: Bench, call: str) -> Any:
    cost = bench.cost(bench.new("usual"), *inside("inputs", call), most_bytes=2**30)
    return json.loads(cost.output)


def texts(bench: Bench) -> None:
    worst = _found(bench, f"texts({bench.size(300)})")
    line = (
        f"The costliest of {worst['tried']} texts, {worst['start']!r}: {worst['times']:.1f} times plain text (goal 10)"
    )
    bench.report(line, worst["times"] <= 10)


def refusals(bench: Bench) -> None:
    for name, (seconds, usual) in _found(bench, "refusals()").items():
        line = f"{name}: refused in {1000 * seconds:.0f} ms; an ordinary mistake in {1000 * usual:.0f} ms"
        bench.report(line, seconds < usual + UNNOTICED_SECONDS)


def locks(bench: Bench) -> None:
    for name, (status, seconds, locked) in _found(bench, "locks()").items():
        line = f"{name}: status {status} in {seconds:.2f} s, of which {locked:.2f} s under the write lock"
        bench.report(line, status < 400 and locked < LONGEST_LOCK_SECONDS)
