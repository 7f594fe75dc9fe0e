"""The command line: `bugstudy fuzz`, or `python -m tvmfuzz` without the web application."""

import argparse
import math
import os
import re
import secrets
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from tvmfuzz import FuzzError
from tvmfuzz.environments import DEFAULT_VERSIONS, interpreter
from tvmfuzz.mutations import TARGETS

if TYPE_CHECKING:
    from tvmfuzz.campaign import Campaign
    from tvmfuzz.worker import Worker

INTERRUPTED = 130
WEIGHTS_MEASURED = "On five seeds, the paper's weights found no more faults than the default, which is uniform."


def _positive(kind: type) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < 1e9:
            raise argparse.ArgumentTypeError(f"{text} is not above 0 and below a billion")
        return value

    return number


def _within(kind: type, least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := kind(text)) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not between {least} and {most}")
        return value

    return number


def _weight(text: str) -> tuple[str, float]:
    name, _, share = text.rpartition("=")
    if not name.strip() or not re.fullmatch(r"\d{1,9}(\.\d*)?|\.\d+", share.strip()):
        raise argparse.ArgumentTypeError(f'write a name and a number, such as "Type Problem=0.19", not "{text}"')
    if name.strip().casefold() not in map(str.casefold, TARGETS):
        raise argparse.ArgumentTypeError(f'no mutation aims at "{name.strip()}". Give one of: {", ".join(TARGETS)}')
    return name.strip(), float(share)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    # Each job keeps several TVMs in memory. With less than a second, sound programs would be taken for hangs.
    jobs, seconds = _within(int, 1, 2 * (os.cpu_count() or 1)), _within(float, 1, 3600)
    add("--minutes", type=_positive(float), metavar="N", help="how long to search (default: 10, or until --programs)")
    add("--programs", type=_positive(int), metavar="N", help="stop after this many programs")
    add("--seed", type=int, metavar="S", help="fixes the programs (default: a random one, which is printed)")
    add("--tests", type=Path, metavar="DIR", help="TVM's tests/python/relax (default: a few built-in tests)")
    add("--out", type=Path, metavar="DIR", help="where findings.jsonl goes (default: fuzz-runs/DATE-TIME)")
    add(
        "--tvm",
        action="append",
        metavar="VERSION",
        help=f"a version on PyPI, or a Python that has TVM; may be repeated (default: {', '.join(DEFAULT_VERSIONS)})",
    )
    add("--jobs", type=jobs, metavar="N", help="programs tested at once (default: the cores, at most 4)")
    add(
        "--weight",
        type=_weight,
        action="append",
        metavar="NAME=SHARE",
        help=f"the share of a root cause or a stage. {WEIGHTS_MEASURED}",
    )
    add("--timeout", type=seconds, default=10.0, metavar="SECONDS", help="CPU time of a hang (default: 10)")
    add("--memory", type=_positive(int), default=4096, metavar="MB", help="a worker's address space (default: 4096)")
    add("--prelude", type=Path, metavar="FILE", help="Python to run first in each worker and reproducer")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tvmfuzz", description="Search TVM for faults.")
    add_arguments(parser)
    try:
        return run(parser.parse_args(argv))
    except FuzzError as error:
        _say(str(error))
        return 1


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(options: argparse.Namespace, shares: Mapping[str, float] | None = None) -> int:
    """Run a campaign, and return the exit status. `shares` weigh root causes and stages, like `--weight`."""
    if os.name != "posix":
        raise FuzzError("The fuzzer needs Linux or macOS. On Windows, run it in WSL.")
    with ExitStack() as cleanup:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                cleanup.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        try:
            return _run(options, {**(shares or {}), **dict(options.weight or ())}, cleanup)
        except KeyboardInterrupt:
            return INTERRUPTED
        except OSError as error:
            raise FuzzError(f"{error.filename or 'The fuzzer stopped'}: {error.strerror}.") from error


