"""Add dimensions and codes. Files, imports and pages all add them here, so that one set of limits holds."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from annotations.models import Code, Dimension, Study
from annotations.text import name_checked, text_check
from bugstudy.analysis import codebook as values
from bugstudy.analysis.codebook import name_key
from bugstudy.analysis.measures import MEASURES, field_of
from bugstudy.errors import Refusal
from scrapers.items.paths import pattern_check

DEEPEST_CODE = 8
MOST_CODES = 5000
# Of one measured dimension. Each changed file is tried against them.
MOST_PATTERNS = 500
# A table's id, and two measures of agreement.
RESERVED_KEYS = {"collection", "inclusion", "bug_count"}


def dimension_key(name: str) -> str:
    """Make a key of a name's letters, digits and combining marks. In many scripts, the vowels are such marks."""
    signs = (sign if _fits_a_key(sign) else " " for sign in name_key(name))
    return "_".join("".join(signs).split()).strip("_")[:80]


def is_dimension_key(key: str) -> bool:
    """A key has no hyphen or dot, because table ids join keys with those."""
    return 0 < len(key) <= 80 and all(map(_fits_a_key, key))


def _fits_a_key(sign: str) -> bool:
    return sign.isalnum() or sign == "_" or unicodedata.category(sign).startswith("M")


def dimension_checked(*, name: str, key: str, is_taken: Callable[[str], bool], **options: Any) -> Dimension:
    """Not saved yet. `options` are further fields of the dimension."""
    name = name_checked(name, "A dimension's name")
    key = key or dimension_key(name)
    if not is_dimension_key(key) or key in RESERVED_KEYS:
        raise Refusal(f"{key[:80]!r} cannot be a dimension's key. Use another, of letters, digits and underscores.")
    if is_taken(key):
        raise Refusal(f"The codebook already has a dimension {key!r}.")
    dimension = Dimension(key=key, name=name, **options)
    if dimension.measure in MEASURES and "kind" not in options:
        dimension.kind = MEASURES[dimension.measure].kind
    options_check(dimension)
    if dimension.none_name:
        dimension.none_name = name_checked(dimension.none_name, "The name for no code")
    text_check(dimension.definition, "A definition")
    return dimension


def dimension_add(*, study: Study, name: str, key: str = "", **options: Any) -> Dimension:
    def is_taken(key: str) -> bool:
        if (taken := study.dimensions.filter(key=key).first()) and taken.measure and "measure" not in options:
            raise Refusal(f"{taken} is measured from the evidence, and takes no labels. Use another name than {key!r}.")
        return bool(taken)

    dimension = dimension_checked(study=study, name=name, key=key, is_taken=is_taken, **options)
    dimension.save()
    return dimension


def options_check(dimension: Dimension | values.Dimension) -> None:
    name, measure = dimension.name, MEASURES.get(dimension.measure)
    if dimension.kind not in Dimension.Kind.values:
        raise Refusal(f"The kind of {name} must be one of: {', '.join(Dimension.Kind.values)}.")
    if dimension.kind != Dimension.Kind.CODES and (dimension.allows_many or dimension.none_name):
        raise Refusal(f"{name} takes one plain value, so it cannot take several codes or none.")
    if dimension.is_ordered and dimension.kind != Dimension.Kind.CODES:
        raise Refusal(f"{name} has no codes to put in order.")
    if dimension.measure and not measure:
        raise Refusal(f"The measure of {name} must be one of: {', '.join(MEASURES)}.")
    if dimension.without and not (measure and measure.reads_files):
        raise Refusal(f"{name} is not measured from the changed files, so it cannot leave any out.")
    if measure and dimension.kind != measure.kind:
        raise Refusal(f"The measure {dimension.measure} gives {name} the kind {measure.kind}.")
    if measure and (dimension.is_optional or dimension.none_name):
        raise Refusal(f"Raters do not label {name}, so it cannot be optional or have an answer for none.")


def patterns_text(patterns: Sequence[str]) -> str:
    """As a dimension or a code keeps them."""
    if len(patterns) > MOST_PATTERNS:
        raise Refusal(f"A measured dimension may have {MOST_PATTERNS} patterns.")
    for pattern in patterns:
        if not isinstance(pattern, str) or name_checked(pattern, "A path") != pattern or " " in pattern:
            raise Refusal(f"Give one path at a time, with ? for a space in it, not {str(pattern)[:80]!r}.")
        pattern_check(pattern)
    return "\n".join(patterns)


def measured_codes_check(dimension: values.Dimension) -> None:
    in_use = [code for code in dimension.walk() if code.state == Code.State.ACTIVE]
    patterns_text([pattern for code in in_use for pattern in code.paths.splitlines()])
    if field_of(dimension):
        if not in_use:
            raise Refusal(
                f"{dimension.name or 'The dimension'} needs at least one code, named as a value of the field."
            )
        return
    if dimension.kind == Dimension.Kind.CODES and not any(code.paths for code in in_use):
        raise Refusal(f"{dimension.name or 'The dimension'} needs at least one code with paths.")
    without_paths = [code for code in in_use if not code.paths and not dimension.children(code.id)]
    if dimension.measure == "has_test" and [code.parent_id for code in without_paths] != [None]:
        raise Refusal("One top-level code, such as No, must have no paths. It takes the fixes without a test.")
    if dimension.measure != "has_test" and without_paths:
        raise Refusal(f"{without_paths[0].name} has no paths, so no fix could count under it.")


def depth_check(name: str, depth: int) -> None:
    if depth > DEEPEST_CODE:
        raise Refusal(f"{name} would lie {depth} levels deep. The limit is {DEEPEST_CODE}.")


def code_checked(
    *, dimension: Dimension, name: str, parent: Code | None, is_taken: Callable[[str], object], **options: Any
) -> Code:
    """Not saved yet. `options` are further fields of the code."""
    name = name_checked(name, "A code's name")
    if dimension.kind != Dimension.Kind.CODES:
        raise Refusal(f"{dimension.name} takes a plain value, not codes.")
    if options.get("paths") and not dimension.measure:
        raise Refusal(f"{name} can have paths only in a measured dimension. Add `measure: component` to {dimension}.")
    if parent and (parent.dimension_id != dimension.id or parent.merged_into_id):
        raise Refusal(f"{parent.name} is not a code of {dimension.name}.")
    if is_taken(name):
        raise Refusal(f"{parent or dimension} already has a code named {name!r}.")
    depth, above = 1, parent
    while above:
        depth, above = depth + 1, above.parent
    depth_check(name, depth)
    code = Code(dimension=dimension, parent=parent, name=name, **options)
    text_check(code.definition + code.example, "A definition with its example")
    return code


def code_add(*, dimension: Dimension, name: str, parent: Code | None = None, **options: Any) -> Code:
    is_taken = partial(dimension.codes.named, parent=parent)
    code = code_checked(dimension=dimension, name=name, parent=parent, is_taken=is_taken, **options)
    code.save()
    return code
