"""Read a table's rows into a plan, and say of each one that is left out or doubtful why."""

import re
from datetime import UTC, datetime
from typing import Any

from annotations.predictions.reading import INCLUSION
from annotations.spreadsheets.imports.cells import ERROR_VALUE, PLACEHOLDER
from annotations.spreadsheets.imports.formats.sheets import row_count_check
from annotations.spreadsheets.imports.interpreting import values
from annotations.spreadsheets.imports.interpreting.headers import Table
from annotations.spreadsheets.imports.interpreting.items import ItemReader, NoItem, RowItems
from annotations.spreadsheets.imports.interpreting.looks import Looks
from annotations.spreadsheets.imports.interpreting.proposals import column_named
from annotations.spreadsheets.imports.interpreting.sources import DATE_ORDERS, computed, raters_columns
from annotations.spreadsheets.imports.interpreting.surroundings import Surroundings
from annotations.spreadsheets.imports.mapping import Mapping
from annotations.spreadsheets.imports.names import listed, loose_key, tidy
from annotations.spreadsheets.imports.plans import Entry, Plan
from annotations.spreadsheets.imports.remedies import remedy
from annotations.spreadsheets.imports.reports import Place, places_named
from annotations.text import text_check
from bugstudy.analysis.renderers import formula_unguarded
from bugstudy.errors import Question, Refusal
from scrapers.items.references import Reference

POSITION = re.compile("[0-9]{1,9}")
NO_LABEL = "no label."


