"""What a reduced program still needs in order to fail, and when two failures have one cause."""

from dataclasses import dataclass

import numpy as np

from tvmfuzz.boundaries import BOUNDARIES, boundaries
from tvmfuzz.draw import DTYPES
from tvmfuzz.operators import OPERATORS
from tvmfuzz.oracles import Verdict
from tvmfuzz.passes import PASSES
from tvmfuzz.program import Program
from tvmfuzz.reduce import is_extreme, known_values, usual_type

TYPES = {"int", "uint", *DTYPES["f"], *DTYPES["b"]}
CONDITIONS = {"empty", "symbolic", "extreme values", "odd names", "invalid", *TYPES, *BOUNDARIES}


def family(operator: str) -> str:
    return OPERATORS[operator].family or operator


def traits(program: Program) -> frozenset[str]:
    """What a program holds that could matter to a fault. What is left after reduction does matter."""
    values = known_values(program)
    found = {step.name for step in program.passes}
    found |= {f"{step.name}({step.arguments})" for step in program.passes if step.arguments != PASSES[step.name][0]}
    flags = {
        "symbolic": program.symbolic,
        "odd names": program.hints,
        "invalid": not program.valid,
        "constants": any(tensor.constant for tensor in program.tensors),
    }
    found |= {name for name, present in flags.items() if present}
    for call in program.calls:
        operands = [values[name] for name in call.operands]
        details = [
            f"{key}={value}" if isinstance(value, bool | str) and "dtype" not in key else key
            for key, value in call.arguments.items()
        ]
        if operands and (dtype := operands[OPERATORS[call.operator].main].dtype) != usual_type(call.operator):
            details.append(dtype.name if dtype.kind in "fb" else dtype.name.rstrip("0123456789"))
        if any(not x.size for x in (*operands, values.get(call.name, np.ones(1)))):
            details.append("empty")
        if any(is_extreme(x).any() for x in operands):
            details.append("extreme values")
        details += boundaries(*OPERATORS[call.operator].data_operands(operands))
        found |= {family(call.operator), *(f"{family(call.operator)}: {detail}" for detail in details)}
    return frozenset(found)


def needed_traits(program: Program, verdict: Verdict) -> frozenset[str]:
    """The traits of a reduced program that make its cause. Boundary values tell only one call's wrong values apart."""
    if verdict.symptom == "values" and program.is_one_plain_call:
        return traits(program)
    return frozenset(trait for trait in traits(program) if trait.rpartition(": ")[2] not in BOUNDARIES)


def _nested(one: frozenset[str], other: frozenset[str]) -> bool:
    return one <= other or other <= one


@dataclass(frozen=True)
class Cause:
    traits: frozenset[str]  # of a reduced program
    code: str  # the Python code that lowers the failing operator, where that is known
    right_on: tuple[str, ...] = ()  # for a wrong result, the versions that give the right one

    @property
    def passes(self) -> frozenset[str]:
        return self.traits.intersection(PASSES) - {"LegalizeOps"}  # which every build applies

    @property
    def _operators(self) -> frozenset[str]:
        return self.traits.intersection(map(family, OPERATORS))

    @property
    def _details(self) -> frozenset[str]:
        return frozenset(trait.rpartition(": ")[2] for trait in self.traits)

    @property
    def conditions(self) -> frozenset[str]:
        """The shapes, types and values that it needs, whatever the operator."""
        return self._details & CONDITIONS

    @property
    def switches(self) -> frozenset[str]:
        return frozenset(detail for detail in self._details if detail.endswith(("=True", "=False")))

    def is_near(self, other: "Cause") -> bool:
        """Whether the two reduced programs are much the same."""
        if _nested(self.traits, other.traits):
            return True
        # Where a pass is at fault, an argument is mostly left only because the shapes would not fit without it.
        # An earlier pass may only have prepared its input.
        same_passes = bool(self.passes & other.passes) and _nested(self.passes, other.passes)
        return same_passes and _nested(self._operators, other._operators)

    def is_like(self, other: "Cause", verdict: Verdict) -> bool:
        """Whether two causes of this one symptom are one fault."""
        if self.is_near(other):
            return True
        same_way = (
            self.code == other.code and self.passes == other.passes and _nested(self.conditions, other.conditions)
        )
        if verdict.names_its_cause:
            return same_way or bool(self.conditions & other.conditions)
        if verdict.symptom == "type" and self.code and (self.code, self.passes) == (other.code, other.passes):
            return True
        # Many faults share any other symptom, so different operators need more in common.
        if same_way and self.code:
            return True
        if verdict.symptom != "values" or self.passes or other.passes or self.right_on != other.right_on:
            return False
        return bool(self.switches & other.switches) or "empty" in self.conditions & other.conditions
