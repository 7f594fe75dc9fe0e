"""Faults planted in real TVM are each caught, grouped and reduced."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from random import Random

import numpy as np
import pytest

from tvmfuzz import cli, schedule, sweep
from tvmfuzz.campaign import Campaign
from tvmfuzz.coverage import VALUES
from tvmfuzz.generator import Generator
from tvmfuzz.operators import OPERATORS
from tvmfuzz.oracles import judge, judge_variants
from tvmfuzz.passes import FUSION
from tvmfuzz.script import IMPORTS, definitions
from tvmfuzz.variants import call_with_variants
from tvmfuzz.worker import Limits, Outcome, Worker

pytestmark = [pytest.mark.installs, pytest.mark.skipif(os.name != "posix", reason="the fuzzer forks")]

PLANTED = Path(__file__).with_name("planted.py").read_text()
CULPRITS = {"wrong-result": "tanh", "crash": "erf", "hang": "cosh"}
DATA = np.linspace(1, 2, 24, dtype="float32").reshape(2, 3, 4)
MEASURE_THE_HANDLER = """
import ctypes, mmap, os

Stack = ctypes.c_size_t * 3  # address, flags, size
shared, usual = mmap.mmap(-1, 1 << 20), Stack()
ctypes.CDLL(None).sigaltstack(Stack(ctypes.addressof(ctypes.c_char.from_buffer(shared)), 0, len(shared)), usual)
if not os.fork():
    tvm.compile(build(), target="llvm")
