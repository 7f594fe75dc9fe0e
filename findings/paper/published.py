"""Set the computed figures beside those that the paper prints."""

from dataclasses import dataclass

from annotations.studies.presets import preset_read
from bugstudy.analysis.table import Table, Value, fixed


@dataclass(frozen=True)
class Figure:
    place: str
    table_id: str
    row: str
    column: str
    published: Value
    # As printed. None where it is unknown, or its code has been renamed or merged.
    computed: Value

    @property
    def matches(self) -> bool:
        return self.computed == self.published

    def __str__(self) -> str:
        computed = "–" if self.computed is None else self.computed
        published = self.published
        if isinstance(computed, float) and isinstance(published, int | float):
            computed, published = fixed(computed), fixed(published)
        return f"{computed} [{published}]" + ("" if self.matches or self.computed is None else " ≠")


def published_figures(tables: dict[str, Table]) -> list[Figure]:
    def computed(table_id: str, row: str, column: str) -> Value:
        table = tables.get(table_id)
        if table and row in table.rows and column in table.columns:
            return table.values(row)[table.columns.index(column)]
        return None

    entries = preset_read("published.yaml")["figures"]
    return [
        Figure(entry["place"], entry["table"], row, column, value, computed(entry["table"], row, column))
        for entry in entries
        for column, values in entry["columns"].items()
        for row, value in zip(entry["rows"], values, strict=True)
    ]


def side_by_side(tables: dict[str, Table]) -> list[Table]:
    """The paper's tables, with cells such as "59 [59]"."""
    beside: dict[str, Table] = {}
    for figure in published_figures(tables):
        if (id := figure.table_id) not in beside:
            own = tables.get(id) or Table(id, "no longer in the codebook", "", [], {})
            beside[id] = Table(id, f"{figure.place}: {own.title}", own.corner, [], {}, notes=own.notes)
        if figure.column not in beside[id].columns:
            beside[id].columns.append(figure.column)
        beside[id].rows.setdefault(figure.row, []).append(str(figure))
    return list(beside.values())


def match_summary(tables: dict[str, Table]) -> str:
    """Table 1 stands apart: its candidates come from a scrape, not from the workbook."""
    figures = [figure for figure in published_figures(tables) if figure.table_id != "collection"]
    matching = sum(figure.matches for figure in figures)
    if matching == len(figures):
        return f"All {matching} published figures outside Table 1 match."
    return f"{matching} of the {len(figures)} published figures outside Table 1 match."
