"""Every table of a dataset, by id."""

from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from functools import partial

from bugstudy.analysis import count_tables, statistic_tables
from bugstudy.analysis.axes import shown_children, top_slugs
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.survey import tables as survey
from bugstudy.analysis.survey.estimator import has_sample
from bugstudy.analysis.survey.unequal import as_counted
from bugstudy.analysis.table import Table
from bugstudy.errors import Refusal

Builders = dict[str, Callable[[Dataset, str], Table]]


def _counting(dataset: Dataset, extended: bool) -> Builders:
    """Tables of the decided bugs as they are."""
    builders: Builders = {"collection": count_tables.collection}
    dimensions = dataset.dimensions
    for dimension in dimensions:
        key, slugs = dimension.key, top_slugs(dimension)
        builders[key] = partial(count_tables.counts, dimension=dimension)
        builders[f"{key}-percent"] = partial(count_tables.shares, dimension=dimension)
        for code in shown_children(dataset, dimension):
            if shown_children(dataset, dimension, code):
                builders[f"{key}.{slugs[code.id]}"] = partial(count_tables.leaves, dimension=dimension, top=code)
        for other in dimensions:
            if other is not dimension:
                builders[f"{key}-by-{other.key}"] = partial(count_tables.cross, dimension=dimension, other=other)
        builders[f"{key}-spearman"] = partial(statistic_tables.correlations, dimension=dimension)
        if extended:
            builders[f"{key}-intervals"] = partial(statistic_tables.intervals, dimension=dimension)
            builders[f"{key}-association"] = partial(statistic_tables.associations, dimension=dimension)
            builders[f"{key}-over-time"] = partial(survey.over_time, dimension=dimension)
            builders[f"{key}-fix-size"] = partial(statistic_tables.fix_sizes, dimension=dimension)
    return builders


def _estimating(dataset: Dataset) -> Builders:
    """Tables for all candidates. Each refuses, with the reason, where no estimate can be made."""
    builders: Builders = {"collection-estimate": survey.bug_totals}
    for dimension in dataset.dimensions:
        builders[f"{dimension.key}-estimate"] = partial(survey.estimates, dimension=dimension)
        builders[f"{dimension.key}-estimate-projects"] = partial(survey.project_estimates, dimension=dimension)
        builders[f"{dimension.key}-trend"] = partial(survey.trend, dimension=dimension)
    return builders


def _builders(dataset: Dataset, extended: bool) -> Builders:
    """With everything decided, estimates only repeat the counts, and are made when asked for by id."""
    is_estimated = has_sample(dataset) and not survey.refusal_of(dataset)
    return _counting(dataset, extended) | (_estimating(dataset) if is_estimated else {})


def _built(dataset: Dataset, id: str, build: Callable[[Dataset, str], Table]) -> Table:
    table = build(dataset, id)
    if id not in _estimating(dataset):
        table = as_counted(table, dataset)
    return replace(table, caveat=dataset.caveat, provenance=dataset.provenance, scope="; ".join(dataset.scope))


def table_ids(dataset: Dataset, *, extended: bool = False) -> list[str]:
    return list(_builders(dataset, extended))


def has_table(dataset: Dataset, id: str) -> bool:
    return id in _estimating(dataset) or id in _counting(dataset, extended=True)


def all_tables(dataset: Dataset, *, extended: bool = False) -> dict[str, Table]:
    """`extended` adds intervals, tests of association, shares over time and fix sizes."""
    return {id: _built(dataset, id, build) for id, build in _builders(dataset, extended).items()}


def one_table(dataset: Dataset, id: str) -> Table:
    builders = _counting(dataset, extended=True) | _estimating(dataset)
    if id not in builders:
        nearest = get_close_matches(id[:200], builders, n=5, cutoff=0)
        raise Refusal(f"There is no table {id[:80]!r}. The nearest ids are: {', '.join(nearest)}.")
    return _built(dataset, id, builders[id])
