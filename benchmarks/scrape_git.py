"""The git source on real clones: the pull requests of ../shared/history/ in the paper's windows, against `git log -p`.

python -m benchmarks.scrape_git apache/tvm=PATH pytorch/glow=PATH NervanaSystems/ngraph=PATH
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from statistics import median

import yaml

from tests.github_standin.history import history_records
from tests.processes import ROOT, Installation

PRESET = yaml.safe_load((ROOT / "annotations/presets/dl-compilers/study.yaml").read_bytes())
WINDOWS = {r["name"]: (str(p["since"]), str(p["until"])) for p in PRESET["projects"] for r in p["repositories"]}


def seconds(action: Callable[[], object]) -> tuple[float, float]:
    """By the clock, and of processor time, which a busy machine distorts less."""
    before = os.times()
    action()
    after = os.times()
    return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])


def compare(name: str, path: str, runs: int) -> bool:
    since, until = WINDOWS[name]
    ours, theirs = [], []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as home:
            installation = Installation(home, GITHUB_API_URL="http://github.invalid")
            installation.run("migrate")
            call = ("scrape", name, "--git", path, "--since", since, "--until", until)
            ours.append(seconds(lambda: installation.run(*call)))  # noqa: B023
            items = [json.loads(line) for line in installation.run("export_items", name).stdout.splitlines()]
        # git log stops at the first blob that the clone lacks, so it is spared those commits.
        whole = [item for item in items if not any("lacks" in file["patch_note"] for file in item["files"])]
        hashes = "\n".join(item["commit"] for item in whole).encode()
        log = ["git", "-C", path, "log", "-p", "--first-parent", "--no-walk", "--stdin"]
        theirs.append(seconds(lambda: subprocess.run(log, input=hashes, stdout=subprocess.DEVNULL, check=True)))  # noqa: B023

    def facts(row: dict) -> tuple:
        return row["number"], row["commit"], row["landed_at"]

    found = {facts(item) for item in items if item["kind"] == "pull_request"}
    expected = set(map(facts, history_records(ROOT.parent / "shared", name, since, until)))
    (our_time, our_work), (their_time, their_work) = (map(median, zip(*runs, strict=True)) for runs in (ours, theirs))
    ratio = our_time / their_time
    print(
        f"{name}: {len(found):,} pull requests, {len(expected - found)} missing, {len(found - expected)} extra; "
        f"{our_time:.2f} s against {their_time:.2f} s for git log -p, {ratio:.1f} times; "
        f"processor {our_work:.2f} s against {their_work:.2f} s "
        f"({len(items) - len(whole)} commits with a missing blob)"
    )
    return found == expected and ratio <= 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", metavar="OWNER/NAME=PATH")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    results = [compare(*clone.split("=", 1), options.runs) for clone in options.clones]
    raise SystemExit(not all(results))


if __name__ == "__main__":
    main()
