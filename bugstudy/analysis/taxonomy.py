"""A dimension's whole tree of codes, with their counts."""

from collections.abc import Iterator

from bugstudy.analysis.axes import distinct, left_out_notes, overlap_notes, shown_children, top_axis
from bugstudy.analysis.codebook import PATH_SEPARATOR, Code, Dimension
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.table import TOTAL, Table, Value

UNSPECIFIED = "(unspecified)"


def tree(dataset: Dataset, id: str, dimension: Dimension) -> Table:
    def below(parent: Code | None, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
        children = shown_children(dataset, dimension, parent)
        if not dimension.has_order:
            children.sort(key=lambda code: -dataset.count(f"code:{code.id}"))
        for code in children:
            yield (*path, code.name), f"code:{code.id}"
            yield from below(code, (*path, code.name))
        if parent and children and dataset.count(f"only:{parent.id}"):
            yield (*path, UNSPECIFIED), f"only:{parent.id}"

    nodes, coded = list(below(None, ())), f"coded:{dimension.id}"
    axis = distinct(((PATH_SEPARATOR.join(path), condition) for path, condition in nodes), "code")
    paths, total = dict(zip(axis, (path for path, _ in nodes), strict=True)), dataset.count(coded)
    axis[TOTAL] = coded
    rows: dict[str, list[Value]] = {
        name: [count := dataset.count(condition), 100 * count / total if total else None]
        for name, condition in axis.items()
    }
    leaves = {name: axis[name] for name, path in paths.items() if not any(path == each[:-1] for each in paths.values())}
    notes = [
        "A code's count includes those below it. Shares are in percent of the total.",
        *left_out_notes(dataset, dimension),
        *(overlap_notes(dataset, top_axis(dataset, dimension)) or overlap_notes(dataset, leaves)),
    ]
    conditions: dict[str, list[tuple[str, ...] | None]] = {name: [(each,)] * 2 for name, each in axis.items()}
    title, columns = f"{dimension.name}: the taxonomy", ["Bugs", "Share"]
    return Table(id, title, dimension.name, columns, rows, "tree", conditions, tuple(notes), paths=paths)
