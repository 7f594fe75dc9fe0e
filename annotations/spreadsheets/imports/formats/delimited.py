"""Read CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from annotations.spreadsheets.imports.formats import sheets
from annotations.spreadsheets.imports.formats.sheets import (
    Row,
    Sheet,
    cells_check,
    long_cell_refusal,
    row_count_check,
)
from annotations.spreadsheets.imports.formats.text import line_count, text_lines
from bugstudy.errors import Refusal

QUOTED_CELL = re.compile(r' *"(?:[^"]++|"")*+"')


def delimited_sheet(path: Path, sample: str, encoding: str, counts_first: bool) -> Sheet:
    declared = re.match(r'"?sep=(.)"?[\r\n]', sample, re.I)
    delimiter = declared[1] if declared else max(",;\t|", key=lambda candidate: _delimiter_fit(sample, candidate))

    is_line_a_row = delimiter == "\t" and _has_even_tabs(text_lines(path, encoding))

    def rows() -> Iterator[Row]:
        lines = islice(text_lines(path, encoding), bool(declared), None)
        return _delimited_rows(map(_requoted, lines) if is_line_a_row else lines, delimiter)

    if counts_first and line_count(path) > sheets.MOST_ROWS:
        for count, _ in enumerate(rows(), 1):
            row_count_check(count)
    return Sheet("", rows, is_delimited=True)


def _has_even_tabs(lines: Iterable[str]) -> bool:
    counts = (line.count("\t") for line in islice(lines, sheets.LAST_ROW) if not line.isspace())
    first = next(counts, 0)
    return bool(first) and all(count == first for count in counts)


def _requoted(line: str) -> str:
    """Google Sheets and scripts write TSV with no quoting, so a quote that does not enclose its cell is text."""
    if '"' not in line:
        return line
    cells = line.rstrip("\r\n").split("\t")
    return "\t".join(cell if QUOTED_CELL.fullmatch(cell) else '"' + cell.replace('"', '""') + '"' for cell in cells)


def _delimiter_fit(sample: str, delimiter: str) -> tuple[float, int]:
    """Commas stand in cells of any file, so the right delimiter splits the greatest share of rows, and evenly.

    A share, as a wrong delimiter misses the quotes, and takes each line of quoted code for a row.
    """
    widths: Counter[int] = Counter()
    rows = 0
    csv.field_size_limit(sheets.LONGEST_CELL)
    with suppress(csv.Error):
        for cells in csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter, skipinitialspace=True):
            widths[len(cells)] += len(cells) > 1
            rows += bool(cells)
    width, even_rows = max(widths.items(), key=lambda entry: entry[::-1], default=(0, 0))
    return (widths.total() + even_rows) / max(rows, 1), width


def _delimited_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    number = 0
    try:
        # Strict, because an unclosed quote would swallow the rows after it.
        for number, cells in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 1):
            if len(cells) > sheets.MOST_COLUMNS:
                cells_check(number, cells)
            if any(map(str.strip, cells)):
                yield number, cells
            else:
                sheets.row_number_check(number)
    except csv.Error as error:
        if "field limit" in str(error):
            raise long_cell_refusal(f"Row {number + 1}") from error
        raise Refusal(
            f'Row {number + 1} has a stray or unclosed quote ("). Put quotes around the whole cell, and double '
            "those inside it."
        ) from error
