"""TVMfuzz against NNSmith, and study-weighted against uniform mutation, on one TVM version with one worker.

    python -m benchmarks.fuzzer --tests TVM/tests/python/relax --nnsmith PYTHON

PYTHON has torch, onnx, nnsmith==0.1.0, apache-tvm==0.26.0 and apache-tvm-ffi==0.1.16. Exits with 1 if TVMfuzz
runs fewer than 3 times as many programs a second as NNSmith, or finds fewer than 3 times as many faults. Programs that
are only lowered are not counted. That part is timed, and needs a quiet machine. The weightings get equal numbers of
programs, so they do not; `--seeds 0` leaves them out. Both parts test generated programs only, without the sweep.
"""

import argparse
import functools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tvmfuzz import messages
from tvmfuzz.campaign import Campaign
from tvmfuzz.environments import interpreter
from tvmfuzz.generator import Generator
from tvmfuzz.graph import read_tests
from tvmfuzz.inside.server import SHORTCUTS
from tvmfuzz.mutations import HIGH, LOW
from tvmfuzz.oracles import ERRORS
from tvmfuzz.worker import ONE_THREAD, Limits, Worker

VERSION = "0.26.0"
# What `fuzz --study dl-compilers` passes, for the names that mutations aim at: bugs of 603, and of 541 with a stage.
PAPER = {
    "Type Problem": 116 / 603,
    "Incorrect Code Logic": 102 / 603,
    "Tensor Shape Problem": 80 / 603,
    "API Misuse": 59 / 603,
    "Incorrect Exception Handling": 58 / 603,
    "Incorrect Assignment": 36 / 603,
    "Incorrect Numerical Computation": 23 / 603,
    HIGH: 243 / 541,
    LOW: 182 / 541,
}


def fault(kind, operators, signature=None):
    """One rule for both fuzzers: an error counts once per signature, and all else once per set of operators."""
    return signature or f"{kind}: {sorted(set(operators))}"


def our_fault(finding):
    verdict = finding.verdict
    return fault(verdict.kind, finding.program.operators, verdict.symptom if verdict.kind in ERRORS else None)


@functools.cache
def loading_seconds(python):
    """CPU time to load TVM. A child's time is known only once it ends, so this is measured apart."""
    before = sum(os.times()[:4])
    worker = Worker(python, Limits())
    worker.start()
    worker.close(idle=True)
    return sum(os.times()[:4]) - before


def run_tvmfuzz(generator, out, **limit):
    """Its time includes confirming and reducing what it finds. Like NNSmith's, it leaves out loading TVM."""
    out.mkdir(parents=True)
    python = interpreter(VERSION, print)
    before = loading_seconds(python) + sum(os.times()[:4])
    worker, campaign = Worker(python, Limits()), Campaign(generator, out)
    try:
        worker.start()
        campaign.run([[worker]], **limit)
        worker.close(idle=True)
    finally:
        worker.close()
    summary = campaign.summary()
    return {
        "programs": summary["programs"] - summary["lowered_only"],
        "operators": summary["calls"] - summary["lowered_calls"],
        "seconds": summary["seconds"],
        "triage": summary["triage_seconds"],
        "cpu": sum(os.times()[:4]) - before,
        "faults": set(map(our_fault, campaign.findings)),
    }


def nnsmith_fault(line):
    """None, for an error that means "not supported" by our rules."""
    raised = re.findall(r"^([\w.]*(?:Error|Exception)):? ?(.*)", line.get("log", ""), re.MULTILINE)
    if line["symptom"] != "EXCEPTION" or not raised:
        return fault(line["symptom"].lower(), line["operators"])
    return None if messages.is_unsupported(*raised[-1]) else messages.signature(*raised[-1], line["log"])


def run_nnsmith(python, seed, seconds, out):
    """Its start-up check runs before the clock starts, and the faults that it meets count."""
    adapter = Path(__file__).with_name("fuzzer_nnsmith.py")
    command = [python, adapter, "--tvm", VERSION, "--seconds", str(seconds), "--seed", str(seed), "--out", out]
    command += ["--shortcuts", json.dumps(SHORTCUTS)]
    result = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **ONE_THREAD})
    if result.returncode:
        sys.exit(f"NNSmith ended with status {result.returncode}:\n{result.stderr[-2000:]}")
    phases = defaultdict(list)
    for line in map(json.loads, out.read_text().splitlines()):
        phases[line["phase"]].append(line)
    return [
        {
            **phases[f"end of {phase}"][0],
            "programs": len(phases[phase]),
            "operators": sum(len(line["operators"]) for line in phases[phase]),
            "faults": {nnsmith_fault(line) for line in phases["start-up"] + phases[phase] if "symptom" in line}
            - {None},
        }
        for phase in ("stock", "shortcuts")
    ]