def _run(options: argparse.Namespace, shares: Mapping[str, float], cleanup: ExitStack) -> int:
    from tvmfuzz.campaign import Campaign
    from tvmfuzz.generator import Generator
    from tvmfuzz.graph import SEEDS, read_tests

    out = options.out or Path("fuzz-runs", time.strftime("%Y%m%d-%H%M%S"))
    if (out / "findings.jsonl").exists() and (out / "findings.jsonl").stat().st_size:
        raise FuzzError(f"{out} already holds findings. Give another --out, or remove that folder.")
    graph = read_tests(options.tests or SEEDS)
    for path in graph.unreadable:
        _say(f"Skipped {path}: not readable as Python, or too large.")
    seed = secrets.randbelow(1_000_000) if options.seed is None else options.seed
    campaign = Campaign(Generator(graph, seed, shares), out)
    out.mkdir(parents=True, exist_ok=True)
    _say(f"Read {graph.files} files: {len(graph.calls)} operators, {len(graph.subjects)} passes, {graph.edges} edges.")
    if shares:
        weights = sorted(campaign.generator.weights.items(), key=lambda pair: -pair[1])
        _say(f"Mutations: {', '.join(f'{name} {weight:.0%}' for name, weight in weights)}.")
    teams = _start_teams(options, cleanup)
    _say(f"Fuzzing TVM {', '.join(worker.version for worker in teams[0])} with seed {seed}. Ctrl-C keeps the findings.")
    minutes = options.minutes or (math.inf if options.programs else 10)
    try:
        _watch(campaign, teams, minutes * 60, options.programs or math.inf)
        for team in teams:
            for worker in team:
                worker.close(idle=True)
    finally:
        _report(campaign)
    return 0


def _start_teams(options: argparse.Namespace, cleanup: ExitStack) -> list[list["Worker"]]:
    from tvmfuzz.worker import Limits, Worker

    prelude = options.prelude.read_text(encoding="utf-8-sig", errors="replace") if options.prelude else ""
    pythons = list(dict.fromkeys(interpreter(tvm, _say) for tvm in options.tvm or DEFAULT_VERSIONS))
    teams: list[list[Worker]] = [[] for _ in range(options.jobs or min(os.cpu_count() or 1, 4))]
    for team in teams:
        for python in pythons:
            team.append(Worker(python, Limits(options.timeout, options.memory), prelude))
            cleanup.callback(team[-1].close)
    for team in teams:
        for worker in team:
            worker.start()
        team.sort(key=lambda worker: [int(part) for part in re.findall(r"\d+", worker.version)])
    return teams


def _watch(campaign: "Campaign", teams: list[list["Worker"]], seconds: float, programs: float) -> None:
    """Show a live line on a terminal, and a line every half minute in a log."""
    from rich.console import Console
    from rich.text import Text

    from tvmfuzz.sweep import Sweep

    console, logged = Console(stderr=True, soft_wrap=True), 0.0
    campaign.announce = lambda finding: console.print(Text(f"{finding.id} {finding.verdict.kind}: {finding.title}"))
    with console.status("") as status:

        def tick() -> None:
            nonlocal logged
            done = max(campaign.elapsed / seconds, campaign.tested / programs)
            line = f"{min(done, 1):.0%} done: {campaign.tested} programs, {len(campaign.findings)} findings"
            status.update(line)
            if not console.is_terminal and campaign.elapsed > logged + 30:
                logged = campaign.elapsed
                _say(line)

        sweep = Sweep(campaign.generator.seed, len(teams[0]))
        campaign.run(teams, seconds=seconds, programs=programs, sweep=sweep, tick=tick)


def _report(campaign: "Campaign") -> None:
    summary = campaign.summary()
    valid = summary["valid"] / max(summary["programs"], 1)
    covered = "; ".join(
        f"{name} {part['tried'] / part['of']:.0%}"
        + (f" (TVM refused {part['refused'] / part['of']:.0%})" if part.get("refused") else "")
        for name, part in summary["coverage"].items()
    )
    print(
        f"{summary['programs']} programs in {summary['seconds']:.0f} s ({summary['lowered_only']} only lowered), "
        f"{valid:.1%} valid, "
        f"with {len(summary['operators'])} operators and {len(summary['passes'])} passes. "
        f"{campaign.verdicts['unsupported']} used something that TVM does not support.\n"
        f"Covered: {covered}.\n"
        f"{summary['findings']} findings: {campaign.out / 'findings.jsonl'}"
    )
