"""Figures of tables, for print. Series differ in lightness and hatching as well as in hue."""

import io
import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bugstudy.analysis.renderers import printable
from bugstudy.analysis.table import TOTAL, Table, fixed
from bugstudy.errors import Refusal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FIGURE_TYPES = {"svg": "image/svg+xml", "pdf": "application/pdf", "png": "image/png"}
MOST_ROWS, MOST_COLUMNS = 60, 24
WIDTH = 6.4
INK, FAINT = "#1b2229", "#d9dde1"
# From Paul Tol's schemes for colour-blind readers, ordered so that neighbours differ in lightness.
COLOURS = ["#004488", "#eecc66", "#bb5566", "#bbddee", "#225522", "#ee99aa", "#997700"]
HATCHES = ["", "", "", "////", "....", "\\\\\\\\", "xxxx", "----"]
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "text.color": INK,
    "axes.edgecolor": "#6b747d",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "hatch.linewidth": 0.5,
    "legend.frameon": False,
    # A dollar sign in a code's name is not mathematics.
    "text.parse_math": False,
    # Publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
    # With no date either, the same table gives the same bytes.
    "svg.hashsalt": "bugstudy",
}
UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}

# matplotlib's settings are global, and the web server has threads.
_lock = threading.RLock()


@contextmanager
def styled() -> Iterator[None]:
    import matplotlib.style

    with _lock, matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def has_figure(table: Table) -> bool:
    """Not for a table that is empty, too large to read as a figure, or of a kind that has none."""
    names = [name for name in table.rows if name != TOTAL]
    fits = len(names) <= MOST_ROWS and (2 if table.kind == "correlation" else 1) <= len(table.columns) <= MOST_COLUMNS
    return table.kind != "plain" and fits and any(any(table.rows[name]) for name in names)


def draw_figure(table: Table) -> "Figure":
    """A matplotlib figure with no title, which is for the paper's caption."""
    from matplotlib.figure import Figure

    if not has_figure(table):
        raise Refusal(
            f"The table {table.id} has no figure. A figure needs bugs, and at most {MOST_ROWS} codes by "
            f"{MOST_COLUMNS} columns. Filter the table, or download it instead."
        )
    draw = {
        "counts": _stacked_bars,
        "shares": _grouped_bars,
        "cross": _heat_map,
        "correlation": _heat_map,
        "intervals": _ranges,
        "sizes": _ranges,
        "trend": _small_multiples,
    }[table.kind]
    with styled():
        figure = Figure(layout="constrained")
        draw(figure, table)
        if footer := " ".join(table.provenance):
            text = fill(printable(footer), int(figure.get_figwidth() * 19))
            figure.set_figheight(figure.get_figheight() + 0.11 * (text.count("\n") + 1))
            figure.supxlabel(text, x=0.008, ha="left", fontsize=6, color="#56606b")
    return figure


def render_figure(table: Table, format: str) -> bytes:
    """`format` is a key of `FIGURE_TYPES`."""
    return figure_bytes(draw_figure(table), table.title, format)


def figure_bytes(figure: "Figure", title: str, format: str) -> bytes:
    output = io.BytesIO()
    with styled():
        metadata = UNDATED[format] | {"Title": printable(title)}
        figure.savefig(output, format=format, dpi=300, metadata=metadata)
    return output.getvalue()


def _label(name: str, width: int = 36, lines: int = 2) -> str:
    """A word is broken only where it is far too long."""
    name = printable(name)
    return fill(name, width, max_lines=lines, placeholder="…", break_long_words=max(map(len, name.split(" "))) > 24)


def _grid(table: Table, columns: list[str]) -> tuple[list[str], NDArray[np.float64]]:
    names = [name for name in table.rows if name != TOTAL]
    return names, np.array([[table.cell(name, column) for column in columns] for name in names], dtype=float)


def _series(index: int) -> dict[str, Any]:
    colour, hatch = COLOURS[index % len(COLOURS)], HATCHES[index % len(HATCHES)]
    return {"color": colour, "hatch": hatch, "edgecolor": INK, "linewidth": 0.4}


