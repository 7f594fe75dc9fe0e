"""Many raters, a scrape and an export at once: first undisturbed, then while things die. See docs/performance.md.

The full disk is a small tmpfs, so this needs Linux and root.
"""

import argparse
import itertools
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bugstudy.failures import OUTAGE_MESSAGE
from tests.github_standin import StandIn
from tests.lab.deployments import Deployment, Embedded, TeamMode
from tests.lab.load import Load, add_repository
from tests.servers import PostgreSQL, Redis, wait_until


@contextmanager
def small_disk(folder: Path) -> Iterator[Path]:
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=768m,mode=1777", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


class Soak:
    def __init__(self, deployment: Deployment, load: Load, github: StandIn) -> None:
        self.deployment, self.load, self.github = deployment, load, github
        self.numbers = itertools.count(10_000)

    def keep_scraping(self) -> None:
        """Give the workers something to lose: new pull requests, and a job to fetch them."""
        if not any(job["state"] in ("queued", "running") for job in self.load.jobs()):
            with self.github._lock:
                for number in itertools.islice(self.numbers, 300):
                    self.github.repositories[0].pull(number, f"Fix synthetic fault {number}", at="2020-03-01T12:00:00Z")
                    self.github.repositories[0].edit(number)
            self.load.scrape("TVM")

    def wait_for_a_worker(self) -> None:
        """Until one is in the middle of a scrape."""
        requests = len(self.github.log)
        wait_until(lambda: self.keep_scraping() or len(self.github.log) > requests, seconds=600, pause=0.5)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self.wait_for_a_worker()
        self.load.failures.clear()
        start, labels, exports = time.monotonic(), len(self.load.acknowledged), self.load.exports
        yield
        self.wait_for_a_worker()
        self.load.wait_for_labels(len(self.load.raters))
        wait_until(lambda: self.load.exports > exports, seconds=600)
        print(
            f"{name}: {len(self.load.acknowledged) - labels} labels and {self.load.exports - exports} exports "
            f"in {time.monotonic() - start:.0f} s; failed requests: {dict(self.load.failures)}",
            flush=True,
        )

    def kill_at_random(self, rounds: int) -> None:
        """The server, or else every worker, so that the one that holds the job is among them."""
        chance = random.Random(0)
        workers = [name for name in self.deployment.commands if name != "web"]
        for round in range(rounds):
            self.load.wait_for_labels(10)
            self.wait_for_a_worker()
            time.sleep(chance.uniform(0, 1))
            victims = workers if workers and round % 2 else ["web"]
            for name in victims:
                self.deployment.kill(name)
            for name in victims:
                self.deployment.start(name)

    def fill(self, disk: Path) -> None:
        with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(2**16))
        wait_until(lambda: self.load.failures[OUTAGE_MESSAGE] >= len(self.load.raters), seconds=240)
        (disk / "filler").unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgresql"])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--short", action="store_true", help="4 kills, fewer items and no full disk: needs no root")
    options = parser.parse_args()
    kills, items, labels = (4, 40_000, 150) if options.short else (options.kills, 60_000, 400)
    is_team = options.database == "postgresql"

    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        scratch.chmod(0o755)
        disk = scratch if options.short else stack.enter_context(small_disk(scratch / "disk"))
        github = stack.enter_context(StandIn(latency=0.3))
        add_repository(github, "apache/tvm", 200 if options.short else 1000)
        add_repository(github, "pytorch/glow", 100)
        variables = {"BUGSTUDY_JOB_LEASE_SECONDS": "5", **github.environment}
        deployment: Deployment
        if is_team:
            database, redis = stack.enter_context(PostgreSQL(under=disk)), stack.enter_context(Redis())
            urls = {"database_url": database.new_database(), "redis_url": redis.url}
            deployment = TeamMode(scratch / "home", **urls, **variables)
        else:
            deployment = Embedded(disk / "home", **variables)
            deployment.log = scratch / "log"
        stack.enter_context(deployment)

        raters = 100 if is_team else 20
        with Load(deployment, raters=raters, items_each=items // raters, decided=2000) as load:
            soak = Soak(deployment, load, github)
            with soak.phase(f"{len(load.raters)} raters, undisturbed"):
                for _ in range(2):
                    soak.keep_scraping()
                    load.wait_for_labels(labels)
            assert not load.failures
            with soak.phase(f"{kills} rounds of kill -9"):
                soak.kill_at_random(kills)
            if is_team:
                with soak.phase("Redis restarted with its queue wiped"):
                    redis.stop()
                    # Only the job table knows of this one.
                    load.scrape("Glow")
                    redis.start()
                    load.wait_for_jobs()
                with soak.phase("PostgreSQL stopped without a shutdown, and restarted"):
                    database.stop()
                    wait_until(lambda: load.failures[OUTAGE_MESSAGE])
                    database.start()
            if not options.short:
                with soak.phase("Disk full"):
                    soak.fill(disk)
                    if is_team:
                        database.start_if_stopped()

        load.assert_nothing_is_lost(github.repositories[: 1 + is_team])
        print(f"All {len(load.acknowledged):,} acknowledged labels are stored once. All {len(load.jobs())} jobs ended.")


if __name__ == "__main__":
    main()
