"""The goals that the costs are held to."""

from collections.abc import Iterable, Iterator

from benchmarks.costs.measuring import Cost

Costs = dict[str, Cost]
# Whether a goal is met, and its figure in words.
Verdict = tuple[bool, str]

OVERVIEW = "GET …/"
MOST_OVERVIEWS, MOST_GROWTH, MOST_MEGABYTES = 10, 12, 600
# By name: the largest share of release 0.2.0's CPU time, at ten times the usual size.
SHARES = {
    "GET …/export/package/methods/": 1 / 5,
    "GET …/agreement/models/": 1 / 5,
    "GET …/findings/estimates/": 1 / 5,
    "GET …/findings/claims/": 1 / 5,
    "GET …/findings/then-and-now/": 1 / 5,
    "GET …/collect/rule/": 1 / 2,
    "rate": 1 / 2,
    "restore --replace": 1 / 2,
}


def verdicts(usual: Costs, tenfold: Costs, old: Costs) -> Iterator[Verdict]:
    """Gives whether each goal is met, with its figure. Of a goal for everything: each miss, or else the worst case."""
    for name, share in SHARES.items():
        if (name in old) != (name in tenfold) and old and tenfold:
            yield False, f"{name} was measured in only one release"
        elif name in old and name in tenfold:
            now, before = tenfold[name], old[name]
            is_met = now.seconds <= share * before.seconds and now.outcome == before.outcome in ("200", "0")
            figures = f"{now.seconds:.2f} s, and {before.seconds:.2f} s in 0.2.0; {now.seconds / before.seconds:.0%}"
            yield is_met, f"{name}: {figures} (at most {share:.0%}); at first {now.first_seconds / before.seconds:.0%}"
    if OVERVIEW in usual:
        overviews = {name: cost.seconds / usual[OVERVIEW].seconds for name, cost in usual.items() if cost.is_page}
        yield from _at_most(MOST_OVERVIEWS, overviews, "times the overview")
        first = max((cost for cost in usual.values() if cost.is_page), key=lambda cost: cost.first_seconds)
        times = first.first_seconds / usual[OVERVIEW].seconds
        yield True, f"The costliest first visit, to {first.name}: {times:.1f} times the overview (no goal)"
    growth = {
        name: tenfold[name].seconds / cost.seconds for name, cost in usual.items() if name in tenfold and cost.seconds
    }
    yield from _at_most(MOST_GROWTH, growth, "times as much at ten times the size")
    yield from _at_most(MOST_MEGABYTES, {name: cost.megabytes for name, cost in (usual | tenfold).items()}, "MB")
    for name in sorted(usual.keys() ^ tenfold.keys()) if usual and tenfold else ():
        yield False, f"{name} was measured at only one size"
    for cost in (*usual.values(), *tenfold.values(), *old.values()):
        if cost.has_failed:
            yield False, f"{cost.name} failed: {cost.outcome}"


def _at_most(limit: int, figures: dict[str, float], unit: str) -> Iterator[Verdict]:
    worst_first = sorted(figures, key=figures.__getitem__, reverse=True)
    for name in [name for name in worst_first if figures[name] > limit] or worst_first[:1]:
        yield figures[name] <= limit, f"{name}: {figures[name]:.1f} {unit} (at most {limit})"


def verdicts_print(judged: Iterable[Verdict]) -> bool:
    """Prints each as it comes, and says whether all goals are met."""
    are_met = True
    for is_met, line in judged:
        print("ok    " if is_met else "MISSED", line, flush=True)
        are_met &= is_met
    return are_met
