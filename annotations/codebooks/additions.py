"""Add dimensions and codes. Files, imports and pages all add them here, so that one set of limits holds."""

import re
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Any

from annotations.models import Code, Dimension, Study
from annotations.text import name_checked, text_check
from bugstudy.errors import Refusal

DEEPEST_CODE = 8
# No hyphen or dot: table ids join keys with those.
DIMENSION_KEY = re.compile(r"\w{1,80}")
# A table's id, and two measures of agreement.
RESERVED_KEYS = {"collection", "inclusion", "bug_count"}


def dimension_key(name: str) -> str:
    return re.sub(r"\W+", "_", unicodedata.normalize("NFC", name).casefold()).strip("_")[:80]


def dimension_checked(*, name: str, key: str, is_taken: Callable[[str], bool], **options: Any) -> Dimension:
    """Not saved yet. `options` are further fields of the dimension."""
    name = name_checked(name, "A dimension's name")
    key = key or dimension_key(name)
    if not DIMENSION_KEY.fullmatch(key) or key in RESERVED_KEYS:
        raise Refusal(f"{key[:80]!r} cannot be a dimension's key. Use another, of letters, digits and underscores.")
    if is_taken(key):
        raise Refusal(f"The codebook already has a dimension {key!r}.")
    dimension = Dimension(key=key, name=name, **options)
    if dimension.kind not in Dimension.Kind.values:
        raise Refusal(f"The kind of {name} must be one of: {', '.join(Dimension.Kind.values)}.")
    if dimension.kind != Dimension.Kind.CODES and (dimension.allows_many or dimension.none_name):
        raise Refusal(f"{name} takes one plain value, so it cannot take several codes or none.")
    if dimension.none_name:
        dimension.none_name = name_checked(dimension.none_name, "The name for no code")
    text_check(dimension.definition, "A definition")
    return dimension


def dimension_add(*, study: Study, name: str, key: str = "", **options: Any) -> Dimension:
    dimension = dimension_checked(
        study=study, name=name, key=key, is_taken=lambda key: study.dimensions.filter(key=key).exists(), **options
    )
    dimension.save()
    return dimension


def code_checked(
    *, dimension: Dimension, name: str, parent: Code | None, is_taken: Callable[[str], object], **options: Any
) -> Code:
    """Not saved yet. `options` are further fields of the code."""
    name = name_checked(name, "A code's name")
    if dimension.kind != Dimension.Kind.CODES:
        raise Refusal(f"{dimension.name} takes a plain value, not codes.")
    if parent and (parent.dimension_id != dimension.id or parent.merged_into_id):
        raise Refusal(f"{parent.name} is not a code of {dimension.name}.")
    if is_taken(name):
        raise Refusal(f"{parent or dimension} already has a code named {name!r}.")
    depth, above = 1, parent
    while above:
        depth, above = depth + 1, above.parent
    if depth > DEEPEST_CODE:
        raise Refusal(f"{name} would lie {depth} levels deep. The limit is {DEEPEST_CODE}.")
    code = Code(dimension=dimension, parent=parent, name=name, **options)
    text_check(code.definition + code.example, "A definition with its example")
    return code


def code_add(*, dimension: Dimension, name: str, parent: Code | None = None, **options: Any) -> Code:
    is_taken = partial(dimension.codes.named, parent=parent)
    code = code_checked(dimension=dimension, name=name, parent=parent, is_taken=is_taken, **options)
    code.save()
    return code
