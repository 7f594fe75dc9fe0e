"""Fill a column's empty cells with the value above them, for files that give a value once for several rows."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from annotations.spreadsheets.imports.formats.sheets import Row
from annotations.spreadsheets.imports.interpreting.headers import Table
from annotations.spreadsheets.imports.interpreting.surroundings import TOTAL


def table_filled_down(table: Table, names: Collection[str]) -> Table:
    if not names:
        return table
    indexes = [table.column(name).index for name in names]

    def filled(rows: Iterable[Row]) -> Iterator[Row]:
        above = dict.fromkeys(indexes, "")
        for number, cells in rows:
            if not TOTAL.fullmatch(next(filter(str.strip, cells), "")):
                cells = cells + [""] * (max(indexes) + 1 - len(cells))
                for index in indexes:
                    cells[index] = above[index] = cells[index] if cells[index].strip() else above[index]
            yield number, cells

    return replace(table, sheet=replace(table.sheet, rows=lambda: filled(table.rows())), sample=[*filled(table.sample)])
