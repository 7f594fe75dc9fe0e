"""Imported on use, since it loads matplotlib."""

from typing import Any

from matplotlib.figure import Figure

from bugstudy.analysis.figures.style import printing


class PrintFigure(Figure):
    """It keeps its style wherever it is shown or saved. A notebook's own would widen the text past its room."""

    def draw(self, renderer: Any) -> None:
        with printing():
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with printing():
            super().savefig(*args, **kwargs)
