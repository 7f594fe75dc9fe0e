"""Turn a failing program into a finding: confirm it, reduce it, and see which versions have the fault."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any

from tvmfuzz import messages
from tvmfuzz.causes import Cause, needed_traits
from tvmfuzz.findings import Finding
from tvmfuzz.oracles import ERRORS, Verdict, failure, judge, unoptimised
from tvmfuzz.program import Program
from tvmfuzz.reduce import reduce, single_calls
from tvmfuzz.script import definitions, reproducer
from tvmfuzz.worker import Mode, Outcome, Worker

REDUCTION_BUDGET = 60  # builds
HANG_COST = 10  # a build that hangs again takes the whole time limit, so it counts as this many
LOWERING_COST = 0.25


def isolate(program: Program, verdict: Verdict, workers: Sequence[Worker], place: int) -> tuple[Program, Verdict]:
    """Blame the first call that is faulty by itself, if any: what later calls make of its result is no new fault."""
    # A failure before the run has mostly shown by the time that the operators are lowered.
    lower_only = program.lower_only or verdict.stage in ("build", "transform")
    for single in single_calls(replace(program, lower_only=lower_only)):
        if definitions(single) != definitions(program):
            alone = judge(single, workers[place], workers[:place])
            if alone.is_fault:
                return single, alone
    return program, verdict


@dataclass(frozen=True)
class Reduction:
    program: Program
    verdict: Verdict
    cause: Cause
    unreduced: tuple[Program, Verdict]


def confirm_and_reduce(program: Program, first: Verdict, workers: Sequence[Worker], place: int) -> Reduction | None:
    """None, if the fault does not come back in a new process with TVM's stock settings."""
    worker, older = workers[place], workers[:place]
    program = replace(program, lower_only=False)
    verdict = judge(program, worker, older, "stock", fresh=True)
    if not verdict.is_fault:
        return None
    if program.hints and verdict.kind in ERRORS:
        # A message may quote an odd name, which the reducer would then take for part of the cause.
        plain = judge(unnamed := replace(program, hints={}), worker, older, "stock")
        if _is_same_kind(plain, verdict) and _is_rewording(plain, verdict):
            program, verdict, first = unnamed, plain, plain if verdict.matches(first) else first
    start, lowered = program, replace(program, lower_only=True)
    if verdict.kind != "hang" and verdict.stage != "run" and judge(lowered, worker, older).matches(verdict):
        start = lowered
    smallest, said = _reduced(start, verdict, worker, older, "quick" if verdict.matches(first) else "stock")
    smallest = replace(smallest, lower_only=False)
    cause = Cause(needed_traits(smallest, said), said.code)
    if said.kind == "wrong-result":
        code = " ".join(messages.lowering_code(worker.run(smallest, until="trace").log))
        right_on = [peer.version for peer in workers if peer is not worker and judge(smallest, peer).kind == "passed"]
        cause = replace(cause, code=code, right_on=tuple(right_on))
    return Reduction(smallest, said, cause, (program, verdict))


def investigate(reduction: Reduction, workers: Sequence[Worker], place: int, origin: dict[str, Any]) -> Finding | None:
    """Write the script, and try it on every version. None, if it does not show the fault."""
    worker = workers[place]
    for candidate, said in ((reduction.program, reduction.verdict), reduction.unreduced):
        patience = (worker.limits.seconds, worker.limits.clock_seconds) if said.kind == "hang" else None
        script = reproducer(candidate, expected=said.expected, prelude=worker.prelude, give_up_after=patience)
        outcome = worker.run_script(script)
        if _shows(outcome, said):
            break
    else:
        return None
    verdicts = {worker: said}
    verdicts |= {peer: judge(candidate, peer, workers[:n], "stock") for n, peer in enumerate(workers) if n != place}
    affected = [
        peer
        for peer in workers
        if peer is worker or (_is_same_kind(verdicts[peer], said) and _shows(peer.run_script(script), verdicts[peer]))
    ]
    unaffected = [peer.version for peer in workers if verdicts[peer].kind == "passed"]
    oracles = {said.oracle, *(["versions"] if unaffected else [])}
    if _needs_optimisation(candidate, said, worker):
        oracles.add("optimisation")
    alike = [verdicts[peer] for peer in affected if _is_rewording(verdicts[peer], said)]
    return Finding(
        program=candidate,
        verdict=said,
        causes=[replace(reduction.cause, traits=needed_traits(candidate, said))],
        script=script,
        output=_output(outcome),
        versions=[peer.version for peer in affected],
        unaffected=unaffected,
        oracles=sorted(oracles),
        origin=origin,
        symptoms={(seen.kind, seen.symptom) for seen in alike},
        other_symptoms={(verdicts[peer].kind, verdicts[peer].symptom) for peer in affected},
    )


def _needs_optimisation(program: Program, verdict: Verdict, worker: Worker) -> bool:
    if not program.valid or (verdict.kind == "hang" and not program.passes):
        return False
    return judge(unoptimised(program), worker, mode="unoptimised").kind == "passed"


def _is_same_kind(one: Verdict, other: Verdict) -> bool:
    """A version that fails earlier, or in another way, says nothing about this fault."""
    same_kind = one.kind == other.kind or (one.kind in ERRORS and other.kind in ERRORS)
    # An error's symptom starts with its class, which versions keep where they change the words.
    return same_kind and one.stage == other.stage and one.symptom.partition(":")[0] == other.symptom.partition(":")[0]


def _is_rewording(one: Verdict, other: Verdict) -> bool:
    """Another version may fail on the same program for a reason of its own, which must stay free to be found."""
    return one.kind == other.kind and SequenceMatcher(None, one.symptom, other.symptom).ratio() > 0.6


def _shows(outcome: Outcome, verdict: Verdict) -> bool:
    """Whether a script failed for the verdict's reason, and not for one of its own."""
    if verdict.kind == "hang":
        return outcome.status == "hang" or outcome.log.startswith("Timeout (")  # the script's own clock may be first
    if verdict.kind == "crash":
        return outcome.status == "crash"
    if verdict.kind == "wrong-result":
        return outcome.error == "AssertionError"
    return outcome.status == "error" and f"{outcome.error}: " in verdict.message


def _output(outcome: Outcome) -> str:
    """Without the user's own folders, since reports are for sending."""
    log = re.sub(r'File "/[^"]*/(site-packages|inside)/', 'File "', outcome.log)
    return f"{log}\n{'' if outcome.status == 'error' else outcome.message}".strip() + "\n"


def _reduced(
    program: Program, verdict: Verdict, worker: Worker, older: Sequence[Worker], mode: Mode
) -> tuple[Program, Verdict]:
    budget, latest = float(REDUCTION_BUDGET), verdict

    def still_fails(candidate: Program) -> bool:
        nonlocal budget, latest
        if budget <= 0:
            return False
        if verdict.kind == "internal-error" and verdict.stage != "run":
            # Stop where the error arose, since the later stages take most of the time.
            until = "compile" if latest.stage == "compile" or not candidate.passes else "transform"
            outcome = worker.run(candidate, mode, until=until)
            again = Verdict("passed") if outcome.status == "ok" else failure(outcome, valid=candidate.valid)
        else:
            # A fault that can crash may also have damaged the process, and with it the next verdict.
            again = judge(candidate, worker, older, mode, fresh=verdict.kind == "crash")
        budget -= HANG_COST if again.kind == "hang" else LOWERING_COST if candidate.lower_only else 1
        if again.matches(verdict):
            latest = again
        return again.matches(verdict)

    smallest = reduce(program, still_fails)
    return smallest, latest
