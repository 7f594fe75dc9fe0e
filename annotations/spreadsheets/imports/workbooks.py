"""Read XLSX.

openpyxl's streaming mode hides links, merged cells and formulas without a result, and its other mode holds every
cell in memory. So this drives its sheet parser directly. Fonts, fills, filters and validation are not read: openpyxl
rejects many as WPS and other programs write them.
"""

import pickle
import re
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.worksheet._reader import FORMULA_TAG, ROW_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.constants import ARC_STYLE, REL_NS, SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring, iterparse

from annotations.spreadsheets.imports import sheets
from annotations.spreadsheets.imports.sheets import MEGABYTE, Linked, Row, Sheet, Uncomputed, cell_text
from bugstudy.database.batching import batches
from bugstudy.errors import Refusal

# Sheets are streamed. The table of texts and the other XML parts are held in memory.
LARGEST_TEXT_TABLE = 200 * MEGABYTE
LARGEST_OTHER_PART = 20 * MEGABYTE
MOST_TEXTS = 2_000_000
MOST_COVERED_CELLS = 2_000_000
HYPERLINK = re.compile(r'=?\s*HYPERLINK\(\s*"([^"]+)"\s*(?:[,;]\s*"([^"]*)"\s*\)|[,;)])', re.I)
LINK_TAG, MERGE_TAG = f"{{{SHEET_MAIN_NS}}}hyperlink", f"{{{SHEET_MAIN_NS}}}mergeCell"
ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Refusal:
        raise
    except MemoryError as error:
        raise Refusal("The workbook does not fit in memory. Save its sheet of labels as CSV.") from error
    except Exception as error:  # openpyxl passes on whatever its parsers happen to raise.
        raise Refusal(
            f"The file is not a whole XLSX workbook ({str(error)[:120]}). Open it in a spreadsheet program, and save "
            "it as XLSX or CSV."
        ) from error


def workbook_sheets(path: Path, stack: ExitStack) -> list[Sheet]:
    """The sheets can be read until `stack` closes."""
    with _refusing_damage():
        reader: Any = ExcelReader(stack.enter_context(path.open("rb")), read_only=True, keep_links=False)
        _archive_check(stack.enter_context(reader.archive))
        reader.read_manifest()
        reader.read_strings()
        reader.read_workbook()
        reader.wb._date_formats = _date_styles(reader.archive)
        return [
            _Worksheet(reader, entry.name, relation.target, stack).sheet
            for entry, relation in reader.parser.find_sheets()
            if relation.Type.endswith("/worksheet")
        ]


def _archive_check(archive: zipfile.ZipFile) -> None:
    """Hold the limits at the speed of unpacking, which is a hundred times that of parsing."""
    if "[Content_Types].xml" not in archive.namelist():
        raise Refusal("The file is a ZIP archive, or an OpenDocument or Numbers file. Save the labels as XLSX or CSV.")
    if sum(part.file_size for part in archive.infolist()) > sheets.LARGEST_UNPACKED:
        raise Refusal(
            f"Unpacked, the workbook is larger than the limit of {sheets.LARGEST_UNPACKED // MEGABYTE} MB. "
            "Save its sheet of labels as CSV."
        )
    for part in archive.infolist():
        name = part.filename.lower()
        is_texts = "sharedstrings" in name
        is_held = is_texts or name.endswith((".rels", "styles.xml", "workbook.xml", "].xml"))
        if not is_held and "sheet" not in name:
            continue
        rows = texts = 0
        with archive.open(part) as source:
            while chunk := source.read(8 * sheets.LONGEST_CELL):
                rows, texts = rows + chunk.count(b"</c></row>"), texts + chunk.count(b"<si>")
                sheets.row_count_check(rows)
                if len(chunk) == 8 * sheets.LONGEST_CELL and b"<" not in chunk:
                    raise sheets.long_cell_refusal("The workbook")
                if b"<!ENTITY" in chunk:
                    raise ValueError("it defines XML entities")
        limit = LARGEST_TEXT_TABLE if is_texts or "worksheets/" in name else LARGEST_OTHER_PART
        if is_held and (part.file_size > limit or texts > MOST_TEXTS):
            raise Refusal(
                f"Unpacked, the workbook's {part.filename} is past the limit of {limit // MEGABYTE} MB or "
                f"{MOST_TEXTS:,} texts. Save its sheet of labels as CSV."
            )


def _date_styles(archive: zipfile.ZipFile) -> set[int]:
    if ARC_STYLE not in archive.namelist():
        return set()
    root = fromstring(archive.read(ARC_STYLE))
    own = {int(entry.attrib["numFmtId"]): entry.get("formatCode") for entry in root.iterfind("{*}numFmts/{*}numFmt")}
    dates = {number for number, code in {**BUILTIN_FORMATS, **own}.items() if is_date_format(code)}
    styles = root.iterfind("{*}cellXfs/{*}xf")
    return {place for place, style in enumerate(styles) if int(style.get("numFmtId", 0)) in dates}


