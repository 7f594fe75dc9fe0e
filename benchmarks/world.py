"""Whether every interval, test and verdict is true of the sample that a random team really drew.

    python -m benchmarks.world [--histories 1000] [--first 0] [--log FILE]

Each history is a study in tests/world, worked on through the product's services. With --log, each history's scores
are added to the file as it ends, and those already there are not run again. It exits with 1 where a goal is missed.
Intervals have to reach theirs after each kind of action too.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from bugstudy.launcher import set_up_django

# After an action, fewer figures than this say too little of a rate, and are only counted in the whole.
FEWEST = 100


def report(tally, goals):
    print(
        f"{tally.histories:,} histories. Each line: how often it was right in all, and after the worst kind of action."
    )
    is_met = True
    for (sort, source, figure), by_action in sorted(tally.counts.items()):
        rates = {action: right / count for action, (right, count) in by_action.items() if count >= FEWEST or not action}
        worst = min(rates, key=rates.get)
        is_met &= (reaches := rates[worst if sort == "interval" else ""] >= goals[sort])
        after = f"{rates[worst]:6.1%} of {by_action[worst][1]:,} ({worst or 'all'})"
        print(f"{sort:22} {source:20} {figure:30} {rates['']:6.1%} of {by_action[''][1]:<7,} {after}", end="")
        print("" if reaches else "  MISSED")
    return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--histories", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="The first seed.")
    parser.add_argument("--log", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(BUGSTUDY_HOME=home, DATABASE_URL="", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        set_up_django()
        from django.conf import settings

        from tests.databases import migrated_database
        from tests.world.figures import GOALS, Tally, history_scored
        from tests.world.history import study_make

        shutil.copy(migrated_database(), settings.DATABASES["default"]["NAME"])
        log, tally, study = arguments.log or Path(home, "log"), Tally(), study_make()
        known = {row[0]: row for row in map(json.loads, log.read_text().splitlines())} if log.exists() else {}
        for seed in range(arguments.first, arguments.first + arguments.histories):
            if seed not in known:
                known[seed] = seed, *history_scored(study, seed, Path(home))
                with log.open("a") as file:
                    file.write(json.dumps(known[seed]) + "\n")
            tally.add(*known[seed][1:])
    is_met = report(tally, GOALS)
    print(f"{time.process_time():.0f} CPU seconds")
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
