"""Shares from period to period."""

import numpy as np

from bugstudy.analysis.figures.sheet import Sheet
from bugstudy.analysis.figures.style import COLOURS
from bugstudy.analysis.table import Table


def shares_over_time(page: Sheet, table: Table) -> None:
    """A panel for each code: a dozen lines in one frame cannot be told apart, least of all in grey."""
    bands = np.array([[each or (np.nan,) * 3 for each in row] for row in table.bands.values()], dtype=float)
    has_intervals = bool((bands[..., 2] > bands[..., 1]).any())
    label = "Share (%), with 95% interval" if has_intervals else "Share of the period's bugs (%)"
    for axes, band in zip(page.panels(list(table.bands), list(table.bases), label, may_skip=True), bands, strict=True):
        shares, low, high = band.T
        axes.vlines(range(len(shares)), low, high, color=COLOURS[0], alpha=0.3, linewidth=4)
        axes.plot(shares, "o-", color=COLOURS[0], linewidth=1, markersize=3, clip_on=False)
        axes.set_ylim(0, np.nanmax(bands) * 1.05)
