"""Tables of correlations, intervals, tests and fix sizes."""

from collections.abc import Sequence

import numpy as np

from bugstudy.analysis import inference
from bugstudy.analysis.axes import (
    crossed,
    distinct,
    left_out_notes,
    masks,
    overlap_notes,
    overlaps,
    project_axis,
    top_axis,
)
from bugstudy.analysis.codebook import Dimension
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.survey.account import account_of
from bugstudy.analysis.survey.estimator import estimator_of
from bugstudy.analysis.survey.notes import inference_notes, no_inference, report_notes
from bugstudy.analysis.table import Table, Value
from bugstudy.errors import Refusal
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
    axis, coded, account = top_axis(dataset, dimension), f"coded:{dimension.id}", account_of(dataset)
    counts, total = [dataset.count(condition) for condition in axis.values()], dataset.count(coded)
    columns = ["Bugs", "Share", "Low", "High", "Rank", "Keeps its rank", "Ranks first"]
    rows: dict[str, list[Value]] = {
        name: [count, 100 * count / total, None, None, _rank(count, counts), None, None] if total else [0, *[None] * 6]
        for name, count in zip(axis, counts, strict=True)
    }
    try:
        sample = account.sample(coded)
    except Refusal as refusal:
        has_intervals = is_weighted = False
        notes = [f"Shares in percent of {counted(total, 'bug')}.", no_inference(refusal)]
    else:
        has_intervals, is_weighted = True, not sample.is_plain
        shares = [estimator_of(dataset).from_people((condition,), (coded,)) for condition in axis.values()]
        resamples = inference.bootstrap_counts(dataset, sample, [(condition,) for condition in axis.values()])
        for index, (name, share) in enumerate(zip(axis, shares, strict=True)):
            if share.effective_bugs:
                rank = _rank(share.fraction, [each.fraction for each in shares])
                kept = (100 * float(inference.holds_rank(resamples, index, place).mean()) for place in (rank, 1))
                bounds = share.interval() if sample.is_plain else share.estimate_interval()
                rows[name][1:] = [share.percent, *bounds, rank, *kept]
        notes = [
            f"Shares in percent {'of' if sample.is_plain else 'from'} {counted(total, 'bug')}, "
            + "with Wilson's 95% interval"
            + ("." if sample.is_plain else " on their effective number."),
            f"The last two columns give the percent of {inference.RESAMPLES:,} resamples of the items "
            f"(seed {inference.SEED}) in which the code has that rank alone.",
            *inference_notes(account, coded),
            *([] if sample.is_plain else report_notes(account)),
        ]
    return Table(
        id,
        f"{dimension.name}: shares with intervals",
        dimension.name,
        columns,
        rows,
        "intervals" if has_intervals else "plain",
        {name: [(condition,)] * len(columns) for name, condition in axis.items()},
        (*notes, *left_out_notes(dataset, dimension), *overlap_notes(dataset, axis)),
        decimals={"Keeps its rank": 1, "Ranks first": 1},
        is_weighted=is_weighted,
    )


def _rank(own: float, everyones: Sequence[float]) -> int:
    return 1 + sum(other > own + 1e-12 for other in everyones)


def associations(dataset: Dataset, id: str, dimension: Dimension) -> Table:
    axis, coded, account = top_axis(dataset, dimension), f"coded:{dimension.id}", account_of(dataset)
    others = dataset.crossed_with(dimension)
    names = distinct([("Project", coded), *((other.name, f"coded:{other.id}") for other in others)], "dimension")
    axes = [project_axis(dataset), *(top_axis(dataset, other) for other in others)]
    columns = ["Bugs", "Chi-square", "df", "p", "Cramér's V"]
    rows: dict[str, list[Value]] = {}
    notes, tests = list[str](), list[inference.Association]()
    for (name, condition), against in zip(names.items(), axes, strict=True):
        rows[name] = [dataset.count(coded, condition), None, None, None, None]
        try:
            sample = account.sample(coded, condition)
        except Refusal as refusal:
            notes.append(no_inference(refusal))
            continue
        if overlaps(dataset, axis) or overlaps(dataset, against):
            notes.append(f"No test against {name}: some bugs count under several codes.")
        elif isinstance(test := inference.association(sample, masks(dataset, axis), masks(dataset, against)), str):
            notes.append(f"No test against {name}: {test}.")
        else:
            rows[name] = [test.bugs, test.chi_square, test.degrees_of_freedom, test.p_value, test.effect_size]
            notes += inference_notes(account, coded, condition)
            tests.append(test)
    weighted = [test.is_weighted for test in tests]
    if any(weighted):
        where = "" if all(weighted) else "Where the bugs are weighted, "
        notes.insert(0, f"{where}p is Rao and Scott's, which allows for the weights, and is never below 0.0001.")
    if not (weighted and all(weighted)):
        notes.insert(
            0,
            f"p comes from a permutation test: {inference.PERMUTATIONS:,} random tables with the same margins (seed "
            f"{inference.SEED}). So it holds for sparse tables, and is never below 0.0001. V is corrected for bias.",
        )
    conditions: Conditions = {name: [(coded, condition)] * len(columns) for name, condition in names.items()}
    title = f"{dimension.name}: tests of association"
    return Table(
        id,
        title,
        "Against",
        columns,
        rows,
        "plain",
        conditions,
        tuple(notes),
        decimals={"p": 4},
        is_weighted=any(weighted),
    )


def fix_sizes(dataset: Dataset, id: str, dimension: Dimension) -> Table:
    axis, coded = top_axis(dataset, dimension), f"coded:{dimension.id}"
    columns = ["Bugs", "Items", "Lower quartile", "Median", "Upper quartile"]
    rows: dict[str, list[Value]] = {}
    lines = dataset.read_changed_lines()
    for name, condition in axis.items():
        bugs = dataset.matching(condition, "sized")
        sizes = [lines[id] for id in {bug.candidate_id for bug in bugs}]
        quartiles = np.percentile(sizes, [25, 50, 75]).tolist() if sizes else [None] * 3
        rows[name] = [len(bugs), len(sizes), *quartiles]
    notes = ["Lines added and deleted by the whole item, tests included. An item counts once under each of its codes."]
    if unknown := dataset.count(coded) - dataset.count(coded, "sized"):
        notes.append(f"Left out for lack of changed files, which a scrape gives: {counted(unknown, 'bug')}.")
    conditions: Conditions = {name: [(condition, "sized")] * len(columns) for name, condition in axis.items()}
    title, decimals = f"{dimension.name}: size of the fix", dict.fromkeys(columns, 1)
    return Table(id, title, dimension.name, columns, rows, "sizes", conditions, tuple(notes), decimals=decimals)
