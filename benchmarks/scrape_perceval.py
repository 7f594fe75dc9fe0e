"""Perceval and BugStudy read the same pull requests, with their discussion, from a stand-in with 100 ms of latency.

Perceval is GPL, so it gets an environment of its own:

    python -m venv ENV && ENV/bin/pip install perceval==1.6.1
    python -m benchmarks.scrape_perceval ENV/bin/perceval
"""

import argparse
import json
import subprocess
import tempfile
import time

from tests.github_standin import StandIn
from tests.github_standin.comparison import assert_stored_equals_served
from tests.processes import ROOT, Installation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perceval", help="the path of its program")
    parser.add_argument("--since", default="2020-01-01")
    parser.add_argument("--until", default="2020-02-29")
    options = parser.parse_args()
    with StandIn(latency=0.1) as github, tempfile.TemporaryDirectory() as home:
        tvm = github.add_history(ROOT.parent / "shared", "apache/tvm", since=options.since, until=options.until)
        for entry in [entry for entry in tvm.entries.values() if not entry.is_pull]:
            tvm.delete(entry.number)
        installation = Installation(home, **github.environment)
        installation.run("migrate")

        started = time.perf_counter()
        installation.run("scrape", "apache/tvm")
        our_seconds, our_requests = time.perf_counter() - started, len(github.log)
        lines = installation.run("export_items", "apache/tvm").stdout.splitlines()
        assert_stored_equals_served(map(json.loads, lines), tvm, patches=False)

        # This category has reviews and review comments. The plain comments would take it a second run.
        call = [options.perceval, "github", "apache", "tvm", "--category", "pull_request", "--json-line"]
        call += ["--no-archive", "--enterprise-url", github.url, "--api-token", github.token]
        started = time.perf_counter()
        done = subprocess.run(call, capture_output=True, text=True, check=False)
        seconds, requests = time.perf_counter() - started, len(github.log) - our_requests
        assert len(done.stdout.splitlines()) == len(tvm.entries), done.stderr

    print(f"{len(lines):,} pull requests")
    print(
        f"BugStudy: {our_requests:,} requests, {our_seconds:.1f} s. Perceval: {requests:,} requests, {seconds:.1f} s."
    )
    print(f"{requests / our_requests:.0f} times fewer requests, {seconds / our_seconds:.0f} times sooner")
    assert requests >= 25 * our_requests and seconds >= 10 * our_seconds


if __name__ == "__main__":
    main()
