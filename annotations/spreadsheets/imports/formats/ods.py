"""Read OpenDocument spreadsheets. calamine gives the values, but not their links, merges or looks."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

from python_calamine import CalamineWorkbook

from annotations.spreadsheets.imports.formats import sheets
from annotations.spreadsheets.imports.formats.layers import Layers, Look, refusing_damage
from annotations.spreadsheets.imports.formats.sheets import MEGABYTE, Row, Sheet, cell_text
from bugstudy.errors import Refusal

# All of it is held in memory, with the empty cells between the filled ones.
LARGEST_UNPACKED = 100 * MEGABYTE
MOST_CELLS = 5_000_000


def ods_sheets(path: Path) -> list[Sheet]:
    with refusing_damage("OpenDocument"), zipfile.ZipFile(path) as archive, path.open("rb") as file:
        parts = [part for part in archive.infolist() if part.filename in ("styles.xml", "content.xml")]
        if sum(part.file_size for part in parts) > LARGEST_UNPACKED:
            raise Refusal(f"Unpacked, an .ods file may have {LARGEST_UNPACKED // MEGABYTE} MB. Save it as XLSX or CSV.")
        roots = [fromstring(archive.read(part)) for part in parts]
        looks = {_attribute(s, "name"): _look(s) for root in roots for s in root.iterfind(".//{*}style")}
        tables = [table for root in roots for table in root.iterfind(".//{*}spreadsheet/{*}table")]
        # This holds the limits, so it comes before the values are read.
        layered = [_layers(table, looks) for table in tables]
        book = CalamineWorkbook.from_filelike(file)
        return [_filled(layers, book) for layers in layered]


def _filled(layers: Layers, book: CalamineWorkbook) -> Sheet:
    values = book.get_sheet_by_name(layers.sheet.name).to_python(skip_empty_area=False)
    texts = enumerate((list(map(cell_text, row)) for row in values), 1)
    rows: list[Row] = list(sheets.rows_checked(row for row in texts if any(map(str.strip, row[1]))))
    layers.sheet.rows = lambda: layers.laid_over((number, list(cells)) for number, cells in rows)
    return layers.sheet


def _attribute(element: Element, name: str, default: str = "") -> str:
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), default)


def _look(style: Element) -> Look:
    given = {key.partition("}")[2]: value.lower() for part in style for key, value in part.items()}
    colours = [f"text {given['color']}"] if given.get("color", "#000000") != "#000000" else []
    if (paper := given.get("background-color", "#ffffff")) not in ("#ffffff", "transparent"):
        colours.append(f"fill {paper}")
    return Look(given.get("text-line-through-style", "none") != "none", tuple(colours))


def _placed(elements: list[Element], repeats: str, start: int) -> Iterator[tuple[range, Element]]:
    """Each with the rows or columns that it stands for."""
    for element in elements:
        places = range(start, start + int(_attribute(element, repeats, "1")))
        start = places.stop
        yield places, element


def _layers(table: Element, looks: dict[str, Look]) -> Layers:
    layers, width = Layers(Sheet(_attribute(table, "name"), lambda: iter(()))), 0
    for numbers, row in _placed(table.findall(".//{*}table-row"), "number-rows-repeated", 1):
        cells = _placed(list(row), "number-columns-repeated", 0)
        if not (filled := [(at, cell) for at, cell in cells if len(cell) or _attribute(cell, "value-type")]):
            continue
        if (width := max(width, filled[-1][0].stop)) * numbers.stop > MOST_CELLS:
            raise Refusal(f"A sheet of an .ods file may span {MOST_CELLS:,} cells. Save it as XLSX or CSV.")
        row_looks: dict[int, Look] = {}
        for columns, cell in filled:
            # Text that was struck through by itself has a style of its own, inside the cell's.
            styles = [cell, *(span for span in cell.iterfind("{*}p/{*}span") if span.text == "".join(cell.itertext()))]
            own = [looks.get(_attribute(each, "style-name"), Look()) for each in styles]
            row_looks |= dict.fromkeys(columns, max(own))
            if (link := cell.find(".//{*}a")) is not None:
                layers.link_add(numbers, columns, _attribute(link, "href"))
            down, across = (int(_attribute(cell, f"number-{way}-spanned", "1")) for way in ("rows", "columns"))
            if down * across > 1:
                layers.merge_add(range(numbers[0], numbers[0] + down), range(columns[0], columns[0] + across))
        for number in numbers:
            layers.looks_add(number, row_looks)
        if _attribute(row, "visibility", "visible") != "visible":
            layers.sheet.hidden_rows.update(numbers)
    return layers
