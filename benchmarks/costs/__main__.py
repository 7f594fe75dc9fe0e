"""Measure every page, API route, command and table on a usual study and on ten times that, and print the worst first.

docs/performance.md has the method. It needs Linux and the git history, and exits with 1 if a goal is missed.
"""

import argparse
import re
import sys

from benchmarks.costs.goals import SHARES, Costs, verdicts, verdicts_print
from benchmarks.costs.measuring import Cost, Measuring
from benchmarks.costs.studies import TENFOLD, USUAL, add_study_options, studies_of

HEADING = "   CPU s  at first queries    MB  lock s"


def table(sizes: list[Costs]) -> str:
    """The last size decides the order."""

    def cells(cost: Cost | None) -> str:
        figures = cost and (cost.seconds, cost.first_seconds, cost.queries, cost.megabytes, cost.lock_seconds)
        return "{:8.3f} {:9.3f} {:7} {:5} {:7.2f}".format(*figures) if figures else " " * len(HEADING)

    lines = [" |".join([HEADING] * len(sizes)) + "  outcome"]
    for last in sorted(sizes[-1].values(), key=lambda cost: cost.seconds, reverse=True):
        lines.append(f"{' |'.join(cells(size.get(last.name)) for size in sizes)}  {last.outcome[:7]:7} {last.name}")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_study_options(parser)
    parser.add_argument("--only", default="", metavar="PATTERN", help="measure only the names that match")
    parts = ["usual", "tenfold", "old"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts, help="old is release 0.2.0 (default: all)")
    options = parser.parse_args()
    compared = "|".join(f"^{re.escape(name)}$" for name in SHARES if re.search(options.only, name))
    with studies_of(options) as studies:
        usual = Measuring(studies, USUAL, options.only).all() if "usual" in options.parts else {}
        tenfold = Measuring(studies, TENFOLD, options.only).all() if "tenfold" in options.parts else {}
        old = Measuring(studies, TENFOLD, compared, is_old=True).all() if "old" in options.parts and compared else {}
    print(table([size for size in (usual, tenfold) if size] or [old]), end="\n\n")
    sys.exit(0 if verdicts_print(verdicts(usual, tenfold, old)) else 1)


if __name__ == "__main__":
    main()