class RowReader:
    def __init__(
        self, table: Table, mapping: Mapping, plan: Plan, sheet_rater: str, shapes: dict[str, dict[str, Any]]
    ) -> None:
        self.table, self.mapping, self.plan, self.sheet_rater = table, mapping, plan, sheet_rater
        self.is_export = plan.draft.is_export
        self.named = ItemReader(table, mapping, plan) if mapping.item else None
        # Raters' sheets list the same items. Other sheets each have their own.
        own_sheet = table.sheet.name if len(mapping.sheets) > 1 and not sheet_rater else ""
        self.items = self.named if self.named and not mapping.each_row else RowItems(self.named, own_sheet)
        plan.is_by_place |= not self.named
        self.used = set(self.named.indexes) if self.named else set()
        # A column that is not given is read from an empty cell, which is added after each row's last.
        names = ["project", "title", "body", "landed_at", "note", "exclusion", "duplicate_of"]
        self.at = {name: self._index(getattr(mapping, name)) for name in names}
        self.at["paths"] = self._index(column_named(table, mapping.paths))
        for name in ["round", "bug", "rater_is_model", "in_study", "credit"]:
            self.at[name] = self._index(column_named(table, name) if self.is_export else "")
        self.only: dict[int, dict[str, str]] = {}
        for column, value in mapping.only:
            self.only.setdefault(self._index(column), {})[loose_key(value)] = value
        self.raters = raters_columns(table, mapping, plan, shapes)
        self.sources = [source for rater in self.raters for source in rater.sources.values()]
        self.keys = [frozenset(rater.sources) for rater in self.raters]
        self.has_codes = [any(s.dimension.dimension.kind == "codes" for s in r.sources.values()) for r in self.raters]
        self.confidences = {self._confidence_key(name): self._index(column) for name, column in mapping.confidences}
        labels = {index: source.dimension for source in self.sources for index in source.indexes}
        self.used |= {*labels, *(table.column(name).index for name in mapping.raters)}
        self.width = max(self.used) + 1
        item = self.named.column if self.named else None
        self.surroundings = Surroundings(table, item, labels, self.used)
        self.looks = Looks(table, mapping, plan, set(labels), {self.at["title"], item.index if item else -1})
        dates = table.values(table.column(mapping.landed_at)) if mapping.landed_at else []
        self.date_order = mapping.dates or values.date_order(dates)

    def _index(self, name: str) -> int:
        if not name:
            return -1
        self.used.add(index := self.table.column(name).index)
        return index

    def _confidence_key(self, name: str) -> str:
        if (key := self.plan.draft.existing_key(name)) not in {*self.plan.draft.dimensions, INCLUSION}:
            raise Refusal(f"A confidence is given for {name[:80]!r}, but the file has no labels of that dimension.")
        return key

    def read(self) -> None:
        table, plan = self.table, self.plan
        sheet, last, start = table.sheet.name, table.header_row, len(plan.entries)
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
                plan.left_out.add(str(lack), place)
                other_table = place if number > last + 1 else other_table
            except Refusal as refusal:
                if refusal.has_choices:
                    raise
                where, (cause, remedies, _) = places_named([place]), refusal.questions[0]
                raise Refusal(f"{where[0].upper()}{where[1:]}: {cause}", *remedies) from refusal
            last = number
        self.looks.colours_mention({entry.place for entry in plan.entries[start:]})
        for source in self.sources:
            for given, count in source.counts.items():
                source.dimension.spelling_count(given, source.readings[given][0], count)
            if not self.is_export and source.readings and all(read is None for read, _ in source.readings.values()):
                names = listed(column.name for column in source.labels)
                plan.warnings.add(f"Column {names}{f' of sheet {sheet!r}' * bool(sheet)} holds no label at all.")

    def _describe(self) -> None:
        table, mapping, sheet = self.table, self.mapping, self.table.sheet.name
        pairs = [(name, getattr(mapping, name)) for name in ("item", "repository", "project", "title", "body")]
        pairs += [("rater", self.sheet_rater)]
        parts = [f"{name} from {column!r}" for name, column in pairs if column]
        for rater in self.raters:
            if not (rater.name or rater.name_column or self.sheet_rater):
                self.plan.final_columns += [
                    c.name for s in rater.sources.values() for c, label in s.labels.items() if not label.kind
                ]
            whose = f" (rater from {rater.name_column.name!r})" if rater.name_column else ""
            parts += [
                f"{label.dimension}@{label.rater}".rstrip("@")
                + f" from {'ticks in ' * label.is_tick}{label.column!r}{whose}"
                for source in rater.sources.values()
                for label in source.labels.values()
            ]
        text = ", ".join(dict.fromkeys(["each row is an item"] * mapping.each_row + parts))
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
        # A cell too many may have moved the one that the filter goes by, so that is asked about first.
        self.looks.width_check(cells, given_width, place)
        if self.only and not self._is_wanted(cells, place):
            return
        if cells[at["in_study"]].lower() == "false":
            raise NoItem("the item was not among the selected ones of the study that it was exported from.")
        if not self.named and self.surroundings.repeats_header(cells):
            raise NoItem("it repeats the header.")
        reference, is_bare = self.items.read(cells, place)
        if is_bare and self.surroundings.is_total(cells):
            raise NoItem("a row of totals.")
        if is_bare and self.surroundings.has_counts_for_labels(cells):
            plan.warnings.add("read as a bug, but with a number for its label. Is it a row of totals?", place)
        self.looks.row_check(cells, given_width, self.width, place)
        entries = self._entries(reference, cells, place)
        if not entries:
            plan.left_out.add(NO_LABEL, place)
            return
        self.surroundings.order_check()
        if is_bare and other_table:
            plan.warnings.add(f"read as items, but row {other_table[1]} may have begun another table.", place)
        if place[1] in self.table.sheet.hidden_rows:
            plan.warnings.add("hidden in the sheet, and read all the same.", place, remedies=(remedy("only"),))
        plan.entries += entries
        plan.report.rows_used += 1
        plan.report.credit = plan.report.credit or cells[at["credit"]]
        project = self._name(cells[at["project"]])
        landed_at = self._moment(cells[at["landed_at"]], place) if cells[at["landed_at"]] else None
        title, body = cells[at["title"]], cells[at["body"]]
        if not self.is_export:
            title, body = self._unguarded(title.strip()), self._unguarded(body)
        plan.item_add(reference, place, project, landed_at, (title, body, cells[at["paths"]]))

    def _is_wanted(self, cells: list[str], place: Place) -> bool:
        for index, wanted in self.only.items():
            if loose_key(computed(cells[index])) not in wanted:
                name = next(column.name for column in self.table.columns if column.index == index)
                by_value = self.plan.filtered.setdefault((name, listed(wanted.values())), {})
                by_value.setdefault(tidy(cells[index])[:60], []).append(place)
                return False
        return True

    def _unguarded(self, cell: str) -> str:
        return formula_unguarded(cell) if cell[:1] == "'" and self.table.sheet.is_delimited else cell

    def _name(self, cell: str) -> str:
        if not cell or self.is_export:
            return cell and " ".join(cell.split())
        return "" if ERROR_VALUE.fullmatch(computed(cell)) or self.plan.draft.is_missing(cell) else tidy(cell)

    def _reason(self, cell: str) -> str:
        """A dash or NA in a column of reasons for exclusion would exclude every bug."""
        if (reason := self._name(cell)) and self.plan.draft.may_be_missing(reason):
            cause = f"{reason!r} may be a reason for exclusion, or stand where there is none."
            raise Refusal.asking(Question(cause, (remedy("missing", (reason,)), remedy("literal", (reason,)))))
        return reason

    def _moment(self, cell: str, place: Place) -> datetime | None:
        try:
            moment = values.moment_in(cell, self.date_order)
            if moment:
                return moment.astimezone(UTC)
        except values.UnclearDate:
            cause = f"{self.mapping.landed_at} has dates such as {cell[:40]!r}, with the day or the month first."
            raise Refusal.asking(Question(cause, DATE_ORDERS)) from None
        except (ValueError, OverflowError):
            pass
        self.plan.warnings.add("the date was not understood. Write it as 2020-11-08.", place)
        return None

    def _entries(self, reference: Reference, cells: list[str], place: Place) -> list[Entry]:
        at, plan, entries = self.at, self.plan, []
        exclusion = cells[at["exclusion"]] and self._reason(cells[at["exclusion"]])
        duplicate_of = self._original(reference, cells) if cells[at["duplicate_of"]] else None
        if exclusion and duplicate_of:
            raise Refusal("an item is either excluded or a duplicate. Clear one of the two.")
        position = int(cells[at["bug"]]) if cells[at["bug"]] and POSITION.fullmatch(cells[at["bug"]]) else 0
        if note := cells[at["note"]]:
            text_check(note, "The note")
        for columns, keys, has_codes in zip(self.raters, self.keys, self.has_codes, strict=True):
            bug = {} if exclusion or duplicate_of else columns.bug(cells, place, plan)
            is_labelled = tuple in map(type, bug.values()) if has_codes else bool(bug)
            if not (is_labelled or exclusion or duplicate_of or position):
                continue
            rater = columns.name or plan.rater_named(self.sheet_rater)
            if not rater and columns.name_column:
                rater = plan.rater_named(self._name(cells[columns.name_column.index]))
                if not rater and not is_labelled and len(self.raters) > 1:
                    continue
                if not rater:
                    raise Refusal(f"it has labels, but {columns.name_column.name!r} names no rater. Fill it in.")
            if cells[at["rater_is_model"]].lower() == "true":
                plan.model_raters.add(rater)
            entry = Entry(
                reference, place, rater, keys, bug, exclusion, duplicate_of, note, cells[at["round"]], position
            )
            if self.confidences:
                entry.confidences = self._confidences(cells, bug)
            entries.append(entry)
        return entries

    def _original(self, reference: Reference, cells: list[str]) -> Reference | None:
        cell = cells[self.at["duplicate_of"]]
        if not self.is_export and (not self._name(cell) or PLACEHOLDER.fullmatch(cell.strip())):
            return None
        if not self.named or self.mapping.each_row:
            raise Refusal("where every row is an item of its own, no row can name another as its original.")
        return self.named.original(cell, reference, cells)

    def _confidences(self, cells: list[str], bug: dict[str, Any]) -> dict[str, float]:
        found = {}
        for key, index in self.confidences.items():
            if (
                (key in bug or key == INCLUSION)
                and (text := self._name(cells[index]))
                and not PLACEHOLDER.fullmatch(text)
            ):
                if (value := values.chance_in(text)) is None:
                    raise Refusal(f"a confidence is a number from 0 to 1, or a percentage, and not {text[:40]!r}.")
                found[key] = value
        return found
