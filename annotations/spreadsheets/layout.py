"""The layout of an export, which the importer reads back. docs/exporting.md describes it."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any

from annotations.studies.presets import preset_read
from annotations.verdicts.answers import Answer
from bugstudy.analysis.codebook import PATH_SEPARATOR, Codebook, Dimension, name_key
from bugstudy.analysis.measures import Measured

VERSION = 1
# Marks a file as an export. Its JSON tells a study that lacks the dimensions what they are like.
FORMAT_COLUMN = "bugstudy_format"
ITEM_COLUMNS = ["item", "kind", "repository", "number", "commit", "project", "title", "landed_at"]
RATER_COLUMNS = ["round", "rater", "rater_is_model", "in_study"]
VERDICT_COLUMNS = ["bug", "exclusion", "duplicate_of"]
# Where `title` or `body` has the study's own text, these have the evidence's. No dimension can have their names.
SCRAPED_COLUMNS = ["scraped:title", "scraped:body"]
OWN_COLUMNS = {
    *ITEM_COLUMNS,
    *RATER_COLUMNS,
    *VERDICT_COLUMNS,
    *("origin", "note", "recorded_at", "body", "credit", FORMAT_COLUMN),
}
INTEGER_COLUMNS = {"number", "bug", "pr_id", "#comment", "#files"}
LABEL_PREFIX = "label:"
# The keys of the dimensions whose cell is empty because it waits for adjudication. No dimension can have this name.
WAITING_COLUMN = "waiting:dimensions"
SYNTHETIC_NOTICE = "Synthetic items, model-labelled."

# None is an empty cell.
Row = list[str | float | None]


def workbook_definition() -> dict[str, Any]:
    """The layout of the workbook of the paper's authors."""
    return preset_read("workbook.yaml")


def dimension_name(key: str) -> str:
    name = key.replace("_", " ").strip() or key
    return name[:1].upper() + name[1:]


def dimension_column(key: str, taken: Collection[str] = OWN_COLUMNS) -> str:
    return LABEL_PREFIX + key if key.casefold() in taken else key


def measured_column(dimension: Dimension) -> str:
    """The importer takes no such column for a label."""
    return f"measured:{dimension.key}"


def measured_cell(dimension: Dimension, value: Measured | None) -> str | float | None:
    return codes_text(dimension, value) if isinstance(value, tuple) else value


def verdict_columns(keys: Iterable[str], taken: Collection[str] = OWN_COLUMNS) -> list[str]:
    """`taken` are the headings of the sheet's other columns."""
    return [*VERDICT_COLUMNS, *(dimension_column(key, {*taken, *VERDICT_COLUMNS}) for key in keys)]


class VerdictCells:
    """A verdict under `verdict_columns`: a row for each bug, or one for an item that has none."""

    def __init__(self, keys: Iterable[str], codebook: Codebook, reasons: Mapping[Any, str]) -> None:
        self.keys, self.codebook, self.reasons = list(keys), codebook, reasons
        # Most bugs have the same labels as many others.
        self._codes_text = lru_cache(10_000)(lambda key, code_ids: codes_text(codebook.by_key[key], code_ids))
        self._labels = lru_cache(1000)(self._label_cells)

    def rows(self, answer: Answer, original: str | None) -> list[Row]:
        """`original` names the item that this one duplicates."""
        if not answer.bugs:
            return [[None, self.reasons.get(answer.exclusion_id), original, *[None] * len(self.keys)]]
        return [
            [place, None, None, *self._labels(*map(bug.get, self.keys))] for place, bug in enumerate(answer.bugs, 1)
        ]

    def _label_cells(self, *labels: tuple[int, ...] | str | None) -> Row:
        keyed = zip(self.keys, labels, strict=True)
        return [self._codes_text(key, label) if isinstance(label, tuple) else label for key, label in keyed]


def dimension_shape(dimension: Dimension) -> dict[str, Any]:
    shape = {
        "kind": dimension.kind.removeprefix("codes"),
        "several": dimension.allows_many,
        "none": dimension.none_name,
    }
    return {key: value for key, value in shape.items() if value}


def codes_text(dimension: Dimension, code_ids: tuple[int, ...]) -> str:
    """Paths as people write them, or as JSON where a name could be mistaken for something else."""
    if not code_ids:
        return dimension.none_name or "[]"
    paths = sorted({tuple(code.name for code in dimension.path(code_id)) for code_id in code_ids})
    text = "; ".join(PATH_SEPARATOR.join(path) for path in paths)
    is_plain = not any(re.search(r"[;>]|^[\[{]", name) for path in paths for name in path)
    return (
        text if is_plain and name_key(text) != name_key(dimension.none_name) else json.dumps(paths, ensure_ascii=False)
    )
