"""What plain tables must say, and leave out, where some items had a greater chance of being drawn."""

from dataclasses import replace

from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.survey.estimator import is_unequal
from bugstudy.analysis.table import Table

UNEQUAL = (
    "The sample is unequal: some items had a greater chance of being decided. These figures describe the decided bugs "
    "alone. For all candidates, use the estimates."
)
NO_INFERENCE = "Intervals and tests are left out, since they would ignore that."


def as_counted(table: Table, dataset: Dataset) -> Table:
    if not is_unequal(dataset):
        return table
    if not table.inferred:
        return replace(table, notes=(*table.notes, UNEQUAL), figure_note=f"{table.figure_note} {UNEQUAL}".strip())
    rows = {
        name: [None if column in table.inferred else value for column, value in zip(table.columns, row, strict=True)]
        for name, row in table.rows.items()
    }
    return replace(table, rows=rows, kind="plain", notes=(*table.notes, UNEQUAL, NO_INFERENCE))
