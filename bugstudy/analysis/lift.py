"""Which codes of two dimensions go together."""

from functools import lru_cache

import numpy as np

from bugstudy.analysis.axes import distinct, top_axis
from bugstudy.analysis.codebook import Dimension
from bugstudy.analysis.dataset import Dataset, Mask
from bugstudy.analysis.inference import SEED
from bugstudy.analysis.survey.account import Sample, account_of
from bugstudy.analysis.survey.notes import inference_notes, no_inference
from bugstudy.analysis.table import Table, Value
from bugstudy.errors import Refusal

COLUMNS = ["Bugs", "Expected", "Lift", "Low", "High", "Remark"]
SMALL, FEWEST_BUGS = "small", 5
DRAWS = 4000
MOST_PAIRS = 3000
# A longer table is made only when it is asked for.
MOST_LISTED_PAIRS = 200


@lru_cache(maxsize=MOST_PAIRS)
def _interval(cells: tuple[tuple[float, float], ...], unseen: float) -> tuple[float, float]:
    """Jeffreys' 95% interval, from seeded draws of the four cells' shares. The delta method covers too seldom.

    Each cell has its weighted number of bugs, and the variance of that. `unseen` is what a bug weighs that the sample
    did not meet.
    """
    means, variances = np.add(cells, [unseen / 2, unseen**2 / 2]).T
    drawn = np.random.default_rng(SEED).gamma(means**2 / variances, variances / means, (DRAWS, len(cells)))
    shared, one, other, _ = (drawn / drawn.sum(axis=1, keepdims=True)).T
    low, high = np.quantile(shared / ((shared + one) * (shared + other)), [0.025, 0.975]).tolist()
    return low, high


def lift_of(sample: Sample, first: Mask, second: Mask) -> tuple[float, float, float] | None:
    """The lift of two kinds of bug, and its bounds. The bugs of one item are taken to be all alike."""
    weight = (sample.weight > 0).astype(float) if sample.is_plain else sample.weight
    if not (weight @ first and weight @ second):
        return None
    variance = weight * np.bincount(sample.item, weight)[sample.item]
    unseen = float(variance.sum() / weight.sum())
    shared, one, other, neither = (
        (total := float(weight @ cell), total * unseen if sample.is_plain else float(variance @ cell))
        for cell in (first & second, first & ~second, ~first & second, ~first & ~second)
    )
    low, high = _interval((shared, *sorted([one, other]), neither), unseen)
    lift = float(shared[0] * weight.sum() / (weight @ first) / (weight @ second))
    return lift, min(low, lift), max(high, lift)


def lifts(dataset: Dataset, id: str, dimension: Dimension, other: Dimension) -> Table:
    base = f"coded:{dimension.id}", f"coded:{other.id}"
    firsts, seconds = (
        [(name, code, count) for name, code in top_axis(dataset, each).items() if (count := dataset.count(*base, code))]
        for each in (dimension, other)
    )
    if len(firsts) * len(seconds) > MOST_PAIRS:
        raise Refusal(f"Lift is given for at most {MOST_PAIRS:,} pairs of codes. Merge some, or filter the bugs.")
    total = dataset.count(*base)
    try:
        sample: Sample | None = account_of(dataset).sample(*base)
        notes = [
            "Low and High bound Jeffreys' 95% interval. For about one unrelated pair in twenty, it misses 1 by chance.",
            *inference_notes(account_of(dataset), *base),
        ]
    except Refusal as refusal:
        sample, notes = None, [no_inference(refusal)]
    is_weighted = bool(sample and not sample.is_plain)
    pairs: list[tuple[float, str, tuple[str, str], list[Value]]] = []
    for name, code, first in firsts:
        for other_name, other_code, second in seconds:
            both, expected = dataset.count(code, other_code), first * second / total
            figures: list[Value] = [expected, both / expected, None, None]
            if sample:
                lift = lift_of(sample, dataset.mask(code), dataset.mask(other_code)) or (None, None, None)
                figures = [None if is_weighted else expected, *lift]
            row = [both, *figures, SMALL if both < FEWEST_BUGS else ""]
            pairs.append((float(figures[1] or 0), f"{name} with {other_name}", (code, other_code), row))
    pairs.sort(key=lambda pair: (bool(pair[3][-1]), -pair[0]))
    names = distinct(((pair[1], "") for pair in pairs), "pair")
    notes = [
        f"Lift is a pair's bugs over those expected if the two were unrelated, among the {total:,} of "
        f"{len(dataset.bugs):,} with a code for both. Above 1, they go together.",
        *notes,
        f'Pairs with fewer than {FEWEST_BUGS} bugs are marked "{SMALL}" and come last: one bug moves their lift far.',
    ]
    return Table(
        id,
        f"{dimension.name} and {other.name}: lift",
        "Pair",
        COLUMNS,
        {name: pair[3] for name, pair in zip(names, pairs, strict=True)},
        "lift" if sample else "plain",
        {name: [pair[2], None, pair[2], None, None, None] for name, pair in zip(names, pairs, strict=True)},
        tuple(notes),
        decimals={"Expected": 1},
        is_weighted=is_weighted,
    )
