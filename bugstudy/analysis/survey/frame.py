"""A dataset's candidates as the rows of arrays."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bugstudy.analysis.dataset import ITEM_CONDITIONS, Dataset, day_span
from bugstudy.analysis.population import Population
from bugstudy.analysis.shares import Conditions
from bugstudy.analysis.survey.design import Design, Floats, Mask


def _census(dataset: Dataset) -> Population:
    items = {bug.candidate_id: bug for bug in dataset.bugs}
    projects, days = [bug.project_id for bug in items.values()], [bug.day for bug in items.values()]
    return Population(list(items), projects, days, list(items), [], [])


class Frame:
    """Conditions are those of `Dataset`. The rows are all candidates, whatever the dataset's filter."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.whole = dataset, dataset.unfiltered or dataset
        self.population = self.whole.population or _census(self.whole)
        self.design = Design.of(self.population)
        self.ids = np.asarray(self.population.ids, dtype=np.int64)
        self._order = np.argsort(self.ids)
        self._row_of_bug = self.rows([bug.candidate_id for bug in self.whole.bugs])

    def part(self, *conditions: str) -> Mask:
        """The candidates inside the dataset's filter that meet the conditions on projects and days."""
        return self._narrowed(self._filtered.copy(), conditions)

    @cached_property
    def _filtered(self) -> Mask:
        return self._narrowed(np.isin(self._project_ids, [each.id for each in self.dataset.projects]), self.dataset.cut)

    def _narrowed(self, part: Mask, conditions: Sequence[str]) -> Mask:
        for condition in conditions:
            kind, _, argument = condition.partition(":")
            if kind == "project":
                part &= np.isin(self._project_ids, list(map(int, argument.split(","))))
            elif kind in ITEM_CONDITIONS:
                first, last = day_span(condition)
                part &= (first.toordinal() <= self._days) & (self._days <= last.toordinal())
        return part

    @cached_property
    def is_waiting(self) -> Mask:
        return self.design.is_drawn & np.isin(self.ids, self.population.waiting_ids)

    def days(self) -> list[date]:
        return [date.fromordinal(day) for day in np.unique(self._days[self.part()]) if day]

    def per_item(self, conditions: Conditions) -> Floats:
        rows = self._row_of_bug[self.whole.mask(*conditions)]
        return np.bincount(rows[rows >= 0], minlength=len(self.ids)).astype(float)

    def rows(self, ids: Sequence[int] | NDArray[np.int64]) -> NDArray[np.int64]:
        """-1 for an id that is no candidate's."""
        if not len(self.ids):
            return np.full(len(ids), -1)
        rows = self._order[np.searchsorted(self.ids, ids, sorter=self._order).clip(max=len(self.ids) - 1)]
        return np.where(self.ids[rows] == ids, rows, -1)

    @cached_property
    def _project_ids(self) -> NDArray[np.int64]:
        return np.asarray(self.population.project_ids, dtype=np.int64)

    @cached_property
    def _days(self) -> NDArray[np.int64]:
        return np.array([day.toordinal() if day else 0 for day in self.population.days], dtype=np.int64)
