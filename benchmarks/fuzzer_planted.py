"""How soon a run covers the boundary values, and finds wrong values that were planted at random.

    python -m benchmarks.fuzzer_planted --tests TVM/tests/python/relax --seeds 1 2 3

For each seed, five faults are planted in all default versions of TVM. Each changes one element of one operator's
result, if its main operand has one type and holds one boundary value. Exits with 1 unless five minutes find them all,
and run 98% of the combinations that TVM does not refuse. A run stops early once it has, and the sweep's first round
is over.
"""

import argparse
import os
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from tvmfuzz.boundaries import boundaries, defined_boundaries
from tvmfuzz.builder import Builder
from tvmfuzz.campaign import Campaign
from tvmfuzz.coverage import VALUES
from tvmfuzz.draw import Draw, Invalid, boundary_values, require
from tvmfuzz.environments import DEFAULT_VERSIONS, interpreter
from tvmfuzz.findings import Finding
from tvmfuzz.generator import Generator
from tvmfuzz.graph import Graph, read_tests
from tvmfuzz.operators import OPERATORS
from tvmfuzz.oracles import judge
from tvmfuzz.program import Program, Tensor
from tvmfuzz.reference import is_defined
from tvmfuzz.schedule import AHEAD
from tvmfuzz.script import reproducer
from tvmfuzz.sweep import Sweep
from tvmfuzz.worker import Limits, Worker

SECONDS, SHARE, JOBS = 300, 0.98, 2
PRELUDE = """
import functools

import numpy as np
import tvm
from numpy import inf, nan
from tvm import relax


def type_of(value):
    return value.struct_info if hasattr(value, "struct_info") else value.ty


def plant(name, main, dtype, value):
    *path, last = name.split(".")
    module = functools.reduce(getattr, path, relax.op)
    original, spoiler = getattr(module, last), f"planted {name} {dtype} {value}"

    @tvm.register_global_func(spoiler, override=True)
    def spoil(operand, result):
        x, y = operand.numpy(), result.numpy()
        if y.size and (np.isnan(x) if value != value else x == np.array(value, dtype)).any():
            first = y.flat[0]
            y.flat[0] = (-7 if first > 0 else 7) if y.dtype.kind == "f" else first ^ y.dtype.type(1)
        return tvm.runtime.tensor(y)

    def spoiled(operand, result):
        builder = relax.BlockBuilder.current()
        result = builder.emit(result)
        if hasattr(own := type_of(result), "fields"):
            return relax.Tuple([builder.emit(spoiled(operand, result[n])) for n in range(len(own.fields))])
        keyword = "sinfo_args" if hasattr(result, "struct_info") else "ty_args"
        return relax.op.call_pure_packed(spoiler, operand, result, **{keyword: own})

    def operator(*args, **keywords):
        given = [x for each in (*args, *keywords.values()) for x in (each if isinstance(each, list) else [each])]
        operand = [x for x in given if isinstance(x, relax.Expr)][main]
        result = original(*args, **keywords)
        return spoiled(operand, result) if type_of(operand).dtype == dtype else result

    setattr(module, last, operator)
"""


class Fault(NamedTuple):
    operator: str
    dtype: str
    value: float


class Done(Exception):
    """The run has shown all that it must."""


def prelude(faults: list[Fault]) -> str:
    lines = (f"plant({name!r}, {OPERATORS[name].main}, {dtype!r}, {value!r})\n" for name, dtype, value in faults)
    return f"{PRELUDE}\n\n{''.join(lines)}"


def can_show(fault: Fault, sound: Worker, rng: Random) -> bool:
    """Whether TVM runs some call on this value rightly. The calls are not the sweep's, which is what is measured."""
    operator, builds = OPERATORS[fault.operator], 0
    for _ in range(500):
        draw = Draw(rng)
        draw.first_type, draw.reuse = fault.dtype, 0
        builder = Builder(Graph(), draw, {"type"})
        with suppress(Invalid):
            require(builder.apply(fault.operator).size)
            x = builder.tensors[builder.calls[0].operands[operator.main]]
            x.flat[draw.between(0, x.size - 1)] = fault.value
            program = Program(tuple(Tensor(*named) for named in builder.tensors.items()), tuple(builder.calls), ("v0",))
            require(is_defined(program) and builds < 10)
            builds += 1
            if judge(program, sound).kind == "passed":
                return True
    return False


