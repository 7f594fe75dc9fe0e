"""Read the workbooks of Excel 97 to 2003, which are small enough to hold in memory."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xlrd

from annotations.spreadsheets.imports.formats.layers import Layers, Look, refusing_damage
from annotations.spreadsheets.imports.formats.sheets import MEGABYTE, Row, Sheet, cell_text, rows_checked
from bugstudy.errors import Refusal

LARGEST_XLS = 50 * MEGABYTE


def xls_sheets(path: Path) -> list[Sheet]:
    if path.stat().st_size > LARGEST_XLS:
        raise Refusal(f"An .xls workbook may have {LARGEST_XLS // MEGABYTE} MB. Save a larger one as XLSX or CSV.")
    content = path.read_bytes()
    if "EncryptedPackage".encode("utf-16-le") in content:
        raise Refusal("The workbook has a password. Save a copy without one.")
    with refusing_damage("XLS"):
        book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
        return [_sheet(book, source) for source in book.sheets()]


def _sheet(book: Any, source: Any) -> Sheet:
    def filled_rows() -> Iterator[Row]:
        for number, row in enumerate(source.get_rows(), 1):
            cells = [_text(book, cell) for cell in row]
            if any(map(str.strip, cells)):
                layers.looks_add(number, {at: _look(book, cell) for at, cell in enumerate(row) if cells[at]})
                yield number, cells

    sheet = Sheet(source.name, lambda: layers.laid_over((number, list(cells)) for number, cells in rows))
    layers = Layers(sheet)
    rows = list(rows_checked(filled_rows()))
    sheet.hidden_rows = {row + 1 for row, look in source.rowinfo_map.items() if look.hidden}
    for link in source.hyperlink_list:
        if link.type == "url":
            target = link.url_or_path + (f"#{link.textmark}" if link.textmark else "")
            layers.link_add(range(link.frowx + 1, link.lrowx + 2), range(link.fcolx, link.lcolx + 1), target)
    for top, bottom, left, right in source.merged_cells:
        layers.merge_add(range(top + 1, bottom + 1), range(left, right))
    return sheet


def _text(book: Any, cell: Any) -> str:
    match cell.ctype:
        case xlrd.XL_CELL_DATE:
            return cell_text(xlrd.xldate_as_datetime(cell.value, book.datemode))
        case xlrd.XL_CELL_BOOLEAN:
            return str(bool(cell.value))
        case xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[cell.value])
    return cell_text(cell.value)


def _look(book: Any, cell: Any) -> Look:
    style = book.xf_list[cell.xf_index]
    font, fill = book.font_list[style.font_index], style.background
    ink = None if font.underlined else book.colour_map.get(font.colour_index)
    paper = book.colour_map.get(fill.pattern_colour_index) if fill.fill_pattern else None
    colours = [f"text {ink}"] if ink not in (None, (0, 0, 0)) else []
    colours += [f"fill {paper}"] if paper not in (None, (255, 255, 255)) else []
    return Look(bool(font.struck_out), tuple(colours))
