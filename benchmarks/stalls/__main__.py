"""Can anybody make a rater wait? docs/performance.md has the method. It needs Linux, Redis and the git history."""

import argparse
import sys

from benchmarks.costs.goals import verdicts_print
from benchmarks.costs.studies import add_study_options, studies_of
from benchmarks.stalls import bad_input, pauses, waits

PARTS = {
    part.__name__: part
    for part in (
        *(bad_input.texts, bad_input.refusals, bad_input.codebooks),
        *(waits.latency, waits.writes, pauses.downloads, pauses.redis),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_study_options(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="default: all")
    options = parser.parse_args()
    with studies_of(options) as studies:
        are_met = verdicts_print(verdict for part in options.parts for verdict in PARTS[part](studies))
    sys.exit(0 if are_met else 1)


if __name__ == "__main__":
    main()
