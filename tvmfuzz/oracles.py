"""Decide whether TVM handled a program rightly."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tvmfuzz import messages
from tvmfuzz.program import Program
from tvmfuzz.reference import Expected, expectations, stable
from tvmfuzz.variants import Variant
from tvmfuzz.worker import Mode, Outcome, Worker

ERRORS = ("internal-error", "regression")
FAULTS = ("wrong-result", "crash", "hang", *ERRORS)


@dataclass(frozen=True)
class Verdict:
    kind: str  # one of FAULTS, or "passed", "rejected", "unsupported" or "unstable"
    symptom: str = ""  # equal for two programs that fail in the same way
    message: str = ""
    oracle: str = "monitor"  # or "numpy", "optimisation", "versions"
    stage: str = "run"
    expected: list[Expected] = field(default_factory=list)
    code: str = ""  # the function that was lowering an operator when it failed

    @property
    def is_fault(self) -> bool:
        return self.kind in FAULTS

    @property
    def has_result(self) -> bool:
        """Whether a program that was to be run gave a result which could be judged."""
        return self.kind in ("passed", "wrong-result")

    @property
    def names_its_cause(self) -> bool:
        """Most errors say where they arose. Other symptoms, and lack of memory, are shared by many causes."""
        has_place = bool(self.code) or not self.symptom.endswith(messages.NO_PLACE)
        return self.kind in ERRORS and has_place and "alloc" not in self.symptom

    def matches(self, other: "Verdict") -> bool:
        return (self.kind, self.symptom) == (other.kind, other.symptom)


def judge(
    program: Program, worker: Worker, older: Sequence[Worker] = (), mode: Mode = "quick", *, fresh: bool = False
) -> Verdict:
    """Run the program on one version. An `older` version is asked where NumPy cannot decide."""
    outcome = worker.run(program, mode, fresh=fresh)
    if outcome.status != "ok":
        return _judge_failure(program, outcome, older)
    if not program.valid or program.lower_only:
        return Verdict("passed")
    expected = expectations(program)
    verdict = _compare(program, outcome.outputs, expected)
    if verdict.kind != "passed" or all(wanted.known for wanted in expected):
        return verdict
    twins = [("optimisation", "the unoptimised build", worker.run(unoptimised(program), "unoptimised"))]
    twins += [("versions", f"TVM {peer.version}", peer.run(program)) for peer in older[:1]]
    for oracle, name, twin in twins:
        if twin.status == "ok" and _compare(program, twin.outputs, expected, oracle, name).kind == "passed":
            theirs = [
                replace(wanted, data=data, known=True) for wanted, data in zip(expected, twin.outputs, strict=True)
            ]
            if (verdict := _compare(program, outcome.outputs, theirs, oracle, name)).kind != "passed":
                break
    return verdict


def judge_variants(
    program: Program, variants: Sequence[Variant], worker: Worker, older: Sequence[Worker] = ()
) -> tuple[Verdict, list[tuple[Variant, Verdict]]]:
    """Compile a program once, and run it and its variants. If it fails itself, they are not judged."""
    outcome = worker.run_each([program, *(variant.program for variant in variants)])
    if not outcome.runs:
        return _judge_failure(program, outcome, older), []
    verdict = _compare(program, outcome.outputs, expectations(program))
    if verdict.is_fault:
        return verdict, []
    judged = [
        (variant, _compare(variant.program, outputs, variant.expected))
        for variant, outputs in zip(variants, outcome.runs[1:], strict=False)
    ]
    if unfinished := variants[len(judged) :]:
        # The first of these ended the run. Others of its kind would do so again, at the cost of a build each.
        judged.append((unfinished[0], _judge_failure(unfinished[0].program, outcome, older)))
        if rest := [variant for variant in unfinished if variant.boundary != unfinished[0].boundary]:
            judged += judge_variants(program, rest, worker, older)[1]
    return verdict, judged


def _judge_failure(program: Program, outcome: Outcome, older: Sequence[Worker]) -> Verdict:
    verdict = failure(outcome, valid=program.valid)
    if program.valid and not verdict.is_fault and older and _runs(program, older[0]):
        message = f"Runs on {older[0].version}, but now: {verdict.message}"
        return replace(verdict, kind="regression", message=message, oracle="versions")
    return verdict


def _runs(program: Program, worker: Worker) -> bool:
    if program.lower_only and judge(program, worker).kind != "passed":
        return False
    return judge(replace(program, lower_only=False), worker).kind == "passed"


def unoptimised(program: Program) -> Program:
    return replace(program, passes=())


def failure(outcome: Outcome, *, valid: bool) -> Verdict:
    functions = messages.lowering_code(outcome.log) or [""]
    if outcome.status != "error":
        # Which signal a stray write ends in is chance.
        symptom = "SIGFPE" if outcome.message == "SIGFPE" else ""
        return Verdict(
            outcome.status, symptom, outcome.message, stage=outcome.stage, code=functions[0]
        )  # innermost first
    if messages.is_unsupported(outcome.error, outcome.message) and valid:
        kind = "unsupported"
    elif not valid or (outcome.stage == "build" and messages.is_explained(outcome.error, outcome.message)):
        kind = "rejected"
    else:
        kind = "internal-error"
    symptom = messages.signature(outcome.error, outcome.message, outcome.log)
    message = f"{outcome.error}: {messages.gist(outcome.message)}"
    return Verdict(kind, symptom, message, stage=outcome.stage, code=functions[-1])


def _compare(
    program: Program,
    outputs: list[np.ndarray],
    expected: list[Expected],
    oracle: str = "numpy",
    judge_name: str = "NumPy",
) -> Verdict:
    for wanted, actual in zip(expected, outputs, strict=True):
        match wanted.difference(actual):
            case None:
                continue
            case "values" if not stable(program):
                return Verdict("unstable")
            case "values" as symptom:
                wrong = ~wanted.close(actual)
                detail = f"{actual[wrong][0]} where {judge_name} gives {wanted.data[wrong][0]}"
                detail += f" ({wrong.sum()} of {wrong.size} elements)"
            case "shape" as symptom:
                detail = f"{actual.shape} where {judge_name} gives {wanted.data.shape}"
            case symptom:
                detail = f"{actual.dtype} where {judge_name} gives {wanted.data.dtype}"
        return Verdict("wrong-result", symptom, f"Wrong {symptom}: {detail}", oracle, expected=expected)
    return Verdict("passed")
