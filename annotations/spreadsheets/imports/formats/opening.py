"""Open a file of labels, whatever its format."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path

from annotations.spreadsheets.imports.formats import sheets
from annotations.spreadsheets.imports.formats.delimited import delimited_sheet
from annotations.spreadsheets.imports.formats.records import LARGEST_JSON, json_sheet, parquet_sheet
from annotations.spreadsheets.imports.formats.sheets import (
    MEGABYTE,
    Sheet,
)
from annotations.spreadsheets.imports.formats.text import LONGEST_LINE, text_lines
from bugstudy.errors import Refusal

FORMATS = "CSV, TSV, XLSX, XLS, ODS, JSON or Parquet"
JSON_START = re.compile(r'\s*(\[\s*[{\["\]]|\{\s*["}])')
OTHER_FORMATS = {
    b"%PDF": "a PDF",
    b"\x1f\x8b": "compressed with gzip",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"SQLite format": "a database",
    b"version https://git-lfs": "a Git LFS pointer, not the data itself",
}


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
        if start.startswith(b"\xd0\xcf\x11\xe0"):
            from annotations.spreadsheets.imports.formats.xls import xls_sheets

            yield xls_sheets(path)
        elif start.startswith(b"PK\x03\x04") and _is_ods(path):
            from annotations.spreadsheets.imports.formats.ods import ods_sheets

            yield ods_sheets(path)
        elif start.startswith(b"PK\x03\x04"):
            from annotations.spreadsheets.imports.formats.xlsx import xlsx_sheets

            yield xlsx_sheets(path, stack)
        elif start.startswith(b"PAR1\x15"):
            yield [parquet_sheet(path)]
        else:
            yield [_text_sheet(path, filename, encoding or "utf-8-sig", counts_first)]


def _is_ods(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "content.xml" in archive.namelist()
    return False


def _text_sheet(path: Path, filename: str, encoding: str, counts_first: bool) -> Sheet:
    sample = ""
    for line in islice(text_lines(path, encoding, LARGEST_JSON), 500):
        if len(sample := sample + line) > 200_000:
            break
    if not sample.strip():
        raise Refusal(f"{filename} is empty.")
    if JSON_START.match(sample) or filename.lower().endswith((".json", ".jsonl")):
        return json_sheet(path, encoding, counts_first)
    return delimited_sheet(path, sample[: 2 * LONGEST_LINE], encoding, counts_first)
