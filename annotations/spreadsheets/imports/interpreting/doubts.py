"""Codes that may be none: a word for no label, several values in one cell, or a slip."""

import re
from collections import Counter
from collections.abc import Iterable

from annotations.spreadsheets.imports.cells import pieces_of
from annotations.spreadsheets.imports.codes import DraftDimension, Node
from annotations.spreadsheets.imports.mapping import USUAL_SEPARATORS, Mapping
from annotations.spreadsheets.imports.names import listed, loose_key, nearest
from annotations.spreadsheets.imports.plans import Plan
from annotations.spreadsheets.imports.remedies import remedy
from bugstudy.wording import counted

# Few names hold these.
CLEAR_SEPARATORS = ";|；、｜"
# These are doubted where one of the parts also stands elsewhere.
LIKELY_SEPARATORS = USUAL_SEPARATORS + "#+"
# These stand in so many names that they are doubted only between two codes.
RARER_SEPARATORS = "/&"
MOST_LITERALS = 5


def code_doubts(dimension: DraftDimension, mapping: Mapping, plan: Plan) -> None:
    draft, name = dimension.draft, dimension.dimension.name
    if draft.is_export:
        return
    codes = list(dimension.root.below())
    for node in (node for node in codes if node.is_new and draft.may_be_missing(node.name)):
        text = (node.best_name,)
        cause = f"{node.best_name!r} may be a code, or stand where there is no label."
        plan.questions.add(cause, remedies=(remedy("missing", text), remedy("literal", text)))
    several = _several([node for node in codes if not draft.is_literal(node.name)])
    if not any(draft.existing_key(given) == dimension.dimension.key for given in mapping.unsplit):
        _several_ask(dimension, {node: signs for node, signs in several.items() if node.is_new}, plan)
    if whole := [node for node, signs in several.items() if not node.is_new and set(signs) <= set(dimension.split)]:
        plan.warnings.add(
            f"{name} is not split in {_rows(whole)}, as the study has codes of these names: {_names(whole)}."
        )
    single = [node for node in codes if node not in several]
    for place, node in enumerate(single):
        if node.is_new:
            earlier = [other.best_name for other in single[:place] if other.parent is node.parent]
            match = nearest(node.name, earlier[:200], 0.85)
            if match and re.sub(r"\D", "", match) == re.sub(r"\D", "", node.name):
                plan.warnings.add(f"{node.best_name!r} and {match!r} are two codes of {name}. Merge them if one.")


def _several_ask(dimension: DraftDimension, several: dict[Node, str], plan: Plan) -> None:
    name, key = dimension.dimension.name, dimension.dimension.key
    unsplit = remedy("unsplit", (key,))
    if several:
        signs = set("".join(several.values()))
        if dimension.dimension.allows_many and not dimension.split:
            signs |= set(",;|")
        option = key if signs <= set(USUAL_SEPARATORS) else f"{key}={''.join(sorted(signs - {chr(10)}))}"
        literal = remedy("literal", tuple(node.best_name for node in several))
        split = remedy("splits", (option, key) if option != key and "\n" in signs else (option,))
        plan.questions.add(
            f"{name} seems to hold several codes in a cell, in {_rows(several)}, such as {_names(several)}.",
            remedies=(split, literal if len(several) <= MOST_LITERALS else unsplit),
        )
        _whole_names_ask(dimension, several, "".join(signs & set(RARER_SEPARATORS)), plan)
    elif dimension.has_child_column and (repeats := _children_named_like_parents(dimension.root)):
        plan.questions.add(
            f"A second column of {name} would be the child of the first, which gives codes such as "
            f"{listed((node.path_name for node in repeats), 2)}.",
            remedies=(remedy("splits", (key,)), unsplit, remedy("raters")),
        )


def _whole_names_ask(dimension: DraftDimension, several: dict[Node, str], signs: str, plan: Plan) -> None:
    """A split at the slash of `Crash / Hang` would also part `Wrong save/reload`."""
    codes = [node for node in dimension.root.below() if node not in several]
    keys = {loose_key(node.name) for node in codes}
    parts = {node.best_name: pieces_of(node.name, signs)[::2] for node in codes if node.is_new and signs}
    names = [name for name, own in parts.items() if own[1:] and keys.isdisjoint(map(loose_key, own))]
    if names := [name for name in names if not dimension.draft.is_literal(name)]:
        plan.questions.add(
            f"A split of {dimension.dimension.name} would also part {listed(names, 3)}.",
            remedies=(remedy("literal", tuple(names)), remedy("splits", (f"{dimension.dimension.key}={signs}",))),
        )


def _several(codes: list[Node]) -> dict[Node, str]:
    """The file's codes that look like several, each with the signs between them."""

    def parts(node: Node, signs: str) -> set[str]:
        texts = (text.replace("++", "pp") for text in node.cells or [node.name])
        return {loose_key(part) for text in texts for part in pieces_of(text, signs)[::2]} - {""}

    names = {loose_key(node.name) for node in codes}
    uses = Counter(part for node in codes for part in parts(node, LIKELY_SEPARATORS))
    several = {}
    for node in (node for node in codes if node.cells):
        is_shared = any(uses[part] > 1 for part in parts(node, LIKELY_SEPARATORS))
        doubted = LIKELY_SEPARATORS if is_shared else CLEAR_SEPARATORS
        signs = [sign for sign in doubted if len(parts(node, sign)) > 1]
        signs += [sign for sign in RARER_SEPARATORS if len(own := parts(node, sign)) > 1 and own <= names]
        if signs:
            several[node] = "".join(signs)
    return several


def _children_named_like_parents(root: Node) -> list[Node]:
    """Empty unless most new children are: `Other` may well stand at both levels."""
    children = [(key, node) for top in root.children.values() for key, node in top.children.items() if node.is_new]
    repeats = [node for key, node in children if key in root.children]
    return repeats if 2 * len(repeats) > len(children) else []


def _rows(codes: Iterable[Node]) -> str:
    return counted(sum(node.cells.total() for node in codes), "row")


def _names(codes: Iterable[Node]) -> str:
    return listed((node.best_name for node in codes), 2)
