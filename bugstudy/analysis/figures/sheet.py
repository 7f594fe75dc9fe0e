"""The sheet that a figure is drawn on. Lengths are in points.

Plots get the size that their rows need, and the sheet then grows around them, their labels, the legend and the footer.
So nothing is cut or squeezed, whatever the names are. A drawing has only to keep its own texts apart.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from bugstudy.analysis.figures.fonts import fallback_fonts
from bugstudy.analysis.figures.style import MUTED, styled
from bugstudy.analysis.figures.text import height_of, width_of, wrapped
from bugstudy.analysis.line_breaks import pieces

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INCH = 72
# 6.4 inches, the text of a two-column paper, less the margins.
WIDTH, MARGIN = 450, 5
# Rows close up past this, so that the figure fits a page.
TALLEST_PLOT = 600
NAME_WIDTH, NAME_SIZE, LEGEND_SIZE, FOOTER_SIZE = 170, 9, 8, 6.5
# A legend's sample with the gaps on both sides of it.
HANDLE_WIDTH = 3.4 * LEGEND_SIZE


class Sheet:
    def __init__(self) -> None:
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        from bugstudy.analysis.figures.print_figure import PrintFigure

        # While it is one inch square, a place in the figure is a place in inches.
        self.figure = PrintFigure(figsize=(1, 1))
        FigureCanvasAgg(self.figure)
        self._legend: tuple[Sequence[Any], Sequence[str]] = ((), ())

    def plot(self, width: float, height: float, left: float = 0, top: float = 0) -> "Axes":
        """`left` and `top` place it against the other plots. Its labels lie outside this size."""
        return self.figure.add_axes((left / INCH, -(top + height) / INCH, width / INCH, height / INCH))

    def rows(self, names: Sequence[str], row_height: float, label: str, beside: float = 0) -> "Axes":
        """A plot with a row for each name, from 0 at the top. `beside` is room on its right for the rows' figures."""
        labels = [wrapped(name, NAME_WIDTH, NAME_SIZE) for name in names]
        row_height = max(min(row_height, TALLEST_PLOT / len(names)), height_of(labels, NAME_SIZE) + 3)
        width = WIDTH - width_of(labels, NAME_SIZE) - beside - 4
        axes = self.plot(width, row_height * (len(names) + 0.2))
        axes.set_yticks(range(len(names)), labels, size=NAME_SIZE)
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
        axes.set_xlabel(wrapped(label, width, NAME_SIZE))
        axes.grid(axis="x")
        return axes

    def panels(self, titles: Sequence[str], columns: Sequence[str], label: str, *, may_skip: bool) -> list["Axes"]:
        """A small plot for each title, with `columns` along it from 0 (see `name_ticks`) and `label` up the side."""
        across, gap, height = min(len(titles), 3), 28, 56
        width = (WIDTH - gap * across - 10) / across
        headings = [wrapped(title, width, 8) for title in titles]
        panels, top = [], 0.0
        for first in range(0, len(titles), across):
            top += height_of(row := headings[first : first + across], 8) + 8
            for place, heading in enumerate(row):
                panels.append(axes := self.plot(width, height, place * (width + gap), top))
                axes.set_title(heading, size=8, loc="left", pad=4, y=1)
                axes.tick_params(labelsize=7)
                axes.locator_params(axis="y", nbins=3)
                axes.grid(axis="y")
                below = name_ticks(axes, columns, width, 7, may_skip=may_skip)
            top += height + below + 10
        side = wrapped(label, max(top, 90), NAME_SIZE)
        self.figure.text(-gap / INCH, -top / 2 / INCH, side, rotation=90, ha="right", va="center", ma="center")
        return panels

    def legend(self, handles: Sequence[Any], names: Sequence[str]) -> None:
        """It goes above the plots."""
        self._legend = handles, names

    def finish(self, footer: str) -> None:
        figure = self.figure
        drawn = figure.get_tightbbox()
        width = drawn.width * INCH
        above = below = 0.0
        handles, names = self._legend
        if names:
            labels = [wrapped(name, 130, LEGEND_SIZE) for name in names]
            across = max(1, int(max(width, WIDTH) // (width_of(labels, LEGEND_SIZE) + HANDLE_WIDTH)))
            spacing: dict[str, Any] = {"handlelength": 1.4, "handletextpad": 0.6, "columnspacing": 1.3, "borderpad": 0}
            legend = figure.legend(
                handles, labels, loc="upper right", ncols=across, fontsize=LEGEND_SIZE, borderaxespad=0.6, **spacing
            )
            extent, points = legend.get_window_extent(), INCH / figure.dpi
            width, above = max(width, extent.width * points), extent.height * points + MARGIN
        if footer:
            width = max(width, WIDTH / 2)
            note = figure.text(0, 0, wrapped(footer, width, FOOTER_SIZE), size=FOOTER_SIZE, color=MUTED, va="bottom")
            below = note.get_window_extent().height * INCH / figure.dpi + MARGIN

        across_all, down_all = width + 2 * MARGIN, drawn.height * INCH + above + below + 2 * MARGIN

        def moved(x: float, y: float) -> tuple[float, float]:
            return ((x - drawn.x0) * INCH + MARGIN) / across_all, ((y - drawn.y0) * INCH + MARGIN + below) / down_all

        for axes in figure.axes:
            box = axes.get_position(original=True)
            axes.set_position((*moved(box.x0, box.y0), box.width * INCH / across_all, box.height * INCH / down_all))
        for text in figure.texts:
            text.set_position(moved(*text.get_position()))
        if footer:
            note.set_position((MARGIN / across_all, MARGIN / down_all))
        figure.set_size_inches(across_all / INCH, down_all / INCH)


@contextmanager
def sheet(names: Iterable[str], footer: str = "") -> Iterator[Sheet]:
    """`names` are the users' own words that will be drawn, for which fonts are found."""
    families, warning = fallback_fonts("".join([*names, footer]))
    with styled(families):
        yield (page := Sheet())
        page.finish(f"{footer} {warning}".strip())


def name_ticks(axes: "Axes", names: Sequence[str], width: float, size: float, *, may_skip: bool = False) -> float:
    """Put names at 0, 1, 2 and so on along a plot of this width, and return how high they are.

    They are wrapped, or else stand upright. With `may_skip`, as for years, only as many are written as fit in a line.
    """
    places, room = range(len(names)), width / max(len(names), 1)
    axes.set_xlim(-0.5, max(len(names), 1) - 0.5)
    if not names:
        axes.set_xticks([])
        return 0
    if may_skip:
        step = math.ceil((width_of(names, size) + size) / room)
        axes.set_xticks(places[::step], names[::step], size=size)
        return height_of(names, size)
    labels, is_upright = headings(names, room, size)
    axes.set_xticks(places, labels, size=size, rotation=90 * is_upright)
    return width_of(labels, size) if is_upright else height_of(labels, size)


def headings(names: Sequence[str], room: float, size: float) -> tuple[list[str], bool]:
    """Names for columns that are `room` wide, and whether they must stand upright."""
    if width_of([piece.strip() for name in names for piece in pieces(name)], size) <= room - size / 2:
        labels = [wrapped(name, room - size / 2, size) for name in names]
        if height_of(labels, size) <= height_of("\n" * 3, size):
            return labels, False
    labels = [wrapped(name, NAME_WIDTH * 0.75, size) for name in names]
    return labels if height_of(labels, size) <= room else [wrapped(name, math.inf, size) for name in names], True