os.wait()
raise Exception(f"{len(shared[:].lstrip(bytes(1)))} {usual[2]}")
"""


class Listed(Generator):
    def program(self, index):
        return self.programs[index]


def started(python, prelude):
    worker = Worker(python, Limits(seconds=1), prelude)
    worker.start()
    yield worker
    worker.close()


@pytest.fixture(scope="module")
def faulty(tvm_python):
    yield from started(tvm_python, PLANTED)


@pytest.fixture(scope="module")
def sound(tvm_python):
    yield from started(tvm_python, "")


@pytest.fixture(scope="module")
def campaign(faulty, graph, chain, tmp_path_factory):
    """Each fault lies in two unlike programs, with a sound program after each."""
    generator = Listed(graph, 0)
    generator.programs = [
        program
        for culprit in CULPRITS.values()
        for program in (
            chain(DATA, "abs", culprit, ("sum", {"axis": [1]}), passes=FUSION, hints={"x0": "main"}),
            chain(DATA, "exp"),
            chain(DATA[0].astype("float64"), culprit, "negative", symbolic=3),
            chain(DATA, "sqrt"),
        )
    ]
    campaign = Campaign(generator, tmp_path_factory.mktemp("findings"))
    campaign.run([[faulty]], programs=len(generator.programs))
    return campaign


@pytest.fixture(scope="module")
def records(campaign):
    return [json.loads(line) for line in (campaign.out / "findings.jsonl").read_text().splitlines()]


def test_each_fault_is_caught_and_costs_one_case(campaign):
    assert campaign.verdicts == {"passed": 6, "wrong-result": 2, "crash": 2, "hang": 2}


def test_each_fault_is_one_finding_reduced_to_its_operator(campaign, records):
    found = [(record["kind"], record["operators"], record["passes"], record["hits"]) for record in records]
    assert found == [(kind, [culprit], [], 2) for kind, culprit in CULPRITS.items()]
    assert all(finding.program.tensors[0].data.size == 1 for finding in campaign.findings)


def grouped(programs, worker, graph, folder):
    campaign = Campaign(Generator(graph, 0), folder)
    for index, program in enumerate(programs):
        campaign.test(program, [worker], index)
    assert len({finding.id for finding in campaign.findings}) == len(campaign.findings)
    return [(*finding.program.operators, finding.hits) for finding in campaign.findings]


def test_errors_are_grouped_by_their_whole_message_and_not_by_operator(faulty, graph, chain, tmp_path):
    programs = [chain(DATA, "abs", "floor"), chain([1], "log"), chain(DATA[0], "ceil", symbolic=3), chain([1], "round")]
    assert grouped(programs, faulty, graph, tmp_path) == [("floor", 3), ("log", 1)]


def test_one_message_with_two_causes_is_two_findings(faulty, graph, chain, tmp_path):
    programs = [chain(data, "trunc") for data in (np.ones(2), np.ones(0, "float32"), np.ones((3, 1)))]
    assert grouped(programs, faulty, graph, tmp_path) == [("trunc", 2), ("trunc", 1)]


def test_wrong_results_are_grouped_by_the_code_that_gives_them(faulty, graph, chain, tmp_path):
    """The last program holds the known fault too, which must not hide the new one."""
    programs = [chain([2], "tanh"), chain([2], "asinh"), chain([2], "tan"), chain([2], "cos", "tanh")]
    assert grouped(programs, faulty, graph, tmp_path) == [("tanh", 3), ("cos", 1)]


def test_less_is_spent_on_a_known_finding(faulty, graph, chain, tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "AHEAD", 2)
    generator = Listed(graph, 0)
    generator.programs = [chain([1], "floor", lower_only=True), chain([1], "exp", lower_only=True)] * 100
    campaign = Campaign(generator, tmp_path)
    campaign.run([[faulty]], programs=40)
    summary = campaign.summary()
    assert summary["verdicts"]["passed"] == pytest.approx(campaign.findings[0].hits + summary["skipped"], abs=1)
    assert 4 <= campaign.findings[0].hits <= 9
    assert summary["coverage"]["operator"] == {"tried": 2, "of": len(OPERATORS)}


def swept(operator, worker, graph, chain, folder, monkeypatch):
    """A campaign that sweeps one operator, between programs that hold no boundary value."""
    monkeypatch.setattr(sweep, "OPERATORS", {operator: OPERATORS[operator]})
    monkeypatch.setattr(schedule, "AHEAD", 1)
    generator = Listed(graph, 0)
    generator.programs = [chain([1], "exp", lower_only=True)] * 20
    campaign = Campaign(generator, folder)
    campaign.run([[worker]], programs=20, sweep=sweep.Sweep(0, 1))
    return campaign


def test_the_sweep_tells_apart_wrong_values_at_two_boundaries(faulty, graph, chain, tmp_path, monkeypatch):
    campaign = swept("sigmoid", faulty, graph, chain, tmp_path, monkeypatch)
    inputs = [finding.program.tensors[0].data for finding in campaign.findings]
    assert [(x.dtype.name, x.item()) for x in inputs] == [("float64", 0), ("float64", -10000)]
    assert [finding.record()["mutations"] for finding in campaign.findings] == [("sweep",)] * 2
    assert campaign.summary()["coverage"][VALUES]["tried"] == 12


def test_values_that_tvm_refuses_are_not_counted_as_tried(sound, graph, chain, tmp_path, monkeypatch):
    summary = swept("acos", sound, graph, chain, tmp_path, monkeypatch).summary()
    assert (summary["coverage"][VALUES]["tried"], summary["coverage"][VALUES]["refused"]) == (8, 4)
    assert (summary["sweep_programs"], summary["findings"]) == (2 + sweep.ATTEMPTS, 0)


def test_a_crash_at_one_value_leaves_the_others_to_be_run(faulty):
    program, variants = call_with_variants("isinf", "float32", Random(0))
    verdict, judged = judge_variants(program, variants, faulty)
    assert verdict.kind == "passed"
    assert [(variant.boundary, said.kind) for variant, said in judged if said.kind != "passed"] == [("nan", "crash")]
    assert sum(said.kind == "passed" for _, said in judged) == sum(variant.boundary != "nan" for variant in variants)


def test_a_crash_comes_with_its_own_stack(campaign, records):
    output = (campaign.out / records[1]["output"]).read_text()
    assert records[1]["message"] == "SIGSEGV"
    assert output.startswith("Fatal Python error: Segmentation fault")
    assert output.count("in segfault") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="lays out Linux's stack_t")
def test_tvm_s_crash_handler_has_room_on_the_signal_stack(faulty, chain):
    """An overflow only now and then changes how a crash ends, so this measures how deep the handler goes."""
    outcome = faulty.run_script(IMPORTS + definitions(chain([1], "erf")) + MEASURE_THE_HANDLER)
    used, room = map(int, outcome.message.split())
    assert 0 < used < room / 10


@pytest.mark.parametrize("place", range(3), ids=CULPRITS)
def test_a_reproducer_fails_while_the_fault_exists(campaign, records, tvm_python, sound, tmp_path, place):
    path = campaign.out / records[place]["reproducer"]
    result = subprocess.run([tvm_python, "-I", path], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode != 0
    assert ["Not equal to tolerance", "", "in spin"][place] in result.stderr
    assert result.returncode == [1, -signal.SIGSEGV, -signal.SIGPROF][place]
    assert sound.run_script(path.read_text().replace(PLANTED.strip(), "")).status == "ok"
    assert path.read_text().strip() in (campaign.out / records[place]["report"]).read_text()


def test_a_deadlock_is_kept_as_a_hang(faulty, graph, chain, tmp_path, monkeypatch):
    monkeypatch.setattr(Limits, "clock_seconds", 1)
    campaign = Campaign(Generator(graph, 0), tmp_path)
    campaign.test(chain([1], "sinh"), [faulty], 0)
    assert [finding.title for finding in campaign.findings] == ["sinh: no result after 1 s on the clock"]


def test_memory_is_limited(faulty, chain):
    assert "MemoryError" in judge(chain([1], "atan"), faulty).message


def test_a_finding_names_the_versions_without_the_fault(faulty, sound, graph, chain, tmp_path, monkeypatch):
    monkeypatch.setattr(sound, "version", "older")
    campaign = Campaign(Generator(graph, 0), tmp_path)
    campaign.test(chain([1], "tanh"), [sound, faulty], 1)
    record = campaign.findings[0].record()
    assert (record["versions"], record["unaffected_versions"]) == (["0.26.0"], ["older"])
    assert record["oracles"] == ["numpy", "versions"]


def test_a_version_that_fails_in_another_way_is_not_named(faulty, sound, graph, chain, tmp_path, monkeypatch):
    refusal = Outcome("error", "compile", "IndexError", "list index out of range")
    monkeypatch.setattr(sound, "version", "older")
    monkeypatch.setattr(sound, "_ask", lambda *_, **__: refusal)
    campaign = Campaign(Generator(graph, 0), tmp_path)
    campaign.test(chain([1], "tanh"), [sound, faulty], 1)
    assert (campaign.findings[0].versions, campaign.findings[0].unaffected) == (["0.26.0"], [])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory")
def test_too_little_memory_is_refused_and_not_taken_for_faults(tvm_python, tmp_path, capsys):
    assert cli.main(["--tvm", str(tvm_python), "--jobs", "1", "--memory", "300", "--out", str(tmp_path)]) == 1
    assert "Give --memory" in capsys.readouterr().err


def test_a_clean_rejection_and_an_unsupported_type_are_no_findings(sound, graph, chain, tmp_path):
    campaign = Campaign(Generator(graph, 0), tmp_path)
    campaign.test(chain(DATA, ("sum", {"axis": [9]}), valid=False), [sound], 0)
    campaign.test(chain(np.array([0.5], "float16"), "acos"), [sound], 0)
    campaign.save()
    assert (campaign.verdicts, campaign.findings) == ({"rejected": 1, "unsupported": 1}, [])
    assert json.loads((tmp_path / "unsupported.jsonl").read_text())["operators"] == ["acos"]
