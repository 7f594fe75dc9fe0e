"""What a workbook lays over its cells' values: links, merges, strokes and colours."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple
from warnings import catch_warnings

from annotations.spreadsheets.imports.formats.sheets import Linked, Row, Sheet
from bugstudy.errors import Refusal

MOST_COVERED_CELLS = 2_000_000


@contextmanager
def refusing_damage(format: str) -> Iterator[None]:
    try:
        with catch_warnings(action="ignore"):
            yield
    except Refusal:
        raise
    except MemoryError as error:
        raise Refusal("The workbook does not fit in memory. Save its sheet of labels as CSV.") from error
    except Exception as error:  # The libraries pass on whatever their parsers happen to raise.
        raise Refusal(
            f"The file is not a whole {format} workbook ({str(error)[:120]}). Open it in a spreadsheet program, and "
            "save it as XLSX or CSV."
        ) from error


class Look(NamedTuple):
    is_struck: bool = False
    colours: tuple[str, ...] = ()


class Layers:
    """Rows count from 1, as a spreadsheet shows them, and columns from 0."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.links: dict[int, dict[int, str]] = {}
        # By row and column, the row whose cell is merged down over it.
        self.merged_from: dict[int, dict[int, int]] = {}
        self.covered_cells = 0
        # Many rows look alike, and share one set.
        self.palettes: dict[frozenset[str], frozenset[str]] = {}

    def looks_add(self, number: int, looks: dict[int, Look]) -> None:
        """`looks` are those of a row's filled cells."""
        if struck := frozenset(column for column, look in looks.items() if look.is_struck):
            self.sheet.struck[number] = struck
        if colours := frozenset(colour for look in looks.values() for colour in look.colours):
            self.sheet.colours[number] = self.palettes.setdefault(colours, colours)

    def link_add(self, rows: range, columns: range, link: str) -> None:
        self._count(len(rows) * len(columns))
        for row in rows:
            self.links.setdefault(row, {}).update(dict.fromkeys(columns, link))

    def merge_add(self, rows: range, columns: range) -> None:
        self._count(len(rows))
        self.sheet.spans[rows.start, columns.start] = columns.stop - 1
        for row in rows[1:]:
            self.merged_from.setdefault(row, {})[columns.start] = rows.start

    def _count(self, cells: int) -> None:
        self.covered_cells += cells
        if self.covered_cells > MOST_COVERED_CELLS:
            raise Refusal(
                f"Links and merges cover more than the limit of {MOST_COVERED_CELLS:,} cells. Split the file."
            )

    def laid_over(self, rows: Iterable[Row]) -> Iterator[Row]:
        tops = {(top, column): "" for columns in self.merged_from.values() for column, top in columns.items()}
        top_columns = {column for _, column in tops}
        for number, cells in rows:
            links, merged = self.links.get(number, {}), self.merged_from.get(number, {})
            cells += [""] * (max([-1, *links, *merged]) + 1 - len(cells))
            for column, link in links.items():
                # Deleting a cell's text leaves its link behind.
                cells[column] = cells[column] and Linked.to(link, cells[column])
            for column in top_columns:
                if (number, column) in tops and column < len(cells):
                    tops[number, column] = cells[column]
            for column, top in merged.items():
                cells[column] = tops[top, column]
            yield number, cells
