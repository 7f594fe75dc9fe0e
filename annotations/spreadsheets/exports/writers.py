"""Write an export in each format, a piece at a time."""

import csv
import io
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import orjson

from annotations.spreadsheets.exports.rows import Export
from annotations.spreadsheets.layout import INTEGER_COLUMNS
from annotations.spreadsheets.parquet import parquet_check
from bugstudy.analysis.line_breaks import printable
from bugstudy.analysis.renderers import CONTENT_TYPES, csv_text, xlsx_text_write
from bugstudy.database.batching import batches
from bugstudy.errors import Refusal

PIECE_ROWS = 200
PARQUET_GROUP_ROWS = 2000
EXCEL_CELL = 32_767
EXCEL_ROWS = 1_048_576
CUT_MARK = " […cut: a spreadsheet's cell holds no more]"
# The evidence may be cut to fit a spreadsheet. What people wrote may not.
EVIDENCE_COLUMNS = {"body", "scraped:body", "files"}
# JSON allows these in a string, but some readers would split a line at them.
UNICODE_LINE_ENDS = {chr(point).encode(): b"\\u%04x" % point for point in (0x85, 0x2028, 0x2029)}


def csv_pieces(export: Export) -> Iterator[bytes]:
    yield csv_text([export.columns], "\r\n").encode()
    for batch in batches(export.rows(), PIECE_ROWS):
        # Some readers trim the spaces of a text that is not quoted.
        yield csv_text(batch, "\r\n", quoting=csv.QUOTE_NONNUMERIC).encode()


def _json_batches(export: Export, separator: bytes) -> Iterator[bytes]:
    for batch in batches(export.rows(), PIECE_ROWS):
        piece = separator.join([orjson.dumps(dict(zip(export.columns, row, strict=True))) for row in batch])
        if not piece.isascii():
            for line_end, escape in UNICODE_LINE_ENDS.items():
                piece = piece.replace(line_end, escape)
        yield piece


def jsonl_pieces(export: Export) -> Iterator[bytes]:
    return (piece + b"\n" for piece in _json_batches(export, b"\n"))


def json_pieces(export: Export) -> Iterator[bytes]:
    yield b"["
    for place, piece in enumerate(_json_batches(export, b",\n")):
        yield (b",\n" if place else b"\n") + piece
    yield b"\n]\n"


class _Pipe(io.RawIOBase):
    """Collects what a library writes, until it is taken."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        taken, self.pieces = b"".join(self.pieces), []
        return taken


def parquet_pieces(export: Export) -> Iterator[bytes]:
    """Refuses at once: a download that has begun cannot say why it ends."""
    parquet_check()
    return _parquet_pieces(export)


def _parquet_pieces(export: Export) -> Iterator[bytes]:
    import pyarrow
    import pyarrow.parquet

    types = [pyarrow.int64() if name in INTEGER_COLUMNS else pyarrow.string() for name in export.columns]
    fields = dict(zip(export.columns, types, strict=True)) | dict.fromkeys(export.number_columns, pyarrow.float64())
    schema, pipe = pyarrow.schema(fields), _Pipe()
    with pyarrow.parquet.ParquetWriter(pipe, schema) as writer:
        for batch in batches(export.rows(), PARQUET_GROUP_ROWS):
            writer.write_batch(pyarrow.record_batch(list(zip(*batch, strict=True)), schema=schema))
            yield pipe.take()
    yield pipe.take()


def _fitted(text: str, column: str) -> str:
    units = text.encode("utf-16-le")
    if len(units) <= 2 * EXCEL_CELL:
        return text
    if column not in EVIDENCE_COLUMNS:
        raise Refusal(f"A {column} is longer than the {EXCEL_CELL:,} characters of an Excel cell. Use another format.")
    return units[: 2 * (EXCEL_CELL - len(CUT_MARK))].decode("utf-16-le", "ignore") + CUT_MARK


def xlsx_pieces(export: Export) -> Iterator[bytes]:
    """Rows wait on disk, so memory stays flat. The first piece comes only once the workbook is whole."""
    from xlsxwriter import Workbook

    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file:
        with Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as workbook:
            workbook.set_properties({"comments": printable(export.credit)})
            bold = workbook.add_format({"bold": True})
            for name, rows in export.sheets.items():
                sheet = workbook.add_worksheet(name)
                sheet.freeze_panes(1, 0)
                sheet.set_column(0, len(export.columns) - 1, 18)
                for row, cells in enumerate(chain[Sequence[Any]]([export.columns], rows())):
                    if row == EXCEL_ROWS:
                        raise Refusal(f"An Excel sheet holds {EXCEL_ROWS:,} rows. Use another format.")
                    for column, cell in enumerate(cells):
                        if isinstance(cell, str):
                            text = _fitted(cell, export.columns[column])
                            xlsx_text_write(sheet, row, column, text, None if row else bold)
                        elif cell is not None:
                            sheet.write_number(row, column, cell)
        file.seek(0)
        yield from iter(lambda: file.read(2**20), b"")


# Each format's media type and writer.
FORMATS: dict[str, tuple[str, Callable[[Export], Iterator[bytes]]]] = {
    "csv": ("text/csv; charset=utf-8", csv_pieces),
    "jsonl": ("application/x-ndjson", jsonl_pieces),
    "json": ("application/json", json_pieces),
    "xlsx": (CONTENT_TYPES["xlsx"], xlsx_pieces),
    "parquet": ("application/vnd.apache.parquet", parquet_pieces),
}
