"""Scrape all 19,637 records of ../shared/history/ from the stand-in, and compare what is stored with what is served.

python -m benchmarks.scrape_complete [--faults] [--schema]
"""

import argparse
import json
import random
import subprocess
import tempfile
import time

from tests.github_standin import FAULTS, StandIn, real_schema
from tests.github_standin.comparison import assert_stored_equals_served
from tests.github_standin.history import HISTORY_NAMES
from tests.processes import ROOT, Installation

SHARED = ROOT.parent / "shared"
SELECT = """
from annotations.selection.services import selection_apply
from annotations.studies.services import study_create_from_preset
from bugstudy.accounts.services import owner_get_or_create
selection_apply(study=(study := study_create_from_preset(slug="paper", lead=owner_get_or_create())))
onnx = study.candidates.filter(item__repository__name__endswith="-onnx").count()
print([project.candidates.count() for project in study.projects.all()] + [onnx])
"""


def make_faulty(github: StandIn, chance: random.Random) -> None:
    # Without a time the wait is a minute, which would only make the run long.
    faults = [fault for name, fault in FAULTS.items() if name != "secondary_without_a_time"]
    github.hooks.append(lambda request: chance.random() < 0.05 and chance.choice(faults)(request))
    github.withholds = lambda entry, part: chance.random() < 0.0002


def scrape_with_kills(github: StandIn, installation: Installation, name: str, chance: random.Random) -> int:
    kills = 0
    while True:
        last_request = len(github.log) + chance.randrange(1, 300)
        with installation.start("scrape", name, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and len(github.log) < last_request:
                time.sleep(chance.random() / 2)
            process.kill()
        if process.returncode >= 0:
            assert process.returncode == 0
            return kills
        kills += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", action="store_true", help="fail one request in twenty, and kill -9 at random")
    parser.add_argument("--schema", action="store_true", help="execute on GitHub's published schema, which is slower")
    parser.add_argument("--only", nargs="+", choices=HISTORY_NAMES, help="these repositories, without the candidates")
    options, chance = parser.parse_args(), random.Random(0)
    with (
        StandIn(schema=real_schema(SHARED) if options.schema else None) as github,
        tempfile.TemporaryDirectory() as home,
    ):
        installation = Installation(home, **github.environment, BUGSTUDY_JOB_LEASE_SECONDS="1")
        github.quota_seconds = 10**6
        if options.faults:
            make_faulty(github, chance)
        for name in options.only or HISTORY_NAMES:
            repository = github.add_history(SHARED, name)
            github.renew_quota()
            github.log.clear()
            started = time.perf_counter()
            if options.faults:
                print(f"{name}: killed {scrape_with_kills(github, installation, name, chance)} times")
            else:
                assert installation.start("scrape", name, stdout=subprocess.DEVNULL).wait() == 0
            seconds, requests, points = time.perf_counter() - started, len(github.log), github.used["graphql"]
            lines = installation.run("export_items", name).stdout.splitlines()
            assert_stored_equals_served(map(json.loads, lines), repository, patches=False, closing_references=True)
            print(f"{name}: {len(lines):,} items equal; {requests:,} requests, {points:,} points, {seconds:.0f} s")
            if not options.faults:
                installation.run("scrape", name)
                print(f"  an update with nothing new: {len(github.log) - requests} requests", flush=True)
                assert points <= 5000 and len(github.log) - requests <= 5
        if options.only:
            return
        counts = json.loads(installation.run("shell", "--no-imports", "--command", SELECT).stdout)
        print("Candidates: TVM {}, Glow {}, nGraph {} ({} in ngraph-onnx)".format(*counts))
        assert counts == [606, 268, 234, 5]


if __name__ == "__main__":
    main()
