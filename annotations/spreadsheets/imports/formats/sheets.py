"""A file of any format as sheets of text cells, and the limits on them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import Any

from bugstudy.errors import Refusal

MEGABYTE = 10**6
LARGEST_FILE = 500 * MEGABYTE
LARGEST_UNPACKED = 500 * MEGABYTE
MOST_ROWS = 500_000
# Blank rows count here. A spreadsheet may be saved with all of its 1,048,576.
LAST_ROW = 2_000_000
MOST_COLUMNS = 2000
LONGEST_CELL = 1_000_000

# Its number as a spreadsheet shows it, and its cells. Blank rows are passed over.
Row = tuple[int, list[str]]


class Linked(str):
    """A cell's text, with a link behind it."""

    link: str

    @classmethod
    def to(cls, link: str, text: str) -> "Linked":
        cell = cls(text or link)
        cell.link = link
        return cell


class Uncomputed(str):
    """A formula that was saved without its result."""


@dataclass
class Sheet:
    # Empty in a format that has no sheets.
    name: str
    rows: Callable[[], Iterator[Row]]
    # Given by formats that name their columns apart from the rows.
    columns: list[str] | None = None
    is_delimited: bool = False
    # Columns that the format itself says are labels.
    label_columns: list[str] = field(default_factory=list)
    # A workbook fills the rest when its rows are first read. Spans are the last column by (row, first column).
    spans: dict[tuple[int, int], int] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    # By row: the columns that are struck through, and the colours of its text and cells.
    struck: dict[int, frozenset[int]] = field(default_factory=dict)
    colours: dict[int, frozenset[str]] = field(default_factory=dict)


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        value = value.date()
    return value.isoformat() if isinstance(value, date) else str(value)


def row_count_check(count: int) -> None:
    # The header, and any title above it, do not count.
    if count > MOST_ROWS + 1:
        raise Refusal(f"The file has more than the limit of {MOST_ROWS:,} rows. Split it, and import each part.")


def row_number_check(number: int) -> None:
    if number > LAST_ROW:
        raise Refusal(f"With its blank ones, the file has more than the limit of {LAST_ROW:,} rows. Remove them.")


def rows_checked(rows: Iterable[Row]) -> Iterator[Row]:
    """For formats that store a text once, however many cells hold it."""
    characters = 0
    for count, (number, cells) in enumerate(rows, 1):
        row_count_check(count)
        row_number_check(number)
        characters += sum(map(len, cells))
        if characters > LARGEST_UNPACKED:
            raise Refusal(
                f"Unpacked, the file is larger than the limit of {LARGEST_UNPACKED // MEGABYTE} MB. Split it."
            )
        cells_check(number, cells)
        yield number, cells


def long_cell_refusal(place: str) -> Refusal:
    return Refusal(f"{place} has a cell longer than the limit of {LONGEST_CELL:,} characters. Shorten or remove it.")


def cells_check(number: int, cells: list[str]) -> None:
    if len(cells) > MOST_COLUMNS and any(cells[MOST_COLUMNS:]):
        raise Refusal(f"Row {number} has more than the limit of {MOST_COLUMNS:,} columns. Remove those not needed.")
    text = "".join(cells)
    if len(text) > LONGEST_CELL and max(map(len, cells)) > LONGEST_CELL:
        raise long_cell_refusal(f"Row {number}")
    try:
        if "\0" not in text and (text.isascii() or text.encode()):
            return
    except UnicodeEncodeError:
        pass
    raise Refusal(f"Row {number} holds a character that cannot be stored (NUL, or half of a surrogate pair).")