def _row_axes(figure: "Figure", names: list[str], row_height: float, label: str) -> "Axes":
    labels = list(map(_label, names))
    row_height = max(row_height, 0.33 if any("\n" in text for text in labels) else 0)
    figure.set_size_inches(WIDTH, 0.85 + row_height * len(names))
    axes = figure.subplots()
    axes.set_yticks(range(len(names)), labels)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.set_xlabel(label)
    axes.grid(axis="x")
    return axes


def _legend(figure: "Figure", bars: list[Any], names: list[str]) -> None:
    columns = min(len(names), 4)
    figure.set_figheight(figure.get_figheight() + 0.2 * (math.ceil(len(names) / columns) - 1))
    labels = [_label(name, 18) for name in names]
    figure.legend(bars, labels, loc="outside upper right", ncols=columns, handlelength=1.3, columnspacing=1.3)


def _stacked_bars(figure: "Figure", table: Table) -> None:
    from matplotlib.ticker import MaxNLocator

    names, counts = _grid(table, table.columns)
    order = np.argsort(-counts[:, -1], kind="stable")
    counts, totals = counts[order, :-1], counts[order, -1]
    axes = _row_axes(figure, [names[index] for index in order], 0.25, "Bugs")
    starts, bars = counts.cumsum(axis=1) - counts, []
    for index, (widths, lefts) in enumerate(zip(counts.T, starts.T, strict=True)):
        bars.append(axes.barh(range(len(names)), widths, 0.72, left=lefts, **_series(index)))
        for row, (width, left) in enumerate(zip(widths, lefts, strict=True)):
            if index < 3 and counts.shape[1] > 1 and width > totals.max() * 0.028 * len(f"{width:.0f}") + 1e-9:
                colour = INK if index == 1 else "white"
                axes.text(left + width / 2, row, f"{width:.0f}", ha="center", va="center_baseline", c=colour, size=7)
    base = float(table.cell(TOTAL, TOTAL) or 0)
    for row, total in enumerate(totals):
        text = f"{total:,.0f} ({fixed(100 * total / base, 1)}%)"
        axes.annotate(text, (total, row), (4, 0), textcoords="offset points", va="center_baseline", size=8)
    axes.set_xlim(0, totals.max() * 1.26)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, nbins=7, steps=[1, 2, 5, 10]))
    _legend(figure, bars, table.columns[:-1])


def _grouped_bars(figure: "Figure", table: Table) -> None:
    columns = table.columns if len(table.columns) > 2 else table.columns[:1]
    names, shares = _grid(table, columns)
    axes = _row_axes(figure, names, 0.1 + 0.135 * len(columns), "Share of bugs (%)")
    height, bars = 0.8 / len(columns), []
    for index, (column, values) in enumerate(zip(columns, shares.T, strict=True)):
        style = _series(index) | ({"color": "white", "hatch": "////"} if column == TOTAL else {})
        places = np.arange(len(names)) - 0.4 + height * (index + 0.5)
        bars.append(axes.barh(places, np.nan_to_num(values), height, **style))
        axes.bar_label(bars[-1], ["–" if np.isnan(value) else fixed(value, 1) for value in values], padding=3, size=7)
    axes.set_xlim(0, np.nanmax(shares) * 1.1)
    _legend(figure, bars, columns)


