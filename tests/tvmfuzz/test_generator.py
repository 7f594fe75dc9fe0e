import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from tvmfuzz import FuzzError
from tvmfuzz.coverage import Covered
from tvmfuzz.generator import DRAFTS, ROTA, Generator
from tvmfuzz.mutations import HIGH, LOW, MUTATIONS, mutation_weights
from tvmfuzz.operators import OPERATORS
from tvmfuzz.passes import FUSION, NEEDS
from tvmfuzz.reference import evaluate, is_defined
from tvmfuzz.script import definitions

PRINT_PROGRAMS = """
from tvmfuzz import generator, graph, script
programs = generator.Generator(graph.read_tests(graph.SEEDS), 3)
print("".join(script.definitions(programs.program(index)) for index in range(60)))
"""


@pytest.fixture(scope="module")
def programs(graph):
    generator = Generator(graph, 3)
    return [generator.program(index) for index in range(700)]


def test_a_seed_fixes_the_programs_in_any_process_and_order(graph, programs):
    text = "".join(map(definitions, programs[:60]))
    command, environment = [sys.executable, "-c", PRINT_PROGRAMS], {**os.environ, "PYTHONHASHSEED": "77"}
    assert subprocess.check_output(command, env=environment, encoding="utf-8") == text + "\n"
    assert definitions(Generator(graph, 3).program(59)) == definitions(programs[59])
    assert definitions(Generator(graph, 4).program(59)) != definitions(programs[59])


def test_the_built_in_tests_alone_reach_many_operators_and_passes(programs):
    assert len({operator for program in programs for operator in program.operators}) >= 80
    assert len({step.name for program in programs for step in program.passes}) >= 15


def test_every_operator_has_a_program_before_any_has_two(programs):
    lowered = [p for index, p in enumerate(programs) if ROTA[index % len(ROTA)] == "o" and p.valid]
    assert {name for program in lowered[: len(OPERATORS)] for name in program.operators} == set(OPERATORS)


def test_choosing_among_drafts_covers_more_than_chance(graph, programs, monkeypatch):
    def covered(programs):
        space = Covered()
        for program in programs:
            if program.valid and not program.lower_only:
                space.add(program, evaluate(program), compared=True)
        return space.summary()["operator, type, boundary value"]["tried"]

    monkeypatch.setattr("tvmfuzz.generator.DRAFTS", dict.fromkeys(DRAFTS, 1))
    by_chance = Generator(graph, 3)
    assert covered(programs) > 1.5 * covered(map(by_chance.program, range(len(programs))))


def test_coverage_counts_values_only_where_results_were_compared(chain):
    def tried(*, compared):
        space, program = Covered(), chain([np.nan, 0, 1], "exp", symbolic=3, passes=FUSION)
        space.add(program, evaluate(program), compared=compared)
        return [part["tried"] for part in space.summary().values()]

    assert tried(compared=True) == [1, 1, 2, 1, 5, 10]
    assert tried(compared=False) == [1, 1, 0, 1, 5, 8]


def test_only_programs_broken_on_purpose_have_no_result(programs):
    assert all(is_defined(program) == program.valid for program in programs)
    assert 0 < sum(not program.valid for program in programs) < 50


def test_a_pass_comes_after_those_that_it_needs(programs):
    for program in programs:
        names = [step.name for step in program.passes]
        assert all(NEEDS[name] in names[:place] for place, name in enumerate(names) if name in NEEDS)


def has_data(test):
    return lambda program: any(test(tensor.data) for tensor in program.tensors)


EFFECTS = {
    "type": has_data(lambda x: x.dtype.name in ("float16", "float64", "int16", "uint16", "uint32", "uint64")),
    "shape": has_data(lambda x: not x.size),
    "values": has_data(lambda x: not np.isfinite(x).all()),
    "cast": lambda program: "astype" in program.operators,
    "layout": lambda program: "permute_dims" in program.operators,
    "layer": lambda program: len(program.calls) > 1,
    "symbolic": lambda program: program.symbolic is not None,
    "names": lambda program: bool(program.hints),
    "constants": lambda program: any(tensor.constant for tensor in program.tensors),
    "passes": lambda p: not p.lower_only and any(step.name in ("Normalize", "LambdaLift") for step in p.passes),
}


@pytest.mark.parametrize("mutation", EFFECTS)
def test_a_mutation_has_its_effect(programs, mutation):
    def share(mutated):
        return np.mean([EFFECTS[mutation](p) for p in programs if (mutation in p.mutations) == mutated])

    assert share(True) > 1.25 * share(False) + 0.02


def test_weights_follow_the_shares_of_causes_and_stages():
    weights = mutation_weights({"type problem": 0.6, "Incorrect Assignment": 0.2, "Typo": 0.2, HIGH: 0.75, LOW: 0.25})
    # Type: 0.3 x 0.25; cast: 0.3 x 0.75; names: 0.2 x 0.75. A tenth of all weight is spread evenly.
    floor = 0.1 / len(MUTATIONS)
    raw = {"type": 0.075, "cast": 0.225, "names": 0.15}
    assert weights == pytest.approx({name: 0.9 * raw.get(name, 0) / 0.45 + floor for name in MUTATIONS})


def test_weights_steer_the_programs(graph):
    generator = Generator(graph, 1, {"Incorrect Numerical Computation": 1})
    counts = Counter(name for index in range(100) for name in generator.program(index).mutations)
    assert counts["values"] > 80 > 20 > counts["type"]


@pytest.mark.parametrize("shares", [{"Memory Leak": 1}, {"API Misuse": 1, HIGH: 1}])
def test_weights_that_reach_no_mutation_are_refused(shares):
    with pytest.raises(FuzzError):
        mutation_weights(shares)
