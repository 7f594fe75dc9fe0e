"""BugStudy beside Label Studio and doccano: one run, the same items, over HTTP. See docs/performance.md."""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

from benchmarks.peers.doccano import Doccano
from benchmarks.peers.label_studio import LabelStudio
from benchmarks.peers.ours import BugStudy
from benchmarks.peers.tool import Tool

Result = TypeVar("Result")

RESTARTS = 9


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def measure(tool: Tool, count: int, submissions: int) -> dict[str, float]:
    seconds = {}
    try:
        tool.start()
        tool.sign_in()
        file = tool.labelled_file(count)
        seconds["Import of labelled items"], _ = timed(lambda: tool.import_labelled(file))
        seconds["Export of all labels with text"], export = timed(tool.export)
        if (exported := tool.count_exported(export)) != count:
            sys.exit(f"{tool.name} exported {exported} labelled items of {count}.")

        tool.begin_labelling(count)
        times, evidence = zip(*(timed(tool.submit_and_next) for _ in range(submissions)), strict=True)
        if len(set(evidence)) != submissions or min(map(len, evidence)) < 1500:
            sys.exit(f"{tool.name} did not give a new item with its text after each submission.")
        seconds["Submit and next, median"] = statistics.median(times)
        seconds["Submit and next, p95"] = statistics.quantiles(times, n=20)[-1]
    finally:
        tool.stop()
    print(tool.name, seconds, file=sys.stderr)
    return seconds


def restart(tool: Tool) -> float:
    """After `kill -9`, on the data that the measurements left."""
    try:
        return timed(tool.start)[0]
    finally:
        tool.stop()


def shown(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=50_000)
    parser.add_argument("--submissions", type=int, default=100)
    parser.add_argument("--environments", type=Path, default=user_cache_path("bugstudy") / "peers")
    parser.add_argument("--alone", action="store_true", help="measure BugStudy only")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        tools: list[Tool] = [BugStudy(Path(scratch, "ours"))]
        if not options.alone:
            tools += [peer(Path(scratch, peer.__name__), options.environments) for peer in (LabelStudio, Doccano)]
        ours, *peers = results = [measure(tool, options.items, options.submissions) for tool in tools]
        # In turns, so that whatever else the machine does falls on all alike.
        restarts = [[restart(tool) for tool in tools] for _ in range(RESTARTS)]
        for result, times in zip(results, zip(*restarts, strict=True), strict=True):
            result["Restart to first page"] = statistics.median(times)

    print(f"| At {options.items:,} items | {' | '.join(tool.name for tool in tools)} |\n|{'---|' * (len(tools) + 1)}")
    for work, seconds in ours.items():
        cells = [shown(seconds), *(f"{shown(peer[work])} ({peer[work] / seconds:.1f}×)" for peer in peers)]
        print(f"| {work} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