def choose(count: int, sound: Worker, rng: Random) -> list[Fault]:
    combinations = [
        (name, dtype, kind)
        for name, operator in OPERATORS.items()
        for dtype in operator.dtypes
        for kind in defined_boundaries(operator, dtype)
    ]
    faults: list[Fault] = []
    while len(faults) < count:
        name, dtype, kind = rng.choice(combinations)
        values = [value for value in boundary_values(dtype) if kind in boundaries(np.array(value, dtype))]
        if can_show(fault := Fault(name, dtype, rng.choice(values)), sound, rng):
            faults.append(fault)
    return faults


def started(version: str, source: str, cleanup: ExitStack) -> Worker:
    worker = Worker(interpreter(version, print), Limits(), source)
    cleanup.callback(worker.close)
    worker.start()
    return worker


def measure(graph: Graph, seed: int, count: int, out: Path, cleanup: ExitStack) -> bool:
    sound = started(DEFAULT_VERSIONS[-1], "", cleanup)
    faults = choose(count, sound, Random(f"{seed}/planted"))
    teams = [[started(version, prelude(faults), cleanup) for version in DEFAULT_VERSIONS] for _ in range(JOBS)]
    campaign, found, covered = Campaign(Generator(graph, seed), out), {}, []

    def announce(finding: Finding) -> None:
        """A finding is a fault's if its program is right without that fault, and wrong with it alone.

        It may name another operator, as `relu6` is a call of `clip`.
        """
        if finding.verdict.kind == "wrong-result" and judge(finding.program, sound).kind == "passed":
            for fault in faults:
                script = reproducer(finding.program, expected=finding.verdict.expected, prelude=prelude([fault]))
                if sound.run_script(script).error == "AssertionError":
                    found.setdefault(fault, campaign.elapsed)

    def tick() -> None:
        nonlocal first_round_ends
        part = campaign.summary()["coverage"][VALUES]
        if not covered and part["tried"] > SHARE * (part["of"] - part["refused"]):
            covered.append(campaign.elapsed)
        if sweep.is_in_first_round:
            first_round_ends = campaign.tested + 2 * AHEAD
        if covered and len(found) == len(faults) and campaign.tested > first_round_ends:
            raise Done

    first_round_ends = 0  # the number of programs by which all that it has drawn are recorded
    campaign.announce, sweep = announce, Sweep(seed, len(DEFAULT_VERSIONS))
    with suppress(Done):
        campaign.run(teams, seconds=SECONDS, sweep=sweep, tick=tick)
    part = campaign.summary()["coverage"][VALUES]
    print(f"Seed {seed}, with a load of {os.getloadavg()[0]:.1f}:")
    for fault in faults:
        print("  {} of {} at {}:".format(*fault), f"found after {found[fault]:.0f} s" if fault in found else "MISSED")
    print(f"  {SHARE:.0%} of what TVM does not refuse:", f"after {covered[0]:.0f} s" if covered else "MISSED")
    print(
        f"  After {campaign.elapsed:.0f} s: {part['tried']} of {part['of']} combinations were run "
        f"({part['tried'] / part['of']:.1%}), and TVM refused {part['refused']}.",
        flush=True,
    )
    return bool(covered) and len(found) == len(faults) and max(*covered, *found.values(), 0) <= SECONDS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tests", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", required=True)
    parser.add_argument("--faults", type=int, default=5, help="for each seed")
    options = parser.parse_args()
    graph, results = read_tests(options.tests), []
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as out, ExitStack() as cleanup:
            results.append(measure(graph, seed, options.faults, Path(out), cleanup))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
