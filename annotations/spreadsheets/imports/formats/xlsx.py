"""Read XLSX.

openpyxl's streaming mode hides links, merged cells and formulas without a result, and its other mode holds every
cell in memory. So this drives its sheet parser directly. It is not given the styles, filters and validation:
it rejects many as WPS and other programs write them.
"""

import pickle
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.worksheet._reader import FORMULA_TAG, ROW_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.constants import ARC_STYLE, REL_NS, SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring, iterparse

from annotations.spreadsheets.imports.formats import sheets
from annotations.spreadsheets.imports.formats.layers import Layers, Look, refusing_damage
from annotations.spreadsheets.imports.formats.sheets import MEGABYTE, Linked, Row, Sheet, Uncomputed, cell_text
from bugstudy.database.batching import batches
from bugstudy.errors import Refusal

# Sheets are streamed. The table of texts and the other XML parts are held in memory.
LARGEST_TEXT_TABLE = 200 * MEGABYTE
LARGEST_OTHER_PART = 20 * MEGABYTE
MOST_TEXTS = 2_000_000
HYPERLINK = re.compile(r'=?\s*HYPERLINK\(\s*"([^"]+)"\s*(?:[,;]\s*"([^"]*)"\s*\)|[,;)])', re.I)
LINK_TAG, MERGE_TAG = f"{{{SHEET_MAIN_NS}}}hyperlink", f"{{{SHEET_MAIN_NS}}}mergeCell"
ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


def xlsx_sheets(path: Path, stack: ExitStack) -> list[Sheet]:
    """The sheets can be read until `stack` closes."""
    with refusing_damage("XLSX"):
        reader: Any = ExcelReader(stack.enter_context(path.open("rb")), read_only=True, keep_links=False)
        _archive_check(stack.enter_context(reader.archive))
        reader.read_manifest()
        reader.read_strings()
        reader.read_workbook()
        has_styles = ARC_STYLE in reader.archive.namelist()
        styles = fromstring(reader.archive.read(ARC_STYLE) if has_styles else b"<none/>")
        reader.wb._date_formats, looks = _date_styles(styles), _looks(styles)
        return [
            _Worksheet(reader, entry.name, relation.target, looks, stack).sheet
            for entry, relation in reader.parser.find_sheets()
            if relation.Type.endswith("/worksheet")
        ]


def _archive_check(archive: zipfile.ZipFile) -> None:
    """Hold the limits at the speed of unpacking, which is a hundred times that of parsing."""
    if "[Content_Types].xml" not in archive.namelist():
        raise Refusal("The file is a ZIP archive or a Numbers file. Save the labels as XLSX or CSV.")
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


def _date_styles(root: Any) -> set[int]:
    own = {int(entry.attrib["numFmtId"]): entry.get("formatCode") for entry in root.iterfind("{*}numFmts/{*}numFmt")}
    dates = {number for number, code in {**BUILTIN_FORMATS, **own}.items() if is_date_format(code)}
    styles = root.iterfind("{*}cellXfs/{*}xf")
    return {place for place, style in enumerate(styles) if int(style.get("numFmtId", 0)) in dates}


def _looks(root: Any) -> dict[int, Look]:
    """By style, for those that are struck through or coloured."""

    def colour(part: Any) -> str:
        return "" if part is None else part.get("rgb", "")[-6:] or part.get("theme") or part.get("indexed") or ""

    fonts, fills = (dict(enumerate(root.iterfind(f"{{*}}{part}s/{{*}}{part}"))) for part in ("font", "fill"))
    looks = {}
    for place, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
        font, fill = fonts.get(int(style.get("fontId", 0)), root), fills.get(int(style.get("fillId", 0)), root)
        strike = font.find("{*}strike")
        # Underlined text is a link, in a link's colour.
        ink = colour(font.find("{*}color")) if font.find("{*}u") is None else ""
        paper = colour(fill.find("{*}patternFill[@patternType='solid']/{*}fgColor"))
        colours = [f"text {ink}"] if ink not in ("", "000000", "1", "8", "64") else []
        colours += [f"fill {paper}"] if paper not in ("", "FFFFFF", "0", "9", "65") else []
        if any(look := Look(strike is not None and strike.get("val") not in ("0", "false"), tuple(colours))):
            looks[place] = look
    return looks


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
        return cell["column"] - 1, text, cell["style_id"]


class _Worksheet:
    """Links and merged cells are listed after the rows, so the rows wait in a temporary file until they are known."""

    def __init__(self, reader: Any, name: str, part: str, looks: dict[int, Look], stack: ExitStack) -> None:
        self.reader, self.part, self.looks, self.stack = reader, part, looks, stack
        self.sheet = Sheet(name, self.rows)
        self.layers = Layers(self.sheet)
        self.offsets: list[int] | None = None

    def rows(self) -> Iterator[Row]:
        if self.offsets is None:
            with refusing_damage("XLSX"):
                self.offsets = self._parse()
        return self.layers.laid_over(row for offset in self.offsets for row in self._batch(offset))

    def _batch(self, offset: int) -> list[Row]:
        self.spool.seek(offset)
        return pickle.load(self.spool)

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
                self.layers.link_add(*self._covered(link["ref"]), target + anchor)
        for merge in parser.listed[MERGE_TAG]:
            self.layers.merge_add(*self._covered(merge["ref"]))
        return offsets

    def _covered(self, reference: str) -> tuple[range, range]:
        cells: Any = CellRange(reference)
        rows = range(cells.min_row, min(cells.max_row, self.last_row) + 1)
        return rows, range(cells.min_col - 1, min(cells.max_col, self.width))

    def _filled_rows(self, parser: Any) -> Iterator[Row]:
        self.last_row = self.width = 0
        for number, parsed in parser.parse():
            is_hidden = parser.row_dimensions.pop(str(number), {}).get("hidden") in ("1", "true")
            filled = {column: text for column, text, _ in parsed if text}
            if any(map(str.strip, filled.values())):
                cells = [filled.get(column, "") for column in range(max(filled) + 1)]
                self.last_row, self.width = number, max(self.width, len(cells))
                if is_hidden:
                    self.sheet.hidden_rows.add(number)
                looks = {column: self.looks[style] for column, text, style in parsed if text and style in self.looks}
                self.layers.looks_add(number, looks)
                yield number, cells
