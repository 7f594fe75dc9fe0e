"""Can anybody make a rater wait? docs/performance.md has the method. Linux only, in a checkout with its history."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.stalls import costs, serving
from benchmarks.stalls.bench import Bench

COSTS = [costs.package, costs.training, costs.pages, costs.texts, costs.refusals, costs.locks]
PARTS = {part.__name__: part for part in [*COSTS, serving.latency, serving.writes, serving.soak]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {', '.join(PARTS)} (default: all)")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the studies' sizes")
    parser.add_argument("--cap", type=int, default=45, help="the most CPU seconds for one measurement")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the studies and 0.1.0's costs for later runs")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((options.keep or Path(scratch)).resolve(), Path(scratch), options.scale, options.cap)
        bench.folder.mkdir(exist_ok=True)
        for part in options.parts or PARTS:
            PARTS[part](bench)
    sys.exit(f"Goals missed: {len(bench.misses)}." if bench.misses else 0)


if __name__ == "__main__":
    main()
