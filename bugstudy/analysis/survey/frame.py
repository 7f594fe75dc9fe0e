"""A dataset's candidates as the rows of arrays."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property

import numpy as np

from bugstudy.analysis.codebook import Dimension
from bugstudy.analysis.dataset import ITEM_CONDITIONS, Dataset, day_span
from bugstudy.analysis.population import Population
from bugstudy.analysis.shares import Conditions
from bugstudy.analysis.survey.design import Design
from bugstudy.analysis.survey.weights import Floats, Mask, Rows


def item_conditions(conditions: Iterable[str]) -> Conditions:
    """Pick the conditions on projects and days, which undecided items can meet too."""
    return tuple(each for each in conditions if each.partition(":")[0] in ITEM_CONDITIONS)


def _undrawn(dataset: Dataset) -> Population:
    """Where nothing was drawn, only the number of each project's undecided items is known. They get negative ids."""
    items = {bug.candidate_id: bug for bug in dataset.bugs}
    undecided = [project.id for project in dataset.projects for _ in range(project.undecided)]
    return Population(
        [*items, *range(-len(undecided), 0)],
        [bug.project_id for bug in items.values()] + undecided,
        [*(bug.day for bug in items.values()), *[None] * len(undecided)],
        list(items),
        [],
        [],
    )


class Frame:
    """Conditions are those of `Dataset`. The rows are the whole population, whatever the dataset's filter."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.whole = dataset, dataset.unfiltered or dataset
        self.population = self.whole.population or _undrawn(self.whole)
        self.design = Design.of(self.population)
        self.ids = np.asarray(self.population.ids, dtype=np.int64)
        self._order = np.argsort(self.ids)
        self._parts: dict[Conditions, Mask] = {}
        self._counts: dict[Conditions, Floats] = {}

    def part(self, *conditions: str) -> Mask:
        """The candidates inside the dataset's filter that meet the conditions on projects and days."""
        return self._filtered & self._meeting(item_conditions(conditions))

    @cached_property
    def _filtered(self) -> Mask:
        return np.isin(self.project_ids, [each.id for each in self.dataset.projects]) & self._meeting(self.dataset.cut)

    def _meeting(self, conditions: Conditions) -> Mask:
        if conditions not in self._parts:
            self._parts[conditions] = part = np.ones(len(self.ids), dtype=bool)
            for condition in conditions:
                kind, _, argument = condition.partition(":")
                if kind == "project":
                    part &= np.isin(self.project_ids, list(map(int, argument.split(","))))
                else:
                    first, last = day_span(condition)
                    is_inside = (first.toordinal() <= self._days) & (self._days <= last.toordinal())
                    # An item that is known only by its project could be of any day.
                    part &= is_inside if self.whole.population else is_inside | (self.ids < 0)
        return self._parts[conditions]

    def among(self, ids: Sequence[int] | Rows) -> Mask:
        return np.isin(self.ids, ids)

    def days(self) -> list[date]:
        return [date.fromordinal(day) for day in np.unique(self._days[self.part() & ~self.design.is_removed]) if day]

    @cached_property
    def years(self) -> Rows:
        return np.array([day.year if day else 0 for day in self.population.days], dtype=np.int64)

    @cached_property
    def is_duplicate(self) -> Mask:
        """The items that count as one more report of their original's bugs.

        A sample meets both copies of a bug too seldom to count distinct bugs, so its estimates are of reports.
        A draw that took every item is no such sample, even while a few of them are undecided.
        """
        design = self.design
        is_sampled = (design.frame(np.ones(len(self.ids), dtype=bool)) & ~design.is_drawn & ~design.is_decided).any()
        return self.among([id for id, _ in self.population.duplicates] if is_sampled else [])

    @cached_property
    def _reports(self) -> tuple[Rows, Rows]:
        """Pairs of an item's row and a bug's index. The index is -1 for a duplicate whose original has no labels."""
        rows = self.rows([bug.candidate_id for bug in self.whole.bugs])
        indexes = np.arange(len(rows))
        if self.is_duplicate.any():
            bugs_of = defaultdict(list)
            for index, bug in enumerate(self.whole.bugs):
                bugs_of[bug.candidate_id].append(index)
            copies = [(id, index) for id, original in self.population.duplicates for index in bugs_of[original] or [-1]]
            rows = np.concatenate([rows, self.rows([id for id, _ in copies])])
            indexes = np.concatenate([indexes, [index for _, index in copies]])
        return rows[rows >= 0], indexes[rows >= 0]

    def per_item(self, conditions: Conditions) -> Floats:
        """Count each item's bugs that meet the conditions."""
        on_items = item_conditions(conditions)
        if (on_labels := tuple(each for each in conditions if each not in on_items)) not in self._counts:
            self._counts[on_labels] = self.summed(self.whole.mask(*on_labels), unlabelled=not on_labels)
        return self._counts[on_labels] * self._meeting(on_items) if on_items else self._counts[on_labels]

    def summed(self, bugs: Mask, *, unlabelled: bool = False) -> Floats:
        """Count each item's bugs among these. `unlabelled` adds the duplicates whose original has no labels."""
        rows, indexes = self._reports
        return np.bincount(rows[np.append(bugs, unlabelled)[indexes]], minlength=len(self.ids)).astype(float)

    def top_codes(self, conditions: Conditions) -> tuple[Dimension, list[int] | None] | None:
        """Where the conditions on labels name one dimension's top level only: it, and the places of the codes.

        The places are None for "any code".
        """
        named: set[int] = set()
        chosen: list[set[int]] = []
        for condition in conditions:
            kind, _, argument = condition.partition(":")
            if kind in ("code", "coded") and (dimension := self.whole.dimension_in(condition)):
                named.add(dimension.id)
                chosen += [set(map(int, argument.split(",")))] if kind == "code" else []
            elif kind not in ITEM_CONDITIONS:
                return None
        if len(named) != 1:
            return None
        dimension = self.whole.codebook.by_id[named.pop()]
        places = {code.id: place for place, code in enumerate(dimension.children())}
        if not all(codes <= places.keys() for codes in chosen):
            return None
        return dimension, [places[id] for id in set.intersection(*chosen)] if chosen else None

    def by_code(self, dimension: Dimension) -> Floats:
        """Count each item's bugs in a column for each top-level code, and in a last one those with any code."""
        if (key := ("by code", str(dimension.id))) not in self._counts:
            cells = [*(f"code:{code.id}" for code in dimension.children()), f"coded:{dimension.id}"]
            self._counts[key] = np.column_stack([self.summed(self.whole.mask(cell)) for cell in cells])
        return self._counts[key]

    def rows(self, ids: Sequence[int] | Rows) -> Rows:
        """-1 for an id that is outside the population."""
        if not len(self.ids):
            return np.full(len(ids), -1)
        rows = self._order[np.searchsorted(self.ids, ids, sorter=self._order).clip(max=len(self.ids) - 1)]
        return np.where(self.ids[rows] == ids, rows, -1)

    @cached_property
    def project_ids(self) -> Rows:
        return np.asarray(self.population.project_ids, dtype=np.int64)

    @cached_property
    def _days(self) -> Rows:
        return np.array([day.toordinal() if day else 0 for day in self.population.days], dtype=np.int64)
