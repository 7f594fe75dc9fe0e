"""Read and check a whole file, and change nothing: the result is a plan for `saving` to carry out."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from annotations.models import Dimension
from annotations.spreadsheets import layout
from annotations.spreadsheets.imports.codes import Draft
from annotations.spreadsheets.imports.doubts import code_doubts
from annotations.spreadsheets.imports.headers import Table, listed, loose_key, nearest, table_find
from annotations.spreadsheets.imports.mapping import LabelColumn, Mapping
from annotations.spreadsheets.imports.plans import Plan
from annotations.spreadsheets.imports.proposals import column_named, mapping_completed
from annotations.spreadsheets.imports.remedies import Curable
from annotations.spreadsheets.imports.reports import places_named
from annotations.spreadsheets.imports.rows import RowReader
from annotations.spreadsheets.imports.sheets import Sheet
from bugstudy.errors import Refusal


def plan_read(sheets: list[Sheet], mapping: Mapping, plan: Plan) -> None:
    plan.draft.new_codes, plan.draft.path_separator = mapping.new_codes, mapping.path_separator
    tables = tables_choose(sheets, mapping, plan.draft)
    for sheet in sheets:
        if not any(table.sheet is sheet for table in tables):
            plan.left_out.add(f"Sheet {sheet.name!r} was not read.")
    plan.draft.is_export = all(map(is_export, tables))
    sheet_raters = {sheet_named(sheets, name).name: rater for name, rater in mapping.sheet_raters.items()}
    for table in tables:
        if not table.sample:
            raise Refusal(f"{_subject(table)} has no rows under its header, so it holds no labels.")
        shapes = _export_shapes(table) if plan.draft.is_export else {}
        complete = export_mapping(mapping, table) if plan.draft.is_export else mapping
        complete = mapping_completed(complete, table, plan.draft)
        _mapping_check(complete, table, plan.draft)
        RowReader(table, complete, plan, sheet_raters.get(table.sheet.name, ""), shapes).read()
    if not plan.entries:
        reasons = sorted(plan.left_out.places.items(), key=lambda entry: -len(entry[1]))[:5]
        lines = [f"  {places_named(places[:20])}: {reason}" for reason, places in reasons if places]
        remedies = dict.fromkeys(remedy for reason, _ in reasons for remedy in plan.left_out.remedies[reason])
        raise Curable("\n".join(["The file holds no labels to import: every row was left out.", *lines]), *remedies)
    for dimension in plan.draft.dimensions.values():
        code_doubts(dimension, plan.warnings)


def _subject(table: Table) -> str:
    return f"Sheet {table.sheet.name!r}" if table.sheet.name else "The file"


def _mapping_check(mapping: Mapping, table: Table, draft: Draft) -> None:
    columns = listed(column.name for column in table.columns)
    for name in mapping.columns:
        table.column(name)
    if not mapping.labels and not draft.is_export:
        advice = "" if mapping.new_codes else ", and add --new-codes if the study lacks the dimension"
        raise Refusal(
            f"{_subject(table)} holds no labels that could be recognised: no column is named like a dimension or holds "
            f"its codes. If one does hold labels, give it with --label DIMENSION=COLUMN{advice}. It has: {columns}."
        )
    if not mapping.item:
        raise Refusal(f"{_subject(table)} has no column of links, numbers or hashes. Give --item one of: {columns}.")


def sheet_named(sheets: list[Sheet], name: str) -> Sheet:
    if not sheets[0].name:
        return sheets[0]
    keys: list[Callable[[str], str]] = [str, loose_key]
    for key in keys:
        if found := [sheet for sheet in sheets if key(sheet.name) == key(name)]:
            return found[0]
    names = [sheet.name for sheet in sheets]
    hint = f" Did you mean {match!r}?" if (match := nearest(name, names, 0.7)) else ""
    raise Refusal(f"The workbook has no sheet {name[:80]!r}.{hint} Its sheets are: {listed(names)}.")


def tables_choose(sheets: list[Sheet], mapping: Mapping, draft: Draft) -> list[Table]:
    """The sheets that were named. Else the only one that fits, or the one whose rows the others only repeat."""
    if not sheets:
        raise Refusal("The workbook has no sheets.")
    if names := [*mapping.sheets, *mapping.sheet_raters]:
        named = {(sheet := sheet_named(sheets, name)).name: sheet for name in names}
        return [table_find(sheet, mapping.columns) for sheet in named.values()]
    tables = [table_find(sheet, mapping.columns) for sheet in sheets]
    if not any(table.columns for table in tables):
        raise Refusal("The file is empty.")
    if len(tables) == 1:
        return tables
    fitting = [table for table in tables if table.sample and sheet_fits(table, mapping, draft)]
    if not fitting:
        return [
            max(tables, key=lambda table: (sum(bool(table.matches(c)) for c in mapping.columns), len(table.sample)))
        ]
    if whole := table_holding_all(fitting):
        return [whole]
    raise Refusal(
        f"Several sheets have these columns: {listed(table.sheet.name for table in fitting)}. Name those to read with "
        "--sheet, or with --sheet-rater SHEET=RATER if they hold different raters' labels."
    )


def sheet_fits(table: Table, mapping: Mapping, draft: Draft) -> bool:
    complete = mapping_completed(mapping, table, draft)
    return all(map(table.matches, mapping.columns)) and bool(is_export(table) or (complete.item and complete.labels))


def table_holding_all(tables: list[Table]) -> Table | None:
    """The table that the others split up, as a sheet of all bugs beside one for each project."""

    def rows(table: Table) -> Iterator[int]:
        return (hash(tuple(filter(None, map(loose_key, cells)))) for _, cells in table.rows())

    if len(tables) == 1:
        return tables[0]
    counts = [Counter(rows(table)) for table in tables]
    place = max(range(len(tables)), key=lambda place: counts[place].total())
    others: Counter[int] = sum((count for count in counts if count is not counts[place]), Counter())
    return tables[place] if others <= counts[place] else None


def is_export(table: Table) -> bool:
    return bool(table.matches(layout.FORMAT_COLUMN))


def export_mapping(mapping: Mapping, table: Table) -> Mapping:
    """An export needs no mapping, but what the user does say holds."""
    names = ["item", "project", "rater", "title", "body", "landed_at", "note", "exclusion", "duplicate_of"]
    own: dict[str, Any] = {name: getattr(mapping, name) or column_named(table, name) for name in names}
    labels = tuple(
        LabelColumn(column.name.removeprefix(layout.LABEL_PREFIX), column.name)
        for column in table.columns
        if column.heading and column.name.casefold() not in layout.OWN_COLUMNS
        if re.fullmatch(r"\w+", column.name.removeprefix(layout.LABEL_PREFIX))
    )
    return replace(mapping, **own, labels=mapping.labels or labels)


def _export_shapes(table: Table) -> dict[str, dict[str, Any]]:
    """By column, the fields of the dimension that it was exported from."""
    damaged = Refusal(f"The column {layout.FORMAT_COLUMN} has been changed. Restore it, or delete the column.")
    try:
        description = json.loads(table.values(table.column(layout.FORMAT_COLUMN))[0])
        if description["version"] != layout.VERSION:
            raise Refusal(f"The export is of a later format than {layout.VERSION}, which this release reads. Upgrade.")
        shapes = {
            layout.dimension_column(key): {
                "kind": Dimension.Kind(shape.get("kind", "codes")).value,
                "allows_many": bool(shape.get("several")),
                "none_name": str(shape.get("none", "")),
                **({"name": str(shape["name"])} if "name" in shape else {}),
            }
            for key, shape in description["dimensions"].items()
        }
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise damaged from error
    return shapes
