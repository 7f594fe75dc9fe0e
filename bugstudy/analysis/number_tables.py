"""Tables of a dimension of numbers, measured or labelled: quartiles by project or by code, with rank tests."""

import numpy as np

from bugstudy.analysis import ranks
from bugstudy.analysis.axes import Axis, left_out_notes, project_axis, top_axis, value_notes
from bugstudy.analysis.codebook import Dimension
from bugstudy.analysis.dataset import Dataset, Mask
from bugstudy.analysis.survey.estimator import is_unequal
from bugstudy.analysis.table import TOTAL, Table, Value, fixed
from bugstudy.wording import counted

QUARTILES = ["Lower quartile", "Median", "Upper quartile"]
TESTS = ["Cliff's delta", "p"]
SMALLEST_P = 0.0001
# Kruskal and Wallis's p is rough for smaller groups.
SMALLEST_GROUP = 5


def by_project(dataset: Dataset, id: str, dimension: Dimension) -> Table:
    title = f"{dimension.name} by project"
    return _compared(dataset, id, dimension, title, "Project", project_axis(dataset), (), [])


def by_code(dataset: Dataset, id: str, dimension: Dimension, other: Dimension) -> Table:
    title, axis, coded = f"{dimension.name} by {other.name}", top_axis(dataset, other), (f"coded:{other.id}",)
    return _compared(dataset, id, dimension, title, other.name, axis, coded, left_out_notes(dataset, other))


def _compared(
    dataset: Dataset,
    id: str,
    dimension: Dimension,
    title: str,
    corner: str,
    axis: Axis,
    base: tuple[str, ...],
    more_notes: list[str],
) -> Table:
    valued, numbers = f"valued:{dimension.id}", np.array(dataset.values(dimension), dtype=float)
    # What is measured belongs to the item, however many bugs it holds.
    owners = [bug.candidate_id for bug in dataset.bugs] if dimension.measure else range(len(dataset.bugs))
    _, first_bugs, unit_of_bug = np.unique(np.array(owners, dtype=int), return_index=True, return_inverse=True)
    values = numbers[first_bugs]

    def units(conditions: tuple[str, ...]) -> Mask:
        return np.bincount(unit_of_bug[dataset.mask(*conditions, valued)], minlength=len(values)) > 0

    cells = {name: (condition,) for name, condition in axis.items()} | {TOTAL: base}
    groups = {name: units(cell) for name, cell in cells.items()}
    everything = groups[TOTAL]
    tests = {
        name: test
        for name in axis
        if (test := ranks.against_the_rest(values[groups[name]], values[everything & ~groups[name]]))
    }
    # Two groups that leave nothing out make one comparison, not two.
    is_split_in_two = len(tests) == 2 and bool(np.all(np.sum([groups[name] for name in tests], axis=0) == everything))
    p_values = [test.p_value for test in tests.values()]
    adjusted = dict(zip(tests, p_values if is_split_in_two else ranks.holm_adjusted(p_values), strict=True))

    columns = ["Bugs", "Missing", *(["Items"] if dimension.measure else []), *QUARTILES, *TESTS]
    rows: dict[str, list[Value]] = {}
    conditions: dict[str, list[tuple[str, ...] | None]] = {}
    for name, cell in cells.items():
        own, known = values[groups[name]], dataset.count(*cell, valued)
        rows[name] = [known, dataset.count(*cell) - known, *([len(own)] if dimension.measure else [])]
        rows[name] += np.percentile(own, [25, 50, 75]).tolist() if len(own) else [None] * 3
        rows[name] += [tests[name].effect_size, max(adjusted[name], SMALLEST_P)] if name in tests else [None] * 2
        conditions[name] = [(*cell, f"unvalued:{dimension.id}" if each == "Missing" else valued) for each in columns]

    notes = value_notes(dataset, dimension)
    if dimension.measure:
        notes.append("An item counts once in a row, however many bugs it holds.")
    if tests and not is_unequal(dataset):
        correction = "" if is_split_in_two else ", with Holm's correction"
        notes.append(
            "Each row is set against all the rest. Cliff's delta runs from -1, all smaller, to 1, all larger. "
            f"p is Mann and Whitney's{correction}, and is given as no less than {SMALLEST_P}."
        )
        notes += _overall(values, [groups[name] for name in axis], "item" if dimension.measure else "bug")
    is_whole = bool(np.all(values[everything] % 1 == 0))
    return Table(
        id,
        title,
        corner,
        columns,
        rows,
        "cumulative",
        conditions,
        (*notes, *more_notes),
        decimals=dict.fromkeys(QUARTILES, 2 if is_whole else _decimals(values[everything])) | {"p": 4},
        inferred=("p",),
        samples={name: np.sort(values[group]) for name, group in groups.items()},
        quantity=dimension.name,
    )


def _decimals(values: ranks.Numbers) -> int:
    """Enough for three digits of a typical value, so that 0.004 is not printed as nothing."""
    return int(np.clip(2 - np.floor(np.log10(np.median(np.abs(values[values != 0])))), 2, 12))


def _overall(values: ranks.Numbers, groups: list[Mask], unit: str) -> list[str]:
    alone = np.sum(groups, axis=0) == 1
    samples = [values[group & alone] for group in groups if np.count_nonzero(group & alone) >= SMALLEST_GROUP]
    if len(samples) < 3 or not (found := ranks.between_groups(samples)):
        return []
    statistic, test = found
    p_value = f"< {SMALLEST_P}" if test.p_value < SMALLEST_P else f"= {fixed(test.p_value, 4)}"
    tested, everything = sum(map(len, samples)), np.count_nonzero(np.any(groups, axis=0))
    which = "" if tested == everything else f" that count in one row alone, and in a row with {SMALLEST_GROUP} or more"
    return [
        f"Kruskal-Wallis over {counted(tested, unit)}{which}: H = {fixed(statistic)}, {len(samples) - 1} degrees of "
        f"freedom, p {p_value}, epsilon squared {fixed(test.effect_size, 3)}."
    ]
