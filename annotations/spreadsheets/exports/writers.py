"""Write an export in each format, a piece at a time."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import orjson

from annotations.spreadsheets.exports.rows import Export, Row
from annotations.spreadsheets.layout import INTEGER_COLUMNS, formula_guarded
from bugstudy.database.batching import batches
from bugstudy.errors import Refusal

PIECE_ROWS = 200
PARQUET_GROUP_ROWS = 2000
EXCEL_CELL = 32_767
EXCEL_ROWS = 1_048_576
CUT_MARK = " […cut: a spreadsheet's cell holds no more]"
# The evidence may be cut to fit a spreadsheet. What people wrote may not.
EVIDENCE_COLUMNS = {"body", "files"}
# JSON allows these in a string, but some readers would split a line at them.
UNICODE_LINE_ENDS = {chr(point).encode(): b"\\u%04x" % point for point in (0x85, 0x2028, 0x2029)}


def _csv_cell(cell: str | int | None) -> bytes:
    if isinstance(cell, str):
        return b'"%b"' % formula_guarded(cell).encode().replace(b'"', b'""')
    return b"" if cell is None else b"%d" % cell


def csv_pieces(export: Export) -> Iterator[bytes]:
    """The csv module looks at each character in turn, which would be most of the time of an export with text."""
    yield (",".join(export.columns) + "\r\n").encode()
    for batch in batches(export.rows(), PIECE_ROWS):
        # Most cells repeat from row to row.
        cell_bytes = cache(_csv_cell)
        yield b"".join([b",".join(map(cell_bytes, row)) + b"\r\n" for row in batch])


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
    import pyarrow
    import pyarrow.parquet

    types = [pyarrow.int64() if name in INTEGER_COLUMNS else pyarrow.string() for name in export.columns]
    schema, pipe = pyarrow.schema(zip(export.columns, types, strict=True)), _Pipe()
    with pyarrow.parquet.ParquetWriter(pipe, schema) as writer:
        for batch in batches(export.rows(), PARQUET_GROUP_ROWS):
            writer.write_batch(pyarrow.record_batch(list(zip(*batch, strict=True)), schema=schema))
            yield pipe.take()
    yield pipe.take()


# openpyxl and XlsxWriter give nothing until the last row is written, and take several times as long.
_OFFICE = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_OFFICE}/spreadsheetml/2006/main"'
_RELATIONS = f"{_OFFICE}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_UNWRITABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}(?:_|[\0-\x1f\ufffe\uffff]))")
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_STYLES = (
    f"<styleSheet {_MAIN}><fonts><font/><font><b/></font></fonts>"
    '<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
    "<borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs>"
    '<cellXfs><xf/><xf fontId="1" applyFont="1"/></cellXfs>'
    '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)
_SHEET_START = (
    f'<worksheet {_MAIN}><sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" state="frozen"/>'
    '</sheetView></sheetViews><sheetFormatPr defaultRowHeight="15" defaultColWidth="18"/><sheetData>'
)


def _xml_text(text: str) -> str:
    if not (text.isascii() and "_x" not in text and len(text.encode().translate(None, _CONTROLS)) == len(text)):
        text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;")


def _fitted(text: str, column: str) -> str:
    units = text.encode("utf-16-le")
    if len(units) <= 2 * EXCEL_CELL:
        return text
    if column not in EVIDENCE_COLUMNS:
        raise Refusal(f"A {column} is longer than the {EXCEL_CELL:,} characters of an Excel cell. Use another format.")
    return units[: 2 * (EXCEL_CELL - len(CUT_MARK))].decode("utf-16-le", "ignore") + CUT_MARK


def _xml_cell(cell: str | int | None, column: str = "", style: bytes = b"") -> bytes:
    if isinstance(cell, str):
        text = _xml_text(_fitted(cell, column) if len(cell) > EXCEL_CELL // 2 else cell)
        return b'<c%b t="inlineStr"><is><t xml:space="preserve">%b</t></is></c>' % (style, text.encode())
    return b"<c/>" if cell is None else b"<c><v>%d</v></c>" % cell


def _xml_rows(rows: list[tuple[int, Row]], columns: list[str]) -> bytes:
    if rows[-1][0] > EXCEL_ROWS:
        raise Refusal(f"An Excel sheet holds {EXCEL_ROWS:,} rows. Use another format.")
    cell_bytes = cache(_xml_cell)
    return b"".join([b'<row r="%d">%b</row>' % (n, b"".join(map(cell_bytes, row, columns))) for n, row in rows])


def _relations(targets: Iterable[tuple[str, str]]) -> str:
    entries = (f'<Relationship Id="r{n}" Type="{kind}" Target="{to}"/>' for n, (kind, to) in enumerate(targets, 1))
    return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{"".join(entries)}</Relationships>'


def _workbook_parts(export: Export) -> dict[str, str]:
    numbers = range(1, len(export.sheets) + 1)
    types = {"/xl/workbook.xml": f"{_TYPE}.sheet.main+xml", "/xl/styles.xml": f"{_TYPE}.styles+xml"}
    types |= {f"/xl/worksheets/sheet{n}.xml": f"{_TYPE}.worksheet+xml" for n in numbers}
    types["/docProps/core.xml"] = "application/vnd.openxmlformats-package.core-properties+xml"
    sheets = (f'<sheet name="{_xml_text(name)}" sheetId="{n}" r:id="r{n}"/>' for n, name in enumerate(export.sheets, 1))
    return {
        "[Content_Types].xml": f'<Types xmlns="{_OFFICE}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        + "".join(f'<Override PartName="{part}" ContentType="{kind}"/>' for part, kind in types.items())
        + "</Types>",
        "_rels/.rels": _relations(
            [
                (f"{_RELATIONS}/officeDocument", "xl/workbook.xml"),
                (f"{_OFFICE}/package/2006/relationships/metadata/core-properties", "docProps/core.xml"),
            ]
        ),
        "docProps/core.xml": f'<coreProperties xmlns="{_OFFICE}/package/2006/metadata/core-properties" '
        f'xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:description>{_xml_text(export.credit)}</dc:description>'
        "</coreProperties>",
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATIONS}"><bookViews><workbookView/></bookViews>'
        f"<sheets>{''.join(sheets)}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _relations(
            [(f"{_RELATIONS}/worksheet", f"worksheets/sheet{n}.xml") for n in numbers]
            + [(f"{_RELATIONS}/styles", "styles.xml")]
        ),
        "xl/styles.xml": _STYLES,
    }


def xlsx_pieces(export: Export) -> Iterator[bytes]:
    """Every text is a string cell, which a spreadsheet never takes for a formula."""
    header = b"".join(_xml_cell(column, style=b' s="1"') for column in export.columns)
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in _workbook_parts(export).items():
            archive.writestr(name, content)
        for sheet_number, rows in enumerate(export.sheets.values(), 1):
            with archive.open(f"xl/worksheets/sheet{sheet_number}.xml", "w") as sheet:
                sheet.write(_SHEET_START.encode() + b'<row r="1">%b</row>' % header)
                for batch in batches(enumerate(rows(), 2), PIECE_ROWS):
                    sheet.write(_xml_rows(batch, export.columns))
                    yield pipe.take()
                sheet.write(b"</sheetData></worksheet>")
    yield pipe.take()


# Each format's media type and writer.
FORMATS: dict[str, tuple[str, Callable[[Export], Iterator[bytes]]]] = {
    "csv": ("text/csv; charset=utf-8", csv_pieces),
    "jsonl": ("application/x-ndjson", jsonl_pieces),
    "json": ("application/json", json_pieces),
    "xlsx": (f"{_TYPE}.sheet", xlsx_pieces),
    "parquet": ("application/vnd.apache.parquet", parquet_pieces),
}
