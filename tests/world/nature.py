"""Items with true labels, drawn from known chances, and what fallible raters and a fallible model say of them.

A bug's cause depends on its item's project, year and title, and its area on its cause. Its symptom and its effort
depend on nothing, so a test that finds a difference in those is wrong.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

CODES = {
    "cause": ("Logic", "Types", "Memory", "Build", "Race"),
    "symptom": ("Crash", "Wrong", "Slow"),
    "area": ("Front", "Middle", "Back"),
}
CAUSES = {"Alpha": np.array([0.46, 0.24, 0.1, 0.14, 0.06]), "Beta": np.array([0.16, 0.5, 0.1, 0.14, 0.1])}
SYMPTOMS = np.array([0.55, 0.3, 0.15])
AREAS = np.array([[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.2, 0.2, 0.6], [0.4, 0.3, 0.3], [0.3, 0.3, 0.4]])
# By the title: the chance that the item holds a bug. The rule takes titles with "fix".
HOLDS_A_BUG = {"Fix part": 0.85, "Fix leak": 0.95, "Fix docs": 0.05, "Add part": 0.2}
SECOND_BUG = 0.05
# How often one of two raters is wrong, by what is asked. The adjudicator is never wrong.
RATER_ERRORS = {"inclusion": 0.1, "cause": 0.2, "symptom": 0.15, "area": 0.15}
MODEL_IS_RIGHT = {"Alpha": 0.85, "Beta": 0.55}


class Kind(NamedTuple):
    project: str
    year: int
    title: str


# The name of a code by the dimension's key, and the effort as a number.
TrueBug = dict[str, str]


@dataclass(frozen=True, eq=False)
class TrueItem:
    number: int
    kind: Kind
    bugs: tuple[TrueBug, ...]

    @property
    def counts(self) -> np.ndarray:
        """Its bugs by cause, symptom and area."""
        counts = np.zeros([len(names) for names in CODES.values()])
        for bug in self.bugs:
            counts[tuple(names.index(bug[key]) for key, names in CODES.items())] += 1
        return counts


@cache
def chances(kind: Kind) -> np.ndarray:
    """The chance that a bug of such an item has each cause, symptom and area."""
    causes = CAUSES[kind.project] * [1, 1, 25 if kind.title == "Fix leak" else 1, 1 + 2 * (kind.year - 2021), 1]
    return np.einsum("c,s,ca->csa", causes / causes.sum(), SYMPTOMS, AREAS)


def expected_counts(kind: Kind) -> np.ndarray:
    return HOLDS_A_BUG[kind.title] * (1 + SECOND_BUG) * chances(kind)


def true_item(number: int, kind: Kind, random: np.random.Generator) -> TrueItem:
    count = (random.random() < HOLDS_A_BUG[kind.title]) * (1 + (random.random() < SECOND_BUG))
    cells = np.searchsorted(chances(kind).cumsum()[:-1], random.random(count))
    bugs = (
        {key: CODES[key][place] for key, place in zip(CODES, np.unravel_index(cell, chances(kind).shape), strict=True)}
        | {"effort": str(round(random.lognormal(2, 1)))}
        for cell in cells
    )
    return TrueItem(number, kind, tuple(bugs))


def other_than(key: str, name: str, random: np.random.Generator) -> str:
    return CODES[key][(CODES[key].index(name) + random.integers(1, len(CODES[key]))) % len(CODES[key])]


def any_bug(random: np.random.Generator) -> TrueBug:
    return {key: names[random.integers(len(names))] for key, names in CODES.items()} | {"effort": "1"}


def two_ratings(item: TrueItem, random: np.random.Generator) -> list[tuple[TrueBug, ...]]:
    """In each matter at most one rater errs, so what they agree on is true."""
    erring = int(random.integers(2))
    ratings = [item.bugs, item.bugs]
    if random.random() < RATER_ERRORS["inclusion"]:
        ratings[erring] = () if item.bugs else (any_bug(random),)
    elif len(item.bugs) == 1:
        wrong = (key for key in CODES if random.random() < RATER_ERRORS[key])
        ratings[erring] = (item.bugs[0] | {key: other_than(key, item.bugs[0][key], random) for key in wrong},)
    return ratings


def model_answer(item: TrueItem, random: np.random.Generator) -> tuple[TrueBug, ...] | None:
    """None where it gives no valid answer. It sees one bug at most, and its wrong causes lean to the first."""
    if random.random() < 0.04:
        return None
    if (random.random() < 0.9) != bool(item.bugs):
        return ()
    bug, right = item.bugs[0] if item.bugs else any_bug(random), MODEL_IS_RIGHT[item.kind.project]
    wrong = {key: other_than(key, bug[key], random) for key in CODES if random.random() > right}
    return (bug | wrong | ({"cause": "Logic"} if "cause" in wrong and random.random() < 0.5 else {}),)