class _CellParser(WorkSheetParser):
    listed: dict[str, list[dict[str, str]]]

    def parse(self: Any) -> Any:
        """The rows. After the last, `listed` has the attributes of the links and of the merged cells."""
        self.listed = {LINK_TAG: [], MERGE_TAG: []}
        for _, element in iterparse(self.source):
            if element.tag == ROW_TAG:
                yield self.parse_row(element)
                element.clear()
            elif element.tag in self.listed:
                self.listed[element.tag].append(dict(element.attrib))
                element.clear()

    def parse_cell(self, element: Any) -> Any:
        cell: Any = super().parse_cell(element)
        text = cell_text(cell["value"])
        if "_x" in text:
            text = ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
        if (formula := element.findtext(FORMULA_TAG)) is not None:
            if link := HYPERLINK.match(formula):
                text = Linked.to(link[1], text or link[2])
            elif not element.findtext(VALUE_TAG) and element.get("t") not in ("str", "inlineStr"):
                text = Uncomputed(f"={formula}")
        return cell["column"] - 1, text


class _Worksheet:
    """Links and merged cells are listed after the rows, so the rows wait in a temporary file until they are known."""

    def __init__(self, reader: Any, name: str, part: str, stack: ExitStack) -> None:
        self.reader, self.part, self.stack = reader, part, stack
        self.sheet = Sheet(name, self.rows)
        self.offsets: list[int] | None = None
        self.links: dict[int, dict[int, str]] = {}
        # By row and column, the row whose cell is merged down over it.
        self.merged_from: dict[int, dict[int, int]] = {}
        self.covered_cells = 0

    def rows(self) -> Iterator[Row]:
        if self.offsets is None:
            with _refusing_damage():
                self.offsets = self._parse()
        tops = {(top, column): "" for columns in self.merged_from.values() for column, top in columns.items()}
        top_columns = {column for _, column in tops}
        for offset in self.offsets:
            self.spool.seek(offset)
            for number, cells in pickle.load(self.spool):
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

    def _parse(self) -> list[int]:
        book, archive = self.reader.wb, self.reader.archive
        self.spool = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        offsets = []
        with archive.open(self.part) as source:
            parser: Any = _CellParser(source, self.reader.shared_strings, True, book.epoch, book._date_formats)
            for batch in batches(sheets.rows_checked(self._filled_rows(parser)), 100):
                offsets.append(self.spool.tell())
                pickle.dump(batch, self.spool)
        relations = get_rels_path(self.part)
        targets = {}
        if relations in archive.namelist():
            targets = {relation.Id: relation.Target for relation in get_dependents(archive, relations)}
        for link in parser.listed[LINK_TAG]:
            if target := targets.get(link.get(f"{{{REL_NS}}}id")):
                anchor = f"#{link['location']}" if link.get("location") else ""
                for row, column in self._covered(CellRange(link["ref"])):
                    self.links.setdefault(row, {})[column] = target + anchor
        ranges: list[Any] = [CellRange(merge["ref"]) for merge in parser.listed[MERGE_TAG]]
        for merged in ranges:
            self.sheet.spans[merged.min_row, merged.min_col - 1] = merged.max_col - 1
            for row, column in self._covered(merged):
                if row > merged.min_row and column == merged.min_col - 1:
                    self.merged_from.setdefault(row, {})[column] = merged.min_row
        return offsets

    def _covered(self, cells: Any) -> Iterator[tuple[int, int]]:
        rows = range(cells.min_row, min(cells.max_row, self.last_row) + 1)
        columns = range(cells.min_col - 1, min(cells.max_col, self.width))
        self.covered_cells += len(rows) * len(columns)
        if self.covered_cells > MOST_COVERED_CELLS:
            raise Refusal(
                f"Links and merges cover more than the limit of {MOST_COVERED_CELLS:,} cells. Split the file."
            )
        return ((row, column) for row in rows for column in columns)

    def _filled_rows(self, parser: Any) -> Iterator[Row]:
        self.last_row = self.width = 0
        for number, parsed in parser.parse():
            is_hidden = parser.row_dimensions.pop(str(number), {}).get("hidden") in ("1", "true")
            filled = {column: text for column, text in parsed if text}
            if any(map(str.strip, filled.values())):
                cells = [filled.get(column, "") for column in range(max(filled) + 1)]
                self.last_row, self.width = number, max(self.width, len(cells))
                if is_hidden:
                    self.sheet.hidden_rows.add(number)
                yield number, cells