def compare_with_nnsmith(graph, options):
    ours = run_tvmfuzz(Generator(graph, 1), options.out / "tvmfuzz", seconds=options.seconds)
    stock, helped = run_nnsmith(options.nnsmith, 1, options.seconds, options.out / "nnsmith.jsonl")

    def lead(run):
        return [ours["programs"] / ours[time] / (run["programs"] / run[time]) for time in ("seconds", "cpu")]

    print("| | Programs | A second | A CPU second | Our lead: wall, CPU | Operators a program | Distinct faults |")
    print("|---|---|---|---|---|---|---|")
    for name, run in (("TVMfuzz", ours), ("NNSmith", stock), ("NNSmith with our build shortcuts", helped)):
        count = run["programs"]
        cells = [count, *(f"{count / run[time]:.2f}" for time in ("seconds", "cpu"))]
        cells.append("" if run is ours else ", ".join(f"{ratio:.1f}×" for ratio in lead(run)))
        print(f"| {name}", *cells, f"{run['operators'] / count:.1f}", f"{len(run['faults'])} |", sep=" | ")
    print(f"\nTVMfuzz spent {ours['triage'] / ours['seconds']:.0%} of its time on confirming and reducing.")
    print("NNSmith's faults:", *sorted(stock["faults"] | helped["faults"]), sep="\n- ")
    targets = {
        "3 times NNSmith's programs a second": min(lead(stock)) >= 3,
        "3 times NNSmith's faults": len(ours["faults"]) >= 3 * max(len(stock["faults"]), len(helped["faults"]), 1),
    }
    print("", *(f"{name}: {'met' if met else 'MISSED'}" for name, met in targets.items()), "", sep="\n", flush=True)
    return all(targets.values())


def compare_weights(graph, options):
    """Equal numbers of programs, not equal time, so that the machine's load cannot decide it."""

    def row(name, pair):
        print(
            f"| {name}", *(f"{faults:g} | {wrong:g} | {cpu:.0f}" for faults, wrong, cpu in pair), sep=" | ", end=" |\n"
        )

    columns = [f"{name}: faults | Wrong results | CPU seconds" for name in ("Study-weighted", "Uniform")]
    print("| Seed", *columns, sep=" | ", end=" |\n|---|" + "--:|" * 6 + "\n")
    pairs = []
    for seed in range(1, options.seeds + 1):
        pair = []
        for name, shares in (("weighted", PAPER), ("uniform", {})):
            run = run_tvmfuzz(Generator(graph, seed, shares), options.out / f"{name}-{seed}", programs=options.programs)
            pair.append(
                (len(run["faults"]), sum(each.startswith("wrong-result") for each in run["faults"]), run["cpu"])
            )
        pairs.append(pair)
        row(seed, pair)
        sys.stdout.flush()
    row("Mean", [map(statistics.mean, zip(*runs, strict=True)) for runs in zip(*pairs, strict=True)])
    print()
    for place, name in enumerate(("faults", "wrong results")):
        differences = [weighted[place] - uniform[place] for weighted, uniform in pairs]
        lead, error = statistics.mean(differences), statistics.stdev(differences) / len(differences) ** 0.5
        print(f"Study-weighted minus uniform: {lead:+.1f} {name} a run, with a standard error of {error:.1f}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tests", type=Path, required=True)
    parser.add_argument("--nnsmith", metavar="PYTHON", help="without it, only the weightings are compared")
    parser.add_argument("--seconds", type=float, default=180, help="for each fuzzer")
    parser.add_argument("--seeds", type=int, default=5, help="for each weighting: 0, or at least 2")
    parser.add_argument("--programs", type=int, default=3000, help="for each seed and weighting")
    parser.add_argument("--out", type=Path, help="a new folder in which to keep the findings")
    options = parser.parse_args()
    if options.seeds < 2 and (options.seeds or not options.nnsmith):
        parser.error("give --seeds of at least 2, or --seeds 0 with --nnsmith")
    graph = read_tests(options.tests)
    with tempfile.TemporaryDirectory() as scratch:
        options.out = options.out or Path(scratch)
        holds = not options.nnsmith or compare_with_nnsmith(graph, options)
        if options.seeds:
            compare_weights(graph, options)
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
