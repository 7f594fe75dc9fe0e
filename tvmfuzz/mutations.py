"""The kinds of mutation, and how a study's findings weight them."""

from collections import Counter
from collections.abc import Mapping

from tvmfuzz import FuzzError

HIGH, LOW = "High-Level IR Transformation", "Low-Level IR Transformation"
TYPES, SHAPES, LOGIC = "Type Problem", "Tensor Shape Problem", "Incorrect Code Logic"

# Mutation -> the root cause and the stage that it aims at.
MUTATIONS = {
    "type": (TYPES, LOW),
    "cast": (TYPES, HIGH),
    "shape": (SHAPES, LOW),
    "symbolic": (SHAPES, HIGH),
    "layout": (SHAPES, HIGH),
    "layer": (SHAPES, HIGH),
    "passes": (LOGIC, HIGH),
    "constants": (LOGIC, HIGH),
    "arguments": ("API Misuse", LOW),
    "values": ("Incorrect Numerical Computation", LOW),
    "names": ("Incorrect Assignment", HIGH),
    "invalid": ("Incorrect Exception Handling", HIGH),
}
TARGETS = (*dict.fromkeys(cause for cause, _ in MUTATIONS.values()), HIGH, LOW)
# The part of all weight that is spread evenly, so that no mutation is ruled out.
FLOOR = 0.1


def mutation_weights(shares: Mapping[str, float]) -> dict[str, float]:
    """Split each root cause's share among the mutations that aim at it, and scale that by their stage's share."""
    if not shares:
        return dict.fromkeys(MUTATIONS, 1 / len(MUTATIONS))
    known = {name.casefold(): share for name, share in shares.items()}
    rivals = Counter(cause for cause, _ in MUTATIONS.values())

    def factors(names: list[str]) -> dict[str, float]:
        found = {name: known.get(name.casefold(), 0.0) for name in names}
        return found if any(found.values()) else {}

    causes, stages = factors(list(rivals)), factors([HIGH, LOW])
    if not causes and not stages:
        raise FuzzError(f"No weight names what a mutation aims at. Give one of: {', '.join(TARGETS)}.")
    raw = {
        name: (causes[cause] / rivals[cause] if causes else 1) * stages.get(stage, 1)
        for name, (cause, stage) in MUTATIONS.items()
    }
    total = sum(raw.values())
    if not total:
        raise FuzzError("No mutation aims at both a root cause and a stage that have weight. Leave the stages out.")
    return {name: (1 - FLOOR) * weight / total + FLOOR / len(raw) for name, weight in raw.items()}
