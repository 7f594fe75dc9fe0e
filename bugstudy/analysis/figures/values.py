import numpy as np
from numpy.typing import NDArray

from bugstudy.analysis.table import TOTAL, Table


def row_order(table: Table, sizes: NDArray[np.float64]) -> NDArray[np.intp]:
    """The largest first, unless the rows are the steps of a scale."""
    return np.arange(len(sizes)) if table.is_ordered else np.argsort(-sizes, kind="stable")


def grid(table: Table, columns: list[str]) -> tuple[list[str], NDArray[np.float64]]:
    """The names of the rows but for the total, and their figures in these columns. NaN is unknown."""
    names = [name for name in table.rows if name != TOTAL]
    return names, np.array([[table.cell(name, column) for column in columns] for name in names], dtype=float)
