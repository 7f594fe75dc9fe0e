"""Shares from period to period."""

import numpy as np

from bugstudy.analysis.figures.sheet import Sheet
from bugstudy.analysis.figures.style import COLOURS
from bugstudy.analysis.figures.values import grid
from bugstudy.analysis.table import Table


def shares_over_time(page: Sheet, table: Table) -> None:
    """A panel for each code: a dozen lines in one frame cannot be told apart, least of all in grey."""
    names, shares = grid(table, table.columns)
    panels = page.panels(names, table.columns, "Share of the period's bugs (%)", may_skip=True)
    for axes, values in zip(panels, shares, strict=True):
        axes.plot(values, "o-", color=COLOURS[0], linewidth=1.3, markersize=3, clip_on=False)
        axes.set_ylim(0, np.nanmax(shares) * 1.08)