def _heat_map(figure: "Figure", table: Table) -> None:
    from matplotlib.colors import Normalize, PowerNorm

    names, values = _grid(table, table.columns)
    is_count = table.kind == "cross"
    # A square root keeps the many small counts apart from zero.
    norm = PowerNorm(0.5, 0, values.max()) if is_count else Normalize(min(0, np.nanmin(values)), 1)
    headings, labels = [_label(name, 12, lines=3) for name in table.columns], list(map(_label, names))
    longest = max(len(line) for heading in headings for line in heading.split("\n"))
    is_slanted = longest * len(headings) > 72 or any(heading.endswith("…") for heading in headings)
    margin = 0.95 + 0.07 * max(len(line) for label in labels for line in label.split("\n"))
    width = margin + len(headings) * (0.42 if is_slanted else max(0.62, longest * 0.072))
    row_height = 0.5 if not is_count else (0.33 if any("\n" in label for label in labels) else 0.27)
    figure.set_size_inches(width + 0.3, (1.9 if is_slanted else 0.75) + row_height * len(names))
    axes = figure.subplots()
    edges = np.arange(len(headings) + 1) - 0.5, np.arange(len(names) + 1) - 0.5
    mesh = axes.pcolormesh(*edges, np.ma.masked_invalid(values), cmap="Blues", norm=norm, ec="white", linewidth=1)
    axes.invert_yaxis()
    axes.xaxis.tick_top()
    if is_slanted:
        axes.set_xticks(range(len(headings)), map(_label, table.columns), rotation=50, ha="left", size=8)
        for heading in axes.get_xticklabels():
            heading.set_rotation_mode("anchor")
    else:
        axes.set_xticks(range(len(headings)), headings, size=8)
    axes.set_yticks(range(len(names)), labels)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    for row, name in enumerate(names):
        for column, text in enumerate(table.texts(name)):
            colour = "white" if norm(np.nan_to_num(values[row, column])) > 0.62 else INK
            axes.text(column, row, text, ha="center", va="center_baseline", color=colour, size=8.5)
    bar = figure.colorbar(mesh, fraction=0.05, pad=0.025, label="Bugs" if is_count else "Spearman's ρ")
    bar.ax.spines[:].set_visible(False)
    if is_count:
        bar.locator.set_params(integer=True, nbins=4)  # type: ignore[call-arg]


def _ranges(figure: "Figure", table: Table) -> None:
    is_share = table.kind == "intervals"
    columns = ["Low", "Share", "High"] if is_share else ["Lower quartile", "Median", "Upper quartile"]
    names, values = _grid(table, [*columns, "Bugs" if is_share else "Items"])
    order = [index for index in np.argsort(-values[:, 1], kind="stable") if not np.isnan(values[index, 1])]
    low, middle, high, sizes = values[order].T
    label = "Share of bugs (%), with 95% interval" if is_share else "Lines changed: median and quartiles"
    axes = _row_axes(figure, [names[index] for index in order], 0.25, label)
    axes.hlines(range(len(order)), low, high, color=COLOURS[0], linewidth=1.5)
    axes.plot(middle, range(len(order)), "o", color=COLOURS[0], markeredgecolor="white", markersize=7, clip_on=False)
    for row, (value, end, size) in enumerate(zip(middle, high, sizes, strict=True)):
        text = f"{fixed(value, 1)} (n = {size:,.0f})"
        axes.annotate(text, (end, row), (6, 0), textcoords="offset points", va="center_baseline", size=7.5)
    axes.set_xlim(0, max(high.max(), 1) * 1.3)


def _small_multiples(figure: "Figure", table: Table) -> None:
    """A panel for each code: a dozen lines in one frame cannot be told apart, least of all in grey."""
    names, shares = _grid(table, table.columns)
    across = min(len(names), 3)
    down = math.ceil(len(names) / across)
    figure.set_size_inches(WIDTH, 0.55 + 1.15 * down)
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    places = range(len(table.columns))
    step = math.ceil(len(places) / 3)
    for axes, name, values in zip(panels, names, shares, strict=False):
        axes.plot(places, values, "o-", color=COLOURS[0], linewidth=1.3, markersize=3, clip_on=False)
        axes.set_title(_label(name, 32), size=8, loc="left", pad=3)
        axes.set_xticks(places[::step], table.columns[::step])
        axes.set_xticks(places, minor=True)
        axes.tick_params(labelsize=7)
        axes.set_xlim(-0.5, len(places) - 0.5)
        axes.set_ylim(0, np.nanmax(shares) * 1.08)
        axes.grid(axis="y")
    for axes in panels[len(names) :]:
        axes.set_visible(False)
    figure.supylabel("Share of the period's bugs (%)", size=9)
