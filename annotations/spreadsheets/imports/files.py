"""Open a file of labels, whatever its format."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from annotations.spreadsheets.imports import sheets
from annotations.spreadsheets.imports.remedies import Curable, Remedy
from annotations.spreadsheets.imports.sheets import (
    MEGABYTE,
    Row,
    Sheet,
    cell_text,
    cells_check,
    long_cell_refusal,
    row_count_check,
)
from bugstudy.errors import Refusal

FORMATS = "CSV, TSV, XLSX, JSON Lines or Parquet"
LONGEST_LINE = 8 * sheets.LONGEST_CELL
# These two are read whole.
LARGEST_JSON_LIST = 50 * MEGABYTE
LARGEST_PARQUET_GROUP = 200 * MEGABYTE
OTHER_FORMATS = {
    b"%PDF": "a PDF",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook (.xls), or one with a password",
    b"\x1f\x8b": "compressed with gzip",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"SQLite format": "a database",
    b"version https://git-lfs": "a Git LFS pointer, not the data itself",
}
QUOTED_CELL = re.compile(r' *"(?:[^"]++|"")*+"')


def size_check(size: int) -> None:
    if size > sheets.LARGEST_FILE:
        raise Refusal(f"The file is larger than the limit of {sheets.LARGEST_FILE // MEGABYTE} MB. Split it.")


@contextmanager
def sheets_open(
    path: Path, *, filename: str = "", encoding: str = "", counts_first: bool = True
) -> Iterator[list[Sheet]]:
    """`filename` is the name that the user knows the file by.

    Counting first refuses a text file of too many rows quickly. It is wasted on one that has been opened before.
    """
    filename = filename or path.name
    try:
        if path.exists() and not path.is_file():
            raise Refusal(f"{filename} is a folder or a pipe. Give the path of one file.")
        size_check(path.stat().st_size)
        with path.open("rb") as file:
            start = file.read(1024)
    except OSError as error:
        raise Refusal(f"Cannot read {filename}: {error.strerror}.") from error
    if filename.startswith(("~$", ".~lock.")):
        raise Refusal(f"{filename} is the lock file that Excel keeps beside an open workbook. Give the workbook.")
    for signature, what in OTHER_FORMATS.items():
        if start.startswith(signature):
            raise Refusal(f"{filename} is {what}. Give the labels as {FORMATS}.")
    if re.match(rb"\s*<(!doctype|html|\?xml)", start, re.I):
        raise Refusal(f"{filename} is a web page or XML. Download the file itself, as {FORMATS}.")
    with ExitStack() as stack:
        if start.startswith(b"PK\x03\x04"):
            from annotations.spreadsheets.imports.workbooks import workbook_sheets

            yield workbook_sheets(path, stack)
        elif start.startswith(b"PAR1\x15"):
            yield [_parquet_sheet(path)]
        else:
            yield [_text_sheet(path, filename, encoding or "utf-8-sig", counts_first)]


def _lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            line = file.readline(LONGEST_LINE).removeprefix("\ufeff")
            while line:
                if "\0" in line:
                    raise Curable("The file holds NUL bytes, so it is UTF-16 or is not text.", Remedy("encoding"))
                if len(line) >= LONGEST_LINE - 1:
                    raise long_cell_refusal("The file")
                yield line
                line = file.readline(LONGEST_LINE)
    except LookupError as error:
        raise Refusal(f"There is no encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from error
    except UnicodeError as error:
        name = encoding.removesuffix("-sig").upper()
        raise Curable(f"The file's encoding is not {name}.", Remedy("encoding")) from error


def _text_sheet(path: Path, filename: str, encoding: str, counts_first: bool) -> Sheet:
    sample = ""
    for line in islice(_lines(path, encoding), 500):
        if len(sample := sample + line) > 200_000:
            break
    if not sample.strip():
        raise Refusal(f"{filename} is empty.")
    if re.match(r"\s*\[\s*[{\]]", sample):
        return _keyed_sheet(_json_list(path, encoding))
    if re.match(r'\s*\{\s*["}]', sample) or filename.lower().endswith((".jsonl", ".ndjson")):
        if counts_first and _line_count(path) > sheets.MOST_ROWS:
            filled = 0
            for number, line in enumerate(_lines(path, encoding), 1):
                sheets.row_number_check(number)
                row_count_check(1 + (filled := filled + (not line.isspace())))
        return _keyed_sheet(lambda: _json_lines(_lines(path, encoding)))
    declared = re.match(r'"?sep=(.)"?[\r\n]', sample, re.I)
    delimiter = declared[1] if declared else max(",;\t|", key=lambda candidate: _delimiter_fit(sample, candidate))

    is_line_a_row = delimiter == "\t" and _has_even_tabs(_lines(path, encoding))

    def rows() -> Iterator[Row]:
        lines = islice(_lines(path, encoding), bool(declared), None)
        return _delimited_rows(map(_requoted, lines) if is_line_a_row else lines, delimiter)

    if counts_first and _line_count(path) > sheets.MOST_ROWS:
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


def _line_count(path: Path) -> int:
    """Tells quickly that a file is within the limit of rows."""
    with path.open("rb") as file:
        return sum(chunk.count(b"\n") or chunk.count(b"\r") for chunk in iter(lambda: file.read(MEGABYTE), b""))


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


def _json_parse(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = error.msg if isinstance(error, json.JSONDecodeError) else "it is nested too deeply, or a number is huge"
        raise Refusal(f"{place} is not valid JSON: {cause}. JSON Lines has one whole object on each line.") from error


def _json_lines(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    return ((number, _json_parse(line, f"Line {number}")) for number, line in enumerate(lines, 1) if not line.isspace())


def _json_list(path: Path, encoding: str) -> Callable[[], Iterable[tuple[int, Any]]]:
    if path.stat().st_size > LARGEST_JSON_LIST:
        raise Refusal(f"A JSON list may have {LARGEST_JSON_LIST // MEGABYTE} MB. Save a larger one as JSON Lines.")
    records = _json_parse("".join(_lines(path, encoding)), "The file")
    row_count_check(len(records) + 1)
    return lambda: enumerate(records, 1)


def _flat(number: int, record: Any) -> dict[str, Any]:
    """The fields of an inner object become columns such as `labels.symptom`."""
    if not isinstance(record, dict):
        raise Refusal(f"Row {number} is not a JSON object. Each row must be one, with the columns as its keys.")
    if dict not in map(type, record.values()):
        return record
    flat = {}
    for key, value in record.items():
        is_group = isinstance(value, dict) and not value.keys() & {"choices", "taxonomy"}
        flat.update({f"{key}.{inner}": part for inner, part in value.items()} if is_group else {key: value})
    return flat


def _keyed_sheet(records: Callable[[], Iterable[tuple[int, Any]]]) -> Sheet:
    keys: dict[str, Any] = {}
    for number, record in records():
        keys.update(_flat(number, record))
        if len(keys) > sheets.MOST_COLUMNS:
            raise Refusal(f"The file has more than the limit of {sheets.MOST_COLUMNS:,} columns.")
    columns = list(keys)
    cells_check(1, columns)

    def rows() -> Iterator[Row]:
        for number, record in records():
            cells = [
                json.dumps(value, ensure_ascii=False, default=str) if type(value) in (list, dict) else cell_text(value)
                for value in map(_flat(number, record).get, columns)
            ]
            if any(cells):
                yield number, cells

    return Sheet("", lambda: sheets.rows_checked(rows()), columns=columns)


def _parquet_sheet(path: Path) -> Sheet:
    import pyarrow
    import pyarrow.parquet

    def records() -> Iterator[tuple[int, Any]]:
        try:
            with pyarrow.parquet.ParquetFile(path) as file:
                row_count_check(file.metadata.num_rows + 1)
                sizes = [file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)]
                if sum(sizes) > sheets.LARGEST_UNPACKED or max(sizes, default=0) > LARGEST_PARQUET_GROUP:
                    raise Refusal(
                        f"Unpacked, the file is past the limit of {sheets.LARGEST_UNPACKED // MEGABYTE} MB, or of "
                        f"{LARGEST_PARQUET_GROUP // MEGABYTE} MB in one row group. Split it."
                    )
                batches = file.iter_batches(200, use_threads=False)
                yield from enumerate((record for batch in batches for record in batch.to_pylist()), 1)
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise Refusal(f"The Parquet file is damaged or cut short: {str(error)[:200]}") from error

    return _keyed_sheet(records)
