"""A study's decided bugs as plain values, and the conditions that pick some of them.

Every count is the number of bugs that meet some conditions, and the list behind a cell is made from the same ones:

    code:7,9     one of these codes, or a code below or merged into one
    only:7       this code itself, and none below it
    coded:2      any code of this dimension
    project:1,3  one of these projects
    period:2020  dated in this year, or in a quarter such as 2020-Q1
    days:2020-01-01,2020-06-30  dated from the first day to the second
    sized        the size of its fix is known
    valued:5     it has a number in this dimension; `unvalued:5` is the opposite
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bugstudy.analysis.codebook import Codebook, Dimension
from bugstudy.analysis.measures import Measured
from bugstudy.analysis.population import Era, Population
from bugstudy.errors import Refusal
from bugstudy.wording import counted

Mask = NDArray[np.bool_]
Positions = dict[tuple[str, object], list[int]]
# The kinds of condition that an undecided item can meet too.
ITEM_CONDITIONS = ("project", "period", "days")


class Bug(NamedTuple):
    candidate_id: int
    position: int
    item_id: int
    project_id: int
    # Code ids by dimension id, as they were given. No ids is "none applies"; no key is "not asked" or "left blank".
    labels: dict[int, tuple[int, ...]]
    day: date | None = None
    # What was labelled in dimensions of numbers, by their ids.
    numbers: Mapping[int, float] = MappingProxyType({})
    # Every plain value as it was typed, numbers too, by the dimension's id.
    texts: Mapping[int, str] = MappingProxyType({})
    # The ids of the dimensions whose label waits for an adjudicator. They have no label meanwhile.
    waiting: frozenset[int] = frozenset()


class Turn(NamedTuple):
    """When an item was labelled, among the others. For an imported one, that is only its place in the import."""

    place: float
    is_known: bool = True


@dataclass(frozen=True)
class Project:
    id: int
    name: str
    since: date | None = None
    until: date | None = None
    # How many items the selection rule matches. Unknown until it has run on a scrape.
    candidates: int | None = None
    undecided: int = 0
    # Sentences that the collection table must give with its row.
    notes: tuple[str, ...] = ()
    # Those of the undecided items that wait for an adjudicator.
    waiting: int = 0


def quarter(day: date) -> str:
    return f"{day.year}-Q{(day.month + 2) // 3}"


def day_span(condition: str) -> tuple[date, date]:
    """The first and last day of a `period` or `days` condition."""
    kind, _, argument = condition.partition(":")
    if kind == "days":
        first, last = map(date.fromisoformat, argument.split(","))
        return first, last
    year, _, number = argument.partition("-Q")
    month, after = (3 * int(number) - 2, 3 * int(number)) if number else (1, 12)
    return date(int(year), month, 1), date(int(year) + after // 12, after % 12 + 1, 1) - timedelta(days=1)


@dataclass(frozen=True)
class Dataset:
    codebook: Codebook
    projects: tuple[Project, ...]
    bugs: tuple[Bug, ...]
    # What the selection rule collects, such as "pull requests".
    candidate_noun: str = "candidates"
    # A few words that must go wherever a figure goes, such as "synthetic, model-labelled".
    caveat: str = ""
    # Sentences on whose labels these are, and on the snapshot or filter that was applied.
    provenance: tuple[str, ...] = ()
    is_cut_by_date: bool = False
    is_synthetic: bool = False
    # What the team has changed of the labels that are credited to others, as a sentence of `provenance`.
    label_changes: str = ""
    # When the snapshot was taken. None for the current decisions.
    as_of: datetime | None = None
    # The snapshot and filter that were applied, in a few words each.
    scope: tuple[str, ...] = ()
    # All candidates, where the decided bugs alone do not tell what they can say of them.
    population: Population | None = None
    # The selection rule, as it is stored. None for a snapshot that did not keep it.
    selection: Mapping[str, Any] | None = None
    eras: tuple[Era, ...] = ()
    # Before any filter, and the filter's days as conditions.
    unfiltered: "Dataset | None" = None
    cut: tuple[str, ...] = ()
    # The keys of the dimensions that lists of tables set against each other. None for all.
    crossed: frozenset[str] | None = None
    # A measured dimension's values by candidate id. Called only for a table that needs them, since it reads evidence.
    read_measured: Callable[[Dimension], Mapping[int, Measured]] = field(default=lambda _: {}, compare=False)
    # The same for the number of lines that each item's whole fix changes.
    read_changed_lines: Callable[[], Mapping[int, Any]] = field(default=dict, compare=False)
    # Each item's turn in a labelled dimension, by candidate id. Only saturation needs them.
    read_turns: Callable[[Dimension], Mapping[int, Turn]] = field(default=lambda _: {}, compare=False)

    @property
    def dimensions(self) -> list[Dimension]:
        """The labelled dimensions of codes, but for retired ones that no bug uses."""
        return [
            dimension
            for dimension in self.codebook.dimensions
            if dimension.kind == "codes" and not dimension.measure
            if not dimension.is_retired or self.count(f"coded:{dimension.id}")
        ]

    @property
    def further_dimensions(self) -> list[Dimension]:
        """The others that have tables: measured ones, and labelled numbers."""
        return [
            dimension
            for dimension in self.codebook.dimensions
            if dimension.measure or dimension.kind == "number"
            if not dimension.is_retired or (not dimension.measure and self.count(f"valued:{dimension.id}"))
        ]

    @property
    def coded_dimensions(self) -> list[Dimension]:
        """Labelled or measured."""
        return self.dimensions + [dimension for dimension in self.further_dimensions if dimension.kind == "codes"]

    def crossed_with(self, dimension: Dimension) -> list[Dimension]:
        others = [other for other in self.dimensions if other.id != dimension.id]
        return [other for other in others if self.crossed is None or {dimension.key, other.key} <= self.crossed]

    def values(self, dimension: Dimension) -> list[Measured | None]:
        """Each bug's code ids or number, or None where it has no value."""
        if dimension.measure:
            measured = self.read_measured(dimension)
            return [measured.get(bug.candidate_id) for bug in self.bugs]
        return [(bug.labels if dimension.kind == "codes" else bug.numbers).get(dimension.id) for bug in self.bugs]

    def waiting(self, dimension: Dimension) -> Mask:
        """For each bug, whether its label in this dimension waits for an adjudicator."""
        if (key := f"waiting:{dimension.id}") not in self._masks:
            self._masks[key] = np.array([dimension.id in bug.waiting for bug in self.bugs], dtype=bool)
        return self._masks[key]

    def has_values(self, dimension: Dimension) -> bool:
        return any(value is not None for value in self.values(dimension))

    def filtered(
        self, *, projects: Collection[str] = (), since: date | None = None, until: date | None = None
    ) -> "Dataset":
        """The bugs of some projects, by name, and of some UTC days, both included."""
        names = [project.name for project in self.projects]
        if unknown := set(projects) - set(names):
            raise Refusal(f"There is no project {min(unknown)[:80]!r}. The projects are: {', '.join(names)}.")
        if since and until and since > until:
            raise Refusal(f"The period ends on {until}, before it begins on {since}.")
        kept = {project.id: project for project in self.projects if not projects or project.name in projects}
        bugs = [bug for bug in self.bugs if bug.project_id in kept]
        provenance, scope = list(self.provenance), list(self.scope)
        if len(kept) < len(names):
            chosen = ", ".join(project.name for project in kept.values())
            provenance.append(f"Only {chosen}.")
            scope.append(f"only {chosen}")
        if since or until:
            period = " ".join(f"{word} {day}" for word, day in (("from", since), ("up to", until)) if day)
            provenance.append(f"Only bugs dated {period}.")
            scope.append(period)
            if undated := sum(bug.day is None for bug in bugs):
                provenance.append(f"Left out for lack of a date, which a scrape gives: {counted(undated, 'bug')}.")
            bugs = [bug for bug in bugs if bug.day and (since or date.min) <= bug.day <= (until or date.max)]
        return replace(
            self,
            projects=tuple(kept.values()),
            bugs=tuple(bugs),
            provenance=tuple(provenance),
            scope=tuple(scope),
            unfiltered=self.unfiltered or (self if len(kept) < len(names) or since or until else None),
            cut=(*self.cut, f"days:{since or date.min},{until or date.max}") if since or until else self.cut,
            is_cut_by_date=self.is_cut_by_date or bool(since or until),
        )

    def mask(self, *conditions: str) -> Mask:
        """For each bug, whether it meets all the conditions."""
        mask = np.ones(len(self.bugs), dtype=bool)
        for condition in conditions:
            if condition not in self._masks:
                self._masks[condition] = self._meets(condition)
            mask &= self._masks[condition]
        return mask

    def count(self, *conditions: str) -> int:
        return int(np.count_nonzero(self.mask(*conditions)))

    def matching(self, *conditions: str) -> list[Bug]:
        return [self.bugs[index] for index in np.flatnonzero(self.mask(*conditions))]

    def describe(self, condition: str) -> str:
        """A condition in words. Refuses one that names nothing in this dataset."""
        kind, _, argument = condition.partition(":")
        try:
            match kind:
                case "code" | "only":
                    ids = [int(part) for part in argument.split(",")]
                    dimension = self.codebook.dimension_of(ids[0])
                    names = " or ".join(map(dimension.path_name, ids))
                    return f"{dimension.name}: {names}{' (unspecified)' if kind == 'only' else ''}"
                case "coded":
                    return f"{self.codebook.by_id[int(argument)].name}: any code"
                case "valued" | "unvalued" if self.codebook.by_id[int(argument)].kind == "number":
                    return f"{self.codebook.by_id[int(argument)].name}: {'known' if kind == 'valued' else 'missing'}"
                case "project":
                    projects = {project.id: project.name for project in self.projects}
                    return "Project: " + " or ".join(projects[int(part)] for part in argument.split(","))
                case "period":
                    return f"Period: {argument[:20]}"
                case "days":
                    first, last = day_span(condition)
                    return f"Dated from {first}" + ("" if last == date.max else f" to {last}")
                case "sized":
                    return "Fix of known size"
        except (KeyError, StopIteration, ValueError):
            pass
        raise Refusal(f"{condition[:80]!r} names no code or project here. Open the cell from its table again.")

    def dimension_in(self, condition: str) -> Dimension | None:
        kind, _, argument = condition.partition(":")
        if kind in ("code", "only"):
            return self.codebook.dimension_of(int(argument.partition(",")[0]))
        return self.codebook.by_id[int(argument)] if kind in ("coded", "valued", "unvalued") else None

    def _meets(self, condition: str) -> Mask:
        kind, _, argument = condition.partition(":")
        if kind == "days":
            first, last = day_span(condition)
            return np.array([bug.day is not None and first <= bug.day <= last for bug in self.bugs], dtype=bool)
        if kind == "sized":
            lines = self.read_changed_lines()
            return np.array([bug.candidate_id in lines for bug in self.bugs], dtype=bool)
        if kind in ("valued", "unvalued"):
            values = self.values(self.codebook.by_id[int(argument)])
            return np.array([value is None for value in values], dtype=bool) == (kind == "unvalued")
        mask = np.zeros(len(self.bugs), dtype=bool)
        for part in argument.split(","):
            positions = self._positions_for(f"{kind}:{part}")
            for key in self._keys(kind, part):
                mask[positions.get(key, [])] = True
        return mask

    def _positions_for(self, condition: str) -> Positions:
        if not (dimension := self.dimension_in(condition)) or not dimension.measure:
            return self._positions
        if (name := f"positions of {dimension.id}") not in self.derived:
            self.derived[name] = positions = defaultdict(list)
            for index, value in enumerate(self.values(dimension)):
                for code_id in value if isinstance(value, tuple) else ():
                    positions["code", code_id].append(index)
        return self.derived[name]

    def _keys(self, kind: str, argument: str) -> Iterable[tuple[str, object]]:
        if kind == "period":
            return [(kind, argument)]
        if kind == "project":
            return [(kind, int(argument))]
        if kind == "coded":
            codes = self.codebook.by_id[int(argument)].walk()
        else:
            dimension = self.codebook.dimension_of(int(argument))
            code = dimension.resolve(int(argument))
            codes = [code, *(dimension.walk(code.id) if kind == "code" else ())]
        return [("code", code.id) for code in codes]

    @cached_property
    def derived(self) -> dict[str, Any]:
        """Where other modules keep what they have computed from this dataset."""
        return {}

    @cached_property
    def _masks(self) -> dict[str, Mask]:
        return {}

    @cached_property
    def _positions(self) -> Positions:
        """Where in `bugs` each code, project and period occurs. Merged codes count under their target."""
        targets = {
            code.id: dimension.resolve(code.id).id for dimension in self.codebook.dimensions for code in dimension.codes
        }
        positions: Positions = defaultdict(list)
        for index, bug in enumerate(self.bugs):
            positions["project", bug.project_id].append(index)
            for code_ids in bug.labels.values():
                for code_id in code_ids:
                    positions["code", targets[code_id]].append(index)
            if bug.day:
                positions["period", str(bug.day.year)].append(index)
                positions["period", quarter(bug.day)].append(index)
        return dict(positions)
