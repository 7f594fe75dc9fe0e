"""Tables of correlations, intervals, tests and fix sizes."""

from dataclasses import replace

import numpy as np

from bugstudy.analysis import inference
from bugstudy.analysis.axes import crossed, distinct, left_out_notes, overlap_notes, overlaps, project_axis, top_axis
from bugstudy.analysis.codebook import Dimension
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.table import Table, Value
from bugstudy.wording import counted

Conditions = dict[str, list[tuple[str, ...] | None]]


def correlations(dataset: Dataset, id: str, dimension: Dimension) -> Table:
    projects = project_axis(dataset)
    counts = crossed(dataset, top_axis(dataset, dimension), projects)
    # Codes that nobody used would tie for last everywhere, and make the projects look more alike than they are.
    used = counts[counts.any(axis=1)]
    matrix = inference.rank_correlations(used) if used.size else np.full((len(projects), len(projects)), np.nan)
    rows: dict[str, list[Value]] = {
        name: [None if np.isnan(value) else float(value) for value in row]
        for name, row in zip(projects, matrix, strict=True)
    }
    conditions: Conditions = {}
    for name, project in zip(projects, dataset.projects, strict=True):
        pairs = (",".join(map(str, sorted({project.id, other.id}))) for other in dataset.projects)
        conditions[name] = [(f"coded:{dimension.id}", f"project:{pair}") for pair in pairs]
    notes = [f"Spearman's coefficient between the projects' counts of the {counted(len(used), 'code')} in use."]
    if np.isnan(matrix).any():
        notes.append("It is undefined for a project in which all codes have the same count.")
    title = f"{dimension.name}: rank correlation between projects"
    return Table(id, title, "Project", list(projects), rows, "correlation", conditions, tuple(notes))


def intervals(dataset: Dataset, id: str, dimension: Dimension) -> Table:
    axis, total = top_axis(dataset, dimension), dataset.count(f"coded:{dimension.id}")
    counts = [dataset.count(condition) for condition in axis.values()]
    resamples = inference.bootstrap_counts(dataset, [(condition,) for condition in axis.values()])
    columns = ["Bugs", "Share", "Low", "High", "Rank", "Keeps its rank", "Ranks first"]
    rows: dict[str, list[Value]] = {}
    for index, (name, count) in enumerate(zip(axis, counts, strict=True)):
        if not total:
            rows[name] = [0, *[None] * (len(columns) - 1)]
            continue
        rank = 1 + sum(other > count for other in counts)
        kept, first = (100 * float(inference.holds_rank(resamples, index, place).mean()) for place in (rank, 1))
        rows[name] = [count, 100 * count / total, *inference.share_interval(count, total), rank, kept, first]
    notes = [
        f"Shares in percent of {counted(total, 'bug')}, with Wilson's 95% interval.",
        f"The last two columns give the percent of {inference.RESAMPLES:,} resamples of the items "
        f"(seed {inference.SEED}) in which the code has that rank alone.",
        *left_out_notes(dataset, dimension),
        *overlap_notes(dataset, axis),
    ]
    conditions: Conditions = {name: [(condition,)] * len(columns) for name, condition in axis.items()}
    title, decimals = f"{dimension.name}: shares with intervals", {"Keeps its rank": 1, "Ranks first": 1}
    table = Table(id, title, dimension.name, columns, rows, "intervals", conditions, tuple(notes), decimals=decimals)
    return replace(table, inferred=("Low", "High", "Keeps its rank", "Ranks first"))


def associations(dataset: Dataset, id: str, dimension: Dimension) -> Table:
    axis, coded = top_axis(dataset, dimension), f"coded:{dimension.id}"
    others = dataset.crossed_with(dimension)
    names = distinct([("Project", coded), *((other.name, f"coded:{other.id}") for other in others)], "dimension")
    axes = [project_axis(dataset), *(top_axis(dataset, other) for other in others)]
    columns = ["Bugs", "Chi-square", "df", "p", "Cramér's V"]
    rows: dict[str, list[Value]] = {}
    notes = [
        f"p comes from {inference.PERMUTATIONS:,} random tables with the same margins (seed {inference.SEED}), so it "
        "holds for sparse tables, and is never below 0.0001. V is corrected for bias."
    ]
    for (name, condition), against in zip(names.items(), axes, strict=True):
        if overlaps(dataset, axis) or overlaps(dataset, against):
            test: inference.Association | str = "some bugs count under several codes"
        else:
            test = inference.association(crossed(dataset, axis, against))
        if isinstance(test, str):
            rows[name] = [dataset.count(coded, condition), None, None, None, None]
            notes.append(f"No test against {name}: {test}.")
        else:
            rows[name] = [test.bugs, test.chi_square, test.degrees_of_freedom, test.p_value, test.effect_size]
    conditions: Conditions = {name: [(coded, condition)] * len(columns) for name, condition in names.items()}
    title = f"{dimension.name}: tests of association"
    table = Table(id, title, "Against", columns, rows, "plain", conditions, tuple(notes), decimals={"p": 4})
    return replace(table, inferred=tuple(columns[1:]))


def fix_sizes(dataset: Dataset, id: str, dimension: Dimension) -> Table:
    axis, coded = top_axis(dataset, dimension), f"coded:{dimension.id}"
    columns = ["Bugs", "Items", "Lower quartile", "Median", "Upper quartile"]
    rows: dict[str, list[Value]] = {}
    for name, condition in axis.items():
        bugs = dataset.matching(condition, "sized")
        sizes = list({bug.candidate_id: bug.changed_lines or 0 for bug in bugs}.values())
        quartiles = np.percentile(sizes, [25, 50, 75]).tolist() if sizes else [None] * 3
        rows[name] = [len(bugs), len(sizes), *quartiles]
    notes = ["Lines added and deleted by the whole item, tests included. An item counts once under each of its codes."]
    if unknown := dataset.count(coded) - dataset.count(coded, "sized"):
        notes.append(f"Left out for lack of changed files, which a scrape gives: {counted(unknown, 'bug')}.")
    conditions: Conditions = {name: [(condition, "sized")] * len(columns) for name, condition in axis.items()}
    title, decimals = f"{dimension.name}: size of the fix", dict.fromkeys(columns, 1)
    return Table(id, title, dimension.name, columns, rows, "sizes", conditions, tuple(notes), decimals=decimals)
