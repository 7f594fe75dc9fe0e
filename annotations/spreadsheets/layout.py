"""The layout of an export, which the importer reads back. docs/exporting.md describes it."""

import json
import re
from typing import Any

from bugstudy.analysis.codebook import PATH_SEPARATOR, Dimension, name_key

VERSION = 1
# Marks a file as an export. Its JSON tells a study that lacks the dimensions what they are like.
FORMAT_COLUMN = "bugstudy_format"
ITEM_COLUMNS = ["item", "kind", "repository", "number", "commit", "project", "title", "landed_at"]
RATER_COLUMNS = ["round", "rater", "rater_is_model", "in_study"]
VERDICT_COLUMNS = ["bug", "exclusion", "duplicate_of"]
OWN_COLUMNS = {
    *ITEM_COLUMNS,
    *RATER_COLUMNS,
    *VERDICT_COLUMNS,
    *("origin", "note", "recorded_at", "body", "credit", FORMAT_COLUMN),
}
INTEGER_COLUMNS = {"number", "bug", "pr_id", "#comment", "#files"}
LABEL_PREFIX = "label:"
SYNTHETIC_NOTICE = "Synthetic items, model-labelled."

# What a spreadsheet would run as a formula, after any apostrophes: guarding those too keeps the guard reversible.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_NUMBER = re.compile(r"[-+][0-9]+(\.[0-9]+)?")


def formula_guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def formula_unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def dimension_column(key: str) -> str:
    return LABEL_PREFIX + key if key.casefold() in OWN_COLUMNS else key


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
