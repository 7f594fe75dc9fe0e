"""Which codes of two dimensions go together."""

from functools import lru_cache

import numpy as np

from bugstudy.analysis.axes import distinct, top_axis
from bugstudy.analysis.codebook import Dimension
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.inference import SEED
from bugstudy.analysis.table import Table, Value
from bugstudy.errors import Refusal

COLUMNS = ["Bugs", "Expected", "Lift", "Low", "High", "Remark"]
SMALL, FEWEST_BUGS = "small", 5
DRAWS = 4000
MOST_PAIRS = 3000
# A longer table is made only when it is asked for.
MOST_LISTED_PAIRS = 200


@lru_cache(maxsize=MOST_PAIRS)
def lift_interval(both: int, first: int, second: int, total: int, weight: float = 1) -> tuple[float, float]:
    """Jeffreys' 95% interval, from seeded draws of the four cells' shares. The delta method covers too seldom.

    `weight` is what one bug is worth in independent ones.
    """
    cells = np.array([both, *sorted([first - both, second - both]), total - first - second + both])
    shared, one, other, _ = np.random.default_rng(SEED).dirichlet(weight * cells + 0.5, DRAWS).T
    low, high = np.quantile(shared / ((shared + one) * (shared + other)), [0.025, 0.975]).tolist()
    lift = both * total / (first * second)
    return min(low, lift), max(high, lift)


def lifts(dataset: Dataset, id: str, dimension: Dimension, other: Dimension) -> Table:
    base = f"coded:{dimension.id}", f"coded:{other.id}"
    firsts, seconds = (
        [(name, code, count) for name, code in top_axis(dataset, each).items() if (count := dataset.count(*base, code))]
        for each in (dimension, other)
    )
    if len(firsts) * len(seconds) > MOST_PAIRS:
        raise Refusal(f"Lift is given for at most {MOST_PAIRS:,} pairs of codes. Merge some, or filter the bugs.")
    total = dataset.count(*base)
    # As if the bugs of one item were all alike.
    sizes = np.unique([bug.candidate_id for bug in dataset.matching(*base)], return_counts=True)[1]
    weight = total / max(int((sizes**2).sum()), 1)
    pairs: list[tuple[float, str, tuple[str, str], list[Value]]] = []
    for name, code, first in firsts:
        for other_name, other_code, second in seconds:
            both, expected = dataset.count(code, other_code), first * second / total
            remark = SMALL if both < FEWEST_BUGS else ""
            row: list[Value] = [
                both,
                expected,
                both / expected,
                *lift_interval(both, first, second, total, weight),
                remark,
            ]
            pairs.append((both / expected, f"{name} with {other_name}", (code, other_code), row))
    pairs.sort(key=lambda pair: (bool(pair[3][-1]), -pair[0]))
    names = distinct(((pair[1], "") for pair in pairs), "pair")
    notes = [
        f"Lift is a pair's bugs over those expected if the two were unrelated, among the {total:,} of "
        f"{len(dataset.bugs):,} with a code for both. Above 1, they go together.",
        "Low and High bound Jeffreys' 95% interval. For about one unrelated pair in twenty, it misses 1 by chance.",
        f'Pairs with fewer than {FEWEST_BUGS} bugs are marked "{SMALL}" and come last: one bug moves their lift far.',
    ]
    return Table(
        id,
        f"{dimension.name} and {other.name}: lift",
        "Pair",
        COLUMNS,
        {name: pair[3] for name, pair in zip(names, pairs, strict=True)},
        "lift",
        {name: [pair[2], None, pair[2], None, None, None] for name, pair in zip(names, pairs, strict=True)},
        tuple(notes),
        decimals={"Expected": 1},
        inferred=("Low", "High"),
    )
