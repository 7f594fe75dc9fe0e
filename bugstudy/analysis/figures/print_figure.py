"""Imported on use, since it loads matplotlib."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fontTools import subset
from matplotlib.figure import Figure

from bugstudy.analysis.figures.style import printing

# A font's rules for choosing and placing letters. A PDF names each letter and its place, so no reader uses them.
LAYOUT_TABLES = ["GDEF", "GPOS", "GSUB", "MATH", "kern"]


@contextmanager
def _without_layout_tables() -> Iterator[None]:
    """Cutting these down to the letters in use took half of a PDF's time. matplotlib has no setting for that."""
    usual = subset.Options._drop_tables_default
    subset.Options._drop_tables_default = [*usual, *LAYOUT_TABLES]
    try:
        yield
    finally:
        subset.Options._drop_tables_default = usual


class PrintFigure(Figure):
    """It keeps its style wherever it is shown or saved. A notebook's own would widen the text past its room."""

    def draw(self, renderer: Any) -> None:
        with printing():
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with printing(), _without_layout_tables():
            super().savefig(*args, **kwargs)
