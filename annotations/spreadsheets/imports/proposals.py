"""Propose what a sheet's columns mean, from their names and first rows."""

import re
from collections import Counter
from dataclasses import replace

from annotations.codebooks.additions import RESERVED_KEYS, dimension_key
from annotations.spreadsheets.imports.codes import Draft, DraftDimension
from annotations.spreadsheets.imports.headers import Column, Table, loose_key
from annotations.spreadsheets.imports.mapping import LabelColumn, Mapping
from scrapers.items.references import Reference, reference_find, repository_in

NUMBER_NAME = re.compile(r"(^|_)(id|number|num|no|pr|pull|issue|commit|hash|sha)(_|$)")
LABEL_NAME = re.compile(r"(^|_)(cause|symptom|stage|type|categor|label|class|component|pattern|impact|severit|phase)")
OTHER_NAME = re.compile(
    r"(^|_)(id|at|date|time|url|link|title|author|language|status|state|notes?|comments?|description|files?|agree)(_|$)"
)
RATER_IN_NAME = re.compile(
    r"(?<![a-z0-9])(r ?\d+|(?:rater|coder|annotator|author|reviewer|labell?er)[ _]?(?:\d+|[a-z]))(?![a-z0-9])", re.I
)


def column_named(table: Table, *names: str) -> str:
    return next((found[0].name for name in names if len(found := table.matches(name)) == 1), "")


def rater_in(name: str) -> str:
    return found[0] if (found := RATER_IN_NAME.search(name)) else ""


def _references(table: Table, column: Column) -> list[Reference]:
    found = (reference_find(getattr(cell, "link", cell)) for cell in table.values(column))
    return [reference for reference in found if reference]


def number_twin(table: Table, links: Column) -> Column | None:
    """The column that repeats the numbers of these links."""

    def number(cells: list[str], column: Column) -> int | None:
        cell = cells[column.index] if column.index < len(cells) else ""
        reference = reference_find(getattr(cell, "link", cell) if column is links else cell)
        return reference.number if reference and bool(reference.repository) == (column is links) else None

    numbered = [(cells, given) for _, cells in table.sample if (given := number(cells, links))]
    # A column that counts the rows matches small examples by chance.
    if len(numbered) < 5:
        return None
    others = (column for column in table.columns if column is not links)
    return next((c for c in others if sum(number(row, c) == n for row, n in numbered) >= 0.8 * len(numbered)), None)


def item_proposal(table: Table) -> tuple[str, str]:
    """The columns of the item and of its repository."""

    def fit(column: Column) -> float:
        weights = [
            1 if reference.repository else 0.9 if reference.commit else 0.6 if reference.url else 0.3
            for reference in _references(table, column)
            if reference.repository or not reference.number or NUMBER_NAME.search(dimension_key(column.heading))
        ]
        return sum(weights)

    item = max(table.columns, key=fit, default=None)
    if item is None or not fit(item):
        return "", ""
    if twin := number_twin(table, item):
        return twin.name, item.name
    if all(reference.repository or reference.url for reference in _references(table, item)):
        return item.name, ""
    for name in ("repo", "repository", "repo name", "project", "link", "url"):
        if (found := column_named(table, name)) and any(map(repository_in, table.values(table.column(found)))):
            return item.name, "" if found == item.name else found
    return item.name, ""


def label_proposals(table: Table, draft: Draft, taken: set[str], *, bold: bool) -> list[LabelColumn]:
    """Columns that match a dimension, or whose name says that they hold labels.

    With `bold`, which is for someone who will look them over, also those whose values merely repeat as labels do.
    """
    headings = Counter(column.heading for column in table.columns)
    known = [DraftDimension(dimension, draft) for dimension in draft.known if dimension.kind == "codes"]
    proposals: list[LabelColumn] = []
    for column in table.columns:
        values = table.values(column)
        if column.name in taken or not column.heading or not values:
            continue
        is_side_table = column.name != column.heading and any(c.name == column.heading for c in table.columns)
        if is_side_table and column.name.endswith(")"):
            continue
        rater = column.group if headings[column.heading] > 1 else rater_in(column.heading)
        name = column.heading.replace(rater, "").strip(" _-:()") if rater else column.heading
        key = dimension_key(name)
        distinct = {loose_key(value): value for value in values}
        is_words = sum(not re.match(r"[-+#]?[\d.,:/ -]*$|https?://", value) for value in values) > len(values) / 2
        dimension = draft.existing(name) or draft.existing(key.removesuffix("s"))
        if not dimension and is_words and len(distinct) <= 100:
            fitting = (d for d in known if sum(map(d.knows, distinct.values())) >= 0.8 * len(distinct))
            dimension = next((d.dimension for d in fitting if bold or len(distinct) > 1), None)
        is_short = is_words and max(map(len, values)) <= 200 and key not in RESERVED_KEYS
        repeats = bold and len(distinct) <= max(len(values) / 3, 3) and not OTHER_NAME.search(key)
        if dimension:
            proposals.append(LabelColumn(dimension.key, column.name, rater))
        elif draft.new_codes and is_short and (LABEL_NAME.search(key) or repeats):
            parent = proposals[-1] if proposals and key.startswith("sub") and proposals[-1].rater == rater else None
            proposals.append(LabelColumn(parent.dimension if parent else name, column.name, rater))
    return proposals


def mapping_completed(mapping: Mapping, table: Table, draft: Draft, *, bold: bool = False) -> Mapping:
    """Fill in what the user left out. Given their own labels, no project or rater is assumed."""
    if mapping.is_complete:
        return mapping
    if not mapping.item:
        item, repository = item_proposal(table)
        mapping = replace(mapping, item=item, repository=mapping.repository or repository)
    taken = {column.name for name in mapping.columns for column in table.matches(name)}

    def unused(*names: str) -> str:
        return name if (name := column_named(table, *names)) not in taken else ""

    mapping = replace(mapping, title=mapping.title or unused("title"), body=mapping.body or unused("body", "text"))
    if any(not label.kind for label in mapping.labels):
        return mapping
    mapping = replace(
        mapping,
        project=mapping.project or unused("project"),
        rater=mapping.rater or unused("rater", "annotator", "coder", "labeller", "labeler"),
    )
    proposals = label_proposals(table, draft, taken | set(mapping.columns), bold=bold)
    return replace(mapping, labels=(*proposals, *mapping.labels))
