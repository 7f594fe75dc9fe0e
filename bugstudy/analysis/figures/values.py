import numpy as np
from numpy.typing import NDArray

from bugstudy.analysis.table import TOTAL, Table


def grid(table: Table, columns: list[str]) -> tuple[list[str], NDArray[np.float64]]:
    """The names of the rows but for the total, and their figures in these columns. NaN is unknown."""
    names = [name for name in table.rows if name != TOTAL]
    return names, np.array([[table.cell(name, column) for column in columns] for name in names], dtype=float)
