"""Read a table's rows into a plan, and say of each one that is left out or doubtful why."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from annotations.judgements.answers import dimension_applies
from annotations.spreadsheets.imports.codes import DraftDimension, Label
from annotations.spreadsheets.imports.headers import Table, listed, loose_key, tidy
from annotations.spreadsheets.imports.items import ItemReader, NoItem
from annotations.spreadsheets.imports.mapping import LabelColumn, Mapping
from annotations.spreadsheets.imports.plans import DECIDED, Entry, Plan
from annotations.spreadsheets.imports.proposals import column_named
from annotations.spreadsheets.imports.remedies import Curable, Remedy
from annotations.spreadsheets.imports.reports import Place, places_named
from annotations.spreadsheets.imports.sheets import Uncomputed, row_count_check
from annotations.spreadsheets.imports.surroundings import Surroundings
from annotations.text import name_checked, text_check
from bugstudy.analysis.renderers import formula_unguarded
from bugstudy.errors import Refusal
from scrapers.items.references import Reference

# Spreadsheets' error values, with #N/A as some languages write it.
ERROR_VALUE = re.compile(r"\s*#(N/[AD]|NV|N/B|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!|ERROR!)\s*", re.I)
POSITION = re.compile("[0-9]{1,9}")


@dataclass
class Source:
    """The columns that give one dimension for one rater. Cells repeat, so each is read once."""

    dimension: DraftDimension
    split: str
    indexes: list[int] = field(default_factory=list)
    readings: dict[tuple[str, ...], tuple[Label | None, str]] = field(default_factory=dict)
    counts: Counter[tuple[str, ...]] = field(default_factory=Counter)


class RowReader:
    def __init__(
        self, table: Table, mapping: Mapping, plan: Plan, sheet_rater: str, shapes: dict[str, dict[str, Any]]
    ) -> None:
        self.table, self.mapping, self.plan, self.sheet_rater = table, mapping, plan, sheet_rater
        self.is_export = plan.draft.is_export
        self.used: set[int] = set()
        self.items = ItemReader(table, mapping, plan)
        self.used |= self.items.indexes
        # A column that is not given is read from an empty cell, which is added after each row's last.
        names = ["project", "rater", "title", "body", "landed_at", "note", "exclusion", "duplicate_of"]
        self.at = {name: self._index(getattr(mapping, name)) for name in names}
        for name in ["round", "bug", "rater_is_model", "in_study", "credit"]:
            self.at[name] = self._index(column_named(table, name) if self.is_export else "")
        self.only: dict[int, dict[str, str]] = {}
        for column, value in mapping.only:
            self.only.setdefault(self._index(column), {})[loose_key(value)] = value
        self.sources = self._sources(shapes)
        self.keys = {rater: frozenset(sources) for rater, sources in self.sources.items()}
        self.raters_with_codes = {
            rater
            for rater, sources in self.sources.items()
            if any(source.dimension.dimension.kind == "codes" for source in sources.values())
        }
        self.width = max(self.used) + 1
        labels = {i: s.dimension for sources in self.sources.values() for s in sources.values() for i in s.indexes}
        self.surroundings = Surroundings(table, self.items.column, labels, self.used)
        self.is_ragged = table.sheet.is_delimited and any(len(row) == table.header_width for _, row in table.sample)

    def _index(self, name: str) -> int:
        if not name:
            return -1
        self.used.add(index := self.table.column(name).index)
        return index

    def _sources(self, shapes: dict[str, dict[str, Any]]) -> dict[str, dict[str, Source]]:
        """By rater and dimension. A plain field that names no rater goes with every rater's labels."""
        mapping = self.mapping
        raters = list(dict.fromkeys(label.rater for label in mapping.labels if label.rater or not label.kind))
        sources: dict[str, dict[str, Source]] = {self._rater(rater): {} for rater in raters or [DECIDED]}
        for label in mapping.labels:
            shape = {"kind": label.kind, "is_optional": True} if label.kind else {"allows_many": bool(label.split)}
            dimension = self.plan.draft.dimension(label.dimension, **shapes.get(label.column, shape))
            self._kind_check(label, dimension)
            for rater in sources if label.kind and not label.rater else [self._rater(label.rater)]:
                source = sources[rater].setdefault(dimension.dimension.key, Source(dimension, label.split))
                if (index := self._index(label.column)) not in source.indexes:
                    source.indexes.append(index)
        return sources

    def _kind_check(self, label: LabelColumn, dimension: DraftDimension) -> None:
        if label.kind and dimension.dimension.kind == "codes":
            raise Curable(f"{dimension.dimension.name} has codes, so it is no plain field.", Remedy("label"))

    def _rater(self, name: str) -> str:
        """Spelled as it first was."""
        if not name:
            return DECIDED
        return self.plan.rater_names.get(key := loose_key(name)) or self.plan.rater_names.setdefault(
            key, name_checked(name, "A rater's name")
        )

    def read(self) -> None:
        table, plan = self.table, self.plan
        sheet, last = table.sheet.name, table.header_row
        self._describe()
        other_table: Place | None = None
        for number, cells in table.rows():
            place = sheet, number
            if number > last + 1:
                plan.left_out.add("blank.", *((sheet, blank) for blank in range(last + 1, number)))
            self.surroundings.row_note(number, cells, follows_blank=number > last + 1)
            plan.report.rows_read += 1
            row_count_check(plan.report.rows_read + 1)
            try:
                self._read(place, cells, other_table)
            except NoItem as lack:
                plan.left_out.add(lack.cause, place, remedies=lack.remedies)
                other_table = place if number > last + 1 else other_table
            except Refusal as refusal:
                where, curable = places_named([place]), Curable.of(refusal)
                raise Curable(f"{where[0].upper()}{where[1:]}: {curable.cause}", *curable.remedies) from refusal
            last = number
        for sources in self.sources.values():
            for source in sources.values():
                for given, count in source.counts.items():
                    source.dimension.spelling_count(given, source.readings[given][0], count)
                if not self.is_export and source.readings and all(read is None for read, _ in source.readings.values()):
                    names = listed(column.name for column in table.columns if column.index in source.indexes)
                    plan.warnings.add(f"Column {names}{f' of sheet {sheet!r}' * bool(sheet)} holds no label at all.")

    def _describe(self) -> None:
        table, mapping, sheet = self.table, self.mapping, self.table.sheet.name
        parts = {name: getattr(mapping, name) for name in ("item", "repository", "project", "rater", "title", "body")}
        parts |= {"rater": self.sheet_rater} if self.sheet_rater else {}
        pairs = [*parts.items(), *((f"{c.dimension}@{c.rater}".rstrip("@"), c.column) for c in mapping.labels)]
        text = ", ".join(f"{name} from {column!r}" for name, column in pairs if column)
        self.plan.report.mapping.append(f"Sheet {sheet!r}: {text}." if sheet else f"{text[0].upper()}{text[1:]}.")
        if table.rows_above:
            self.plan.left_out.add("above the header.", *((sheet, number) for number in table.rows_above))
        unused = [c.full_name if c.name == c.heading else c.name for c in table.columns if c.index not in self.used]
        if unused and not self.is_export:
            self.plan.left_out.add(f"Columns{f' of sheet {sheet!r}' * bool(sheet)} not used: {listed(unused, 200)}.")

    def _read(self, place: Place, cells: list[str], other_table: Place | None) -> None:
        plan, at, given_width = self.plan, self.at, len(cells)
        if self.is_export:
            cells = list(map(self._unguarded, cells))
        cells += [""] * max(self.width + 1 - given_width, 1)
        for index, wanted in self.only.items():
            if loose_key(self._computed(cells[index])) not in wanted:
                name = next(column.name for column in self.table.columns if column.index == index)
                plan.left_out.add(f"{name} is {tidy(cells[index])[:60]!r}, not {listed(wanted.values())}.", place)
                return
        if cells[at["in_study"]].lower() == "false":
            raise NoItem("the item was not among the selected ones of the study that it was exported from.")
        reference, is_bare_number = self.items.read(cells, place)
        if is_bare_number and self.surroundings.is_total(cells):
            raise NoItem("a row of totals.")
        if is_bare_number and self.surroundings.has_counts_for_labels(cells):
            plan.warnings.add("read as a bug, but with a number for its label. Is it a row of totals?", place)
        if given_width != self.table.header_width and self.table.sheet.is_delimited:
            self._width_check(cells, given_width, place)
        entries = self._entries(reference, cells, place)
        if not entries:
            plan.left_out.add("no label.", place)
            return
        self.surroundings.order_check()
        if is_bare_number and other_table:
            plan.warnings.add(f"read as items, but row {other_table[1]} may have begun another table.", place)
        if place[1] in self.table.sheet.hidden_rows:
            plan.warnings.add("hidden in the sheet, and read all the same.", place, remedies=(Remedy("only"),))
        plan.entries += entries
        plan.report.rows_used += 1
        plan.credit = plan.credit or cells[at["credit"]]
        project = self._name(cells[at["project"]])
        landed_at = self._moment(cells[at["landed_at"]], place) if cells[at["landed_at"]] else None
        title, body = cells[at["title"]], cells[at["body"]]
        if not self.is_export:
            title, body = self._unguarded(title.strip()), self._unguarded(body)
        plan.item_add(reference, place, project, landed_at, title, body)

    def _unguarded(self, cell: str) -> str:
        return formula_unguarded(cell) if cell[:1] == "'" and self.table.sheet.is_delimited else cell

    def _width_check(self, cells: list[str], width: int, place: Place) -> None:
        header_width = self.table.header_width
        if any(map(str.strip, cells[header_width:])):
            raise Refusal(
                f"it has {width} cells, and the header has {header_width}. Put quotes around a cell that holds the "
                "separator, or give every column a heading."
            )
        if self.is_ragged and not self.width <= width < header_width:
            self.plan.warnings.add(f"{width} cells, where the header has {header_width}. Have they shifted?", place)

    def _name(self, cell: str) -> str:
        if self.is_export or not cell:
            return " ".join(cell.split())
        return "" if ERROR_VALUE.fullmatch(self._computed(cell)) else tidy(cell)

    @staticmethod
    def _computed(cell: str) -> str:
        if type(cell) is Uncomputed:
            raise Refusal(f"the formula {cell[:60]} has no saved result. Open the workbook, and save it again.")
        return cell

    def _moment(self, cell: str, place: Place) -> datetime | None:
        try:
            moment = datetime.fromisoformat(cell.strip())
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            self.plan.warnings.add("the date is not written as 2020-11-08, and was not read.", place)
            return None

    def _entries(self, reference: Reference, cells: list[str], place: Place) -> list[Entry]:
        at, entries = self.at, []
        exclusion = self._name(cells[at["exclusion"]])
        duplicate_of = self.items.original(cells[at["duplicate_of"]], reference) if cells[at["duplicate_of"]] else None
        if exclusion and duplicate_of:
            raise Refusal("an item is either excluded or a duplicate. Clear one of the two.")
        position = int(cells[at["bug"]]) if POSITION.fullmatch(cells[at["bug"]]) else 0
        if note := cells[at["note"]]:
            text_check(note, "The note")
        for given_rater, sources in self.sources.items():
            bug = {} if exclusion or duplicate_of else self._bug(sources, cells, place)
            is_labelled = tuple in map(type, bug.values()) if given_rater in self.raters_with_codes else bool(bug)
            if not (is_labelled or exclusion or duplicate_of or position):
                continue
            rater = given_rater or self._rater(self.sheet_rater or self._name(cells[at["rater"]]))
            if not rater and self.mapping.rater:
                raise Refusal(f"it has labels, but {self.mapping.rater!r} names no rater. Fill it in.")
            if cells[at["rater_is_model"]].lower() == "true":
                self.plan.model_raters.add(rater)
            keys = self.keys[given_rater]
            round = cells[at["round"]]
            entries.append(Entry(reference, place, rater, keys, bug, exclusion, duplicate_of, note, round, position))
        return entries

    def _bug(self, sources: dict[str, Source], cells: list[str], place: Place) -> dict[str, Label]:
        bug = {}
        for key, source in sources.items():
            given = tuple([cells[index] for index in source.indexes])
            if (reading := source.readings.get(given)) is None:
                reading = source.readings[given] = self._label(source, given)
            source.counts[given] += 1
            label, doubt = reading
            if doubt:
                self.plan.warnings.add(doubt, place)
            if label is not None:
                bug[key] = label
        for key in bug:
            if sources[key].dimension.dimension.only_under_id:
                self._applies_check(sources[key].dimension, sources, bug, place)
        return bug

    def _label(self, source: Source, given: tuple[str, ...]) -> tuple[Label | None, str]:
        name = source.dimension.dimension.name
        errors = [cell for cell in map(self._computed, given) if ERROR_VALUE.fullmatch(cell) and not self.is_export]
        label = source.dimension.label(["" if cell in errors else cell for cell in given], source.split)
        if errors:
            return label, f"{errors[0].strip()} for {name} is read as an empty cell."
        retired = [node.name for node in label if node.is_retired] if isinstance(label, tuple) else []
        return label, f"{retired[0]!r} is a retired code of {name}." if retired else ""

    def _applies_check(
        self, dimension: DraftDimension, sources: dict[str, Source], bug: dict[str, Label], place: Place
    ) -> None:
        codebook = self.plan.draft.codebook
        parent = codebook.dimension_of(dimension.dimension.only_under_id or 0)
        label = bug.get(parent.key, ())
        ids = tuple(node.id or (node.parent.id if node.parent else 0) for node in label if not isinstance(node, str))
        if parent.key in sources and not dimension_applies(codebook, dimension.dimension, {parent.key: ids}):
            self.plan.warnings.add(f"{dimension.dimension.name} is given, but not asked for this {parent.name}.", place)
