"""Fit a table to a paper's page: wrap it, span both columns, turn it, abbreviate it or split it, in that order.

Lengths are TeX's points. They are reckoned in Computer Modern, which is wider than the fonts of ACM and IEEE.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from bugstudy.analysis.line_breaks import broken, pieces
from bugstudy.analysis.table import TOTAL

# The standard article's column in a two-column layout, and its text in one column. Publishers' classes have more.
COLUMN_WIDTH, NARROW_PAGE_WIDTH, PAGE_HEIGHT = 227, 342, 530
# Both columns of acmart's sigconf. IEEEtran has 516.
PAGE_WIDTH = 506
# The type's size and the space on each side of a column.
ROOMY, TIGHT = (9, 5), (8, 2.5)
LEADING = 1.2
# The longest headings are abbreviated first.
SPARED_WIDTHS = (45, 38, 30, 0)
# Names may have less room than is usual, down to this, if each takes two lines at most.
NARROWEST_SHORT_NAMES = 70
NARROWEST_NAMES, WIDEST_CELL, MOST_HEADING_LINES, HANGING_INDENT = 100, 110, 3, 6
EMS = {
    "ijl.,:;!'|[]": 0.31,
    " \N{NO-BREAK SPACE}ftI()-r": 0.4,
    "cesz": 0.45,
    '0123456789ago/–$*{}\\~^"`?': 0.5,
    "bdhknpquvxyJS": 0.56,
}
EMS |= {"wEFLPZBCT": 0.73, "mM%#": 0.92, "W": 1.03}
EM_OF = {sign: em for signs, em in EMS.items() for sign in signs}


def _em(sign: str) -> float:
    return 1 if unicodedata.east_asian_width(sign) in "WF" or sign in "—…⇒⇐⇔→←↔∞" else EM_OF.get(sign, 0.79)


# Each layout that is tried measures the same names and cells again.
@lru_cache(maxsize=10_000)
def width_of(text: str, size: float) -> float:
    # A minus is longer than a hyphen, and Computer Modern's small sizes are drawn wider.
    return sum(map(_em, re.sub(r"^-(?=[0-9])", "−", text))) * size * (1.07 if size < 9 else 1.03)


def lines_of(text: str, width: float, size: float) -> list[str]:
    return broken(text, width, lambda line: width_of(line, size))


@dataclass(frozen=True)
class Grid:
    corner: str
    columns: list[str]
    names: list[str]
    cells: list[list[str]]
    # What each abbreviated heading stands for.
    key: dict[str, str]

    def turned(self) -> "Grid":
        return Grid("", self.names, self.columns, [list(row) for row in zip(*self.cells, strict=True)], {})

    def abbreviated(self, spared_width: float = 0) -> "Grid":
        """Headings up to `spared_width` stay as they are."""
        if self.columns == self.names:
            numbers = [f"({number})" for number in range(1, len(self.names) + 1)]
            return replace(
                self, columns=numbers, names=[" ".join(pair) for pair in zip(numbers, self.names, strict=True)]
            )
        key: dict[str, str] = {}
        columns = []
        for column, name in enumerate(self.columns):
            widths = (width_of(text, TIGHT[0]) for text in (TOTAL, *(row[column] for row in self.cells)))
            room = max(spared_width, *widths)
            short = name
            # A period such as 2020-Q1 is as short as it gets.
            if width_of(name, TIGHT[0]) > room and not re.fullmatch(r".{1,4}|[0-9]{4}-Q[1-4]", name):
                words = re.findall(r"[^\W_]+", name) or [name]
                short = stem = "".join(word[0] for word in words[:4]).upper() if len(words) > 1 else words[0][:3]
                number = 1
                while short in key or short in self.columns:
                    number += 1
                    short = f"{stem}{number}"
                key[short] = name
            columns.append(short)
        return replace(self, columns=columns, key=key)

    def of_columns(self, part: slice) -> "Grid":
        key = {short: name for short, name in self.key.items() if short in self.columns[part]}
        return replace(self, columns=self.columns[part], cells=[row[part] for row in self.cells], key=key)


@dataclass(frozen=True)
class Layout:
    """One float. Its headings and cells are lists of lines."""

    grid: Grid
    headings: list[list[str]]
    cells: list[list[list[str]]]
    # The room that it was laid out for.
    width: float
    size: float
    gap: float
    # None where no name needs a second line.
    names_width: float | None

    @property
    def is_wide(self) -> bool:
        return self.width > COLUMN_WIDTH

    def name_lines(self, name: str) -> list[str]:
        if self.names_width is None or width_of(name, self.size) <= self.names_width:
            return [name]
        return lines_of(name, self.names_width - HANGING_INDENT, self.size)

    def is_short(self, name: str) -> bool:
        """Tell whether a name takes two lines at most, with no word broken."""
        lines = self.name_lines(name)
        return len(lines) <= 2 and " ".join(lines) == name

    def of_rows(self, part: slice) -> "Layout":
        grid = replace(self.grid, names=self.grid.names[part], cells=self.grid.cells[part])
        return replace(self, grid=grid, cells=self.cells[part])


def _fitted(grid: Grid, whole_width: float, style: tuple[float, float], *, wraps: bool) -> Layout | None:
    size, gap = style
    cells = [[lines_of(text, WIDEST_CELL, size) if len(text) > 12 else [text] for text in row] for row in grid.cells]
    headings, room = [], whole_width
    for column, name in enumerate(grid.columns):
        width = max((width_of(line, size) for row in cells for line in row[column]), default=0)
        lines = [name]
        if wraps:
            narrowest = max(width, *(width_of(piece.strip(), size) for piece in pieces(name) or [""]))
            while len(lines := lines_of(name, narrowest, size)) > MOST_HEADING_LINES:
                narrowest *= 1.15
        headings.append(lines)
        room -= 2 * gap + max(width, *(width_of(line, size) for line in lines))
    if max(width_of(name, size) for name in (grid.corner, *grid.names)) <= room:
        return Layout(grid, headings, cells, whole_width, size, gap, None)
    if not wraps or room < NARROWEST_SHORT_NAMES:
        return None
    layout = Layout(grid, headings, cells, whole_width, size, gap, room)
    return layout if room >= NARROWEST_NAMES or all(map(layout.is_short, grid.names)) else None


def _whole(grid: Grid) -> Layout | None:
    ways = (ROOMY, False), (ROOMY, True), (TIGHT, True)
    tries = [(width, *way) for width in (COLUMN_WIDTH, NARROW_PAGE_WIDTH, PAGE_WIDTH) for way in ways]
    fitting = [each for width, style, wraps in tries if (each := _fitted(grid, width, style, wraps=wraps))]

    def name_lines(layout: Layout) -> int:
        return sum(len(layout.name_lines(name)) for name in grid.names)

    # Names on one line read better than larger type does.
    return min(fitting, key=lambda each: (each.is_wide, name_lines(each)), default=None)


def _by_columns(grid: Grid) -> list[Layout]:
    """As few floats as will do, with about as many columns in each. One abbreviated column always fits."""
    count, parts = len(grid.columns), 1
    while True:
        step = -(-count // parts)
        slices = (grid.of_columns(slice(start, start + step)) for start in range(0, count, step))
        layouts = []
        for part in slices:
            if not (layout := _fitted(part, PAGE_WIDTH, TIGHT, wraps=True)):
                break
            layouts.append(layout)
        else:
            return layouts
        parts = -(-count // (step - 1))


def _by_rows(layout: Layout, height: float) -> Iterator[Layout]:
    line = layout.size * LEADING
    height -= line * max(map(len, [layout.name_lines(layout.grid.corner), *layout.headings]))
    start, used = 0, 0.0
    for row, (name, cells) in enumerate(zip(layout.grid.names, layout.cells, strict=True)):
        needed = line * max(map(len, [layout.name_lines(name), *cells]))
        if used and used + needed > height:
            yield layout.of_rows(slice(start, row))
            start, used = row, 0
        used += needed
    yield layout.of_rows(slice(start, None))


def key_text(grid: Grid) -> str:
    return "; ".join(f"{short}: {name}" for short, name in grid.key.items()) + "." if grid.key else ""


def text_height(text: str, width: float, size: float) -> float:
    return size * LEADING * len(lines_of(text, width, size))


def laid_out(grid: Grid, title: str, notes: str) -> list[Layout]:
    """The floats of one table, in order."""
    may_turn = len(grid.columns) > len(grid.names) > 0
    ways = list(filter(None, [_whole(grid), _whole(grid.turned()) if may_turn else None]))
    # A table stays as it is, unless turning it saves the need for a publisher's whole width.
    if whole := min(ways, key=lambda each: each.width > NARROW_PAGE_WIDTH, default=None):
        layouts = [whole]
    else:
        upright = grid.turned() if may_turn else grid
        fitting = filter(None, (_whole(upright.abbreviated(width)) for width in SPARED_WIDTHS))
        layouts = [whole] if (whole := next(fitting, None)) else _by_columns(upright.abbreviated())
    floats: list[Layout] = []
    for layout in layouts:
        prose_width = min(layout.width, NARROW_PAGE_WIDTH)
        # The caption is in the paper's own type, of up to 12 points. The rest is rules and the space around them.
        around = text_height(f"Table 00: {title} (continued)", prose_width, 12) + 45
        around += text_height(f"{key_text(layout.grid)} {notes}", prose_width, TIGHT[0])
        floats += _by_rows(layout, PAGE_HEIGHT - around)
    return floats
