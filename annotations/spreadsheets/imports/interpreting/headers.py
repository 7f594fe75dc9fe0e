"""Find a sheet's header under any title rows, and its columns by name."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from annotations.spreadsheets.imports.formats.sheets import Row, Sheet
from annotations.spreadsheets.imports.names import listed, loose_key, nearest, tidy
from bugstudy.errors import Refusal
from scrapers.items.references import reference_find

DEEPEST_HEADER = 30
SAMPLE_ROWS = 300


def column_letters(index: int) -> str:
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


@dataclass(frozen=True)
class Column:
    index: int
    heading: str
    # What stands over the heading, such as a rater's name.
    group: str
    # Unique in its sheet.
    name: str

    @property
    def full_name(self) -> str:
        return f"{self.group} {self.heading}".strip()


@dataclass
class Table:
    """A sheet from its header on."""

    sheet: Sheet
    header_row: int
    header_width: int
    columns: list[Column]
    rows_above: list[int]
    sample: list[Row]

    def rows(self) -> Iterator[Row]:
        return (row for row in self.sheet.rows() if row[0] > self.header_row)

    def values(self, column: Column) -> list[str]:
        """The column's filled cells in the first rows."""
        cells = (cells[column.index] for _, cells in self.sample if column.index < len(cells))
        return [cell for cell in cells if cell.strip()]

    @cached_property
    def _by_key(self) -> list[dict[str, list[Column]]]:
        indexes: list[dict[str, list[Column]]] = [{}, {}, {}, {}]
        for column in self.columns:
            keys = column.name, loose_key(column.name), _words(column.full_name), _words(column.heading)
            for index, key in zip(indexes, keys, strict=True):
                index.setdefault(key, []).append(column)
        return indexes

    def matches(self, name: str) -> list[Column]:
        keys = name, loose_key(name), _words(name), _words(name)
        return next((index[key] for index, key in zip(self._by_key, keys, strict=True) if key and key in index), [])

    def column(self, name: str) -> Column:
        found = self.matches(name)
        if len(found) == 1:
            return found[0]
        place = f"Sheet {self.sheet.name!r}" if self.sheet.name else "The file"
        if found:
            raise Refusal(f"{place} has several columns {name!r}. Name one of: {listed(c.name for c in found)}.")
        names = [column.name for column in self.columns]
        hint = f" Did you mean {match!r}?" if (match := nearest(name, names, 0.7)) else ""
        header = f"Its header, row {self.header_row}, has" if self.header_row else "Its columns are"
        raise Refusal(f"{place} has no column {name[:80]!r}.{hint} {header}: {listed(names)}.")


def _words(name: str) -> str:
    return " ".join(loose_key(name).replace("_", " ").split())


def table_find(sheet: Sheet, wanted: Collection[str] = ()) -> Table:
    """The header is the likeliest row, unless only another has all the `wanted` columns."""
    head = list(islice(sheet.rows(), DEEPEST_HEADER + SAMPLE_ROWS))
    if sheet.columns is not None:
        return Table(sheet, 0, len(sheet.columns), _columns(sheet.columns, [], head), [], head)
    if not head:
        return Table(sheet, 0, 0, [], [], [])
    likeliest = _table_at(sheet, head, _likeliest_header(head))
    if all(map(likeliest.matches, wanted)):
        return likeliest
    others = (_table_at(sheet, head, place) for place in range(min(len(head), DEEPEST_HEADER)))
    return next((table for table in others if all(map(table.matches, wanted))), likeliest)


def _likeliest_header(head: list[Row]) -> int:
    """The fullest row above the first that names an item."""
    filled = [[cell for cell in cells if cell.strip()] for _, cells in head[:DEEPEST_HEADER]]
    references = [[reference_find(getattr(cell, "link", cell)) for cell in cells] for cells in filled]
    starts = [place for place in range(1, len(filled)) if len(filled[place]) > 1 and max(map(len, filled[:place])) > 1]
    named = (place for place in starts if any(r and (r.repository or not r.number) for r in references[place]))
    numbered = (place for place in starts if any(references[place]))
    end = next(named, None) or next(numbered, len(filled))
    words = [
        [cell for cell, reference in zip(cells, found, strict=True) if not reference]
        for cells, found in zip(filled[:end], references, strict=False)
    ]
    return max(range(end), key=lambda place: (len(words[place]), len(set(words[place])), -place))


def _table_at(sheet: Sheet, head: list[Row], place: int) -> Table:
    number, headings = head[place]
    sample = head[place + 1 :]
    width = max(len(cells) for _, cells in head[place:])
    above: list[list[str]] = []
    for row in reversed(head[max(place - 2, 0) : place]):
        if row[0] != number - len(above) - 1:
            break
        above.append(_spread(sheet, row, width))
    if above:
        # A heading over an empty cell was merged down over it, before the sheet was saved as text.
        over = head[place - 1][1] + [""] * width
        if sum(bool(cell.strip()) for cell in over) > 1:
            headings = [cell if cell.strip() else over[index] for index, cell in enumerate(headings)]
    columns = _columns(headings, above, sample)
    return Table(sheet, number, len(headings), columns, [row[0] for row in head[:place]], sample)


def _spread(sheet: Sheet, row: Row, width: int) -> list[str]:
    """Each cell over the columns that it is merged across. Text files have lost that, so there: up to the next one."""
    number, cells = row
    has_merges = any(top == number for top, _ in sheet.spans)
    spread, text, last = [], "", -1
    for index in range(width):
        if index < len(cells) and cells[index].strip():
            text, last = tidy(cells[index]), sheet.spans.get((number, index), index if has_merges else width)
        spread.append(text if index <= last else "")
    return spread


def _columns(cells: list[str], above: list[list[str]], sample: list[Row]) -> list[Column]:
    """Columns of one heading are told apart by their group, or else by their letter."""
    used = {index for _, row in sample for index, cell in enumerate(row) if cell.strip()}
    headings = {index: tidy(cell) for index, cell in enumerate(cells) if tidy(cell)}
    headings = {index: headings.get(index, "") for index in sorted(used | headings.keys())}
    names, groups = dict(headings), dict.fromkeys(headings, "")
    for level, row in enumerate(above):
        counts = Counter(names.values())
        for index, heading in headings.items():
            is_repeated = counts[names[index]] > 1
            if heading and row[index] not in ("", heading) and (is_repeated or not level):
                groups[index] = f"{row[index]} {groups[index]}".strip()
                names[index] = f"{groups[index]} {heading}" if is_repeated else heading
    for index in _side_columns(names, sample):
        names[index] = f"{names[index]} ({column_letters(index)})"
    counts = Counter(names.values())
    return [
        Column(index, headings[index], groups[index], name)
        if name and counts[name] == 1
        else Column(index, headings[index], groups[index], f"{name} ({column_letters(index)})".strip())
        for index, name in names.items()
    ]


def _side_columns(names: dict[int, str], sample: list[Row]) -> list[int]:
    """Those that repeat a heading in a table of counts: past an empty column, shorter, and with each value once."""

    def values(index: int) -> list[str]:
        return [key for _, cells in sample if index < len(cells) and (key := loose_key(cells[index]))]

    first: dict[str, int] = {}
    side = []
    for index, name in names.items():
        main = first.setdefault(name, index)
        if name and any(between not in names for between in range(main, index)):
            own = values(index)
            if len(set(own)) == len(own) < len(values(main)):
                side.append(index)
    return side
