"""Processor time and memory of the package, a training and the heavy pages, against release 0.1.0."""

from benchmarks.stalls.bench import Bench, inside

MOST_MEGABYTES = 500
# By name: the study, the page, the visits before the measured one, and how many times cheaper it must be.
PAGES = {
    "Package page": ("usual", "export/package/", 0, 5),
    "Package page, ten times the size": ("tenfold", "export/package/", 0, 5),
    "Findings, wide": ("wide", "findings/", 0, 5),
    "Claims, wide": ("wide", "findings/claims/", 0, 5),
    "kappas.json, wide": ("wide", "agreement/kappas.json", 0, 5),
    "Agreement overview, large": ("large", "agreement/", 0, 5),
    "Agreement overview, second visit": ("large", "agreement/", 1, 20),
}


def _compare(bench: Bench, name: str, study: str, command: list[str], goal: int) -> None:
    old, new = bench.old_cost(name, study, *command), bench.cost(bench.new(study), *command)
    times = old.seconds / new.seconds
    is_met = times >= goal and new.megabytes < MOST_MEGABYTES and not new.is_cut
    bench.report(f"{name}: {new}; 0.1.0: {old}; {times:.1f} times cheaper (goal {goal})", is_met)


def package(bench: Bench) -> None:
    for name, study in {"Package": "usual", "Package, 25 dimensions": "detailed"}.items():
        command = ["export_package", "--study", study, "--output", str(bench.folder / "package.zip")]
        _compare(bench, name, study, command, 3)


def training(bench: Bench) -> None:
    _compare(bench, "Training", "usual", inside("visits", "train('usual')"), 5)


def pages(bench: Bench) -> None:
    for name, (study, path, earlier_visits, goal) in PAGES.items():
        _compare(bench, name, study, inside("visits", f"visit({study!r}, {path!r}, {earlier_visits})"), goal)
