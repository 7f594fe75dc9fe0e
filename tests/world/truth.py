"""What is true of a history's study, worked out from nature and the ledger, and never from the product."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from tests.world import nature
from tests.world.history import History
from tests.world.nature import CODES, TrueItem

AXES = {key: axis for axis, key in enumerate(CODES)}


class Truth:
    """Counts are arrays by cause, symptom and area. A place is a project's name, a year, or "Total"."""

    def __init__(self, history: History) -> None:
        self.history, self.taken = history, history.taken
        self.reached = self.taken & history.reached
        # An estimate speaks of the items that some draw could take, and of the others that are decided.
        self.covered = (self.reached | self.taken & history.decided) - history.removed
        # A sample's estimates are of reports. With nothing left to stand for, they are of distinct bugs.
        is_census = self.reached <= history.decided | history.removed
        self.copies = set().union(*(history.copies.get(round, ()) for round in history.settled if is_census))
        self._kept: dict[tuple[str, str], np.ndarray] = {}

    @cached_property
    def unreached(self) -> set[TrueItem]:
        return self.taken - self.covered - self.history.removed

    def actual(self, place: str = "Total") -> np.ndarray:
        """The bugs that the covered items really hold."""
        return self._summed("actual", place, self.covered - self.copies, ())

    def general(self, place: str = "Total") -> np.ndarray:
        """The bugs that such items hold on average. Those picked by hand from among unreached ones are as they are."""
        picked = self.covered - self.reached if self.unreached else set()
        return self._summed("general", place, picked, (self.reached if self.unreached else self.taken))

    def everything(self, place: str = "Total") -> np.ndarray:
        """The same for all candidates, which a verdict speaks of."""
        return self._summed("everything", place, (), self.taken)

    def _summed(self, name: str, place: str, as_they_are: Iterable[TrueItem], on_average: Iterable[TrueItem]):
        if (name, place) not in self._kept:
            kinds = Counter(item.kind for item in on_average if is_in(item, place))
            counts = [item.counts for item in as_they_are if item.bugs and is_in(item, place)]
            counts += [count * nature.expected_counts(kind) for kind, count in kinds.items()]
            self._kept[name, place] = total = sum(counts, np.zeros([len(names) for names in CODES.values()]))
            for old, new in (map(CODES["cause"].index, pair) for pair in self.history.merged.items()):
                total[new], total[old] = total[new] + total[old], 0
        return self._kept[name, place]


def is_in(item: TrueItem, place: str) -> bool:
    quarter = f"{item.kind.year}-Q{item.number % 12 // 3 + 1}"
    return place in ("Total", item.kind.project, str(item.kind.year), quarter)


def by_code(counts: np.ndarray, key: str) -> dict[str, float]:
    return dict(zip(CODES[key], counts.sum(axis=tuple(set(AXES.values()) - {AXES[key]})).tolist(), strict=True))


def shares(counts: np.ndarray, key: str) -> dict[str, float]:
    """In percent."""
    return {name: 100 * count / (counts.sum() or 1) for name, count in by_code(counts, key).items()}


def lift(counts: np.ndarray, first: str, one: str, second: str, other: str) -> float:
    place: list[int | slice] = [slice(None)] * len(CODES)
    place[AXES[first]], place[AXES[second]] = CODES[first].index(one), CODES[second].index(other)
    return counts[tuple(place)].sum() * counts.sum() / by_code(counts, first)[one] / by_code(counts, second)[other]


def agreement(pairs: Iterable[tuple[object, object]], categories: int = 0) -> dict[str, float]:
    """The share that agrees and each coefficient, by their textbook formulas for very many items."""
    pairs = list(pairs)
    first, second = (Counter(side) for side in zip(*pairs, strict=True))
    observed = sum(a == b for a, b in pairs) / len(pairs)
    pooled = [count / 2 / len(pairs) for count in (first + second).values()]
    by_chance = {
        "kappa": sum(first[each] * second[each] for each in first) / len(pairs) ** 2,
        "alpha": sum(share**2 for share in pooled),
        "ac1": sum(share * (1 - share) for share in pooled) / (max(categories, len(pooled), 2) - 1),
    }
    return {"observed": observed} | {name: (observed - each) / (1 - each or 1) for name, each in by_chance.items()}
