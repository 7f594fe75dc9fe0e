"""Codes that look like slips, or like several values in one cell."""

import re
from collections import Counter

from annotations.spreadsheets.imports.codes import DraftDimension, Node
from annotations.spreadsheets.imports.headers import listed, loose_key, nearest
from annotations.spreadsheets.imports.mapping import USUAL_SEPARATORS
from annotations.spreadsheets.imports.remedies import Remedy
from annotations.spreadsheets.imports.reports import Remarks
from bugstudy.wording import counted

# These stand in so many names that they are doubted only between two codes.
RARER_SEPARATORS = "/+&"


def code_doubts(dimension: DraftDimension, warnings: Remarks) -> None:
    if dimension.draft.is_export:
        return
    codes, name, key = list(dimension.root.below()), dimension.dimension.name, dimension.dimension.key
    several = _several(codes)
    if new := [node for node in several if node.is_new]:
        signs = "".join(sorted({several[node] for node in new}))
        signs += ",;|" * bool(signs and not all(several[node] for node in new))
        option = f"'{key}={signs}'" if signs else key
        warnings.add(
            f"{name} seems to have several values in a cell, in {_rows(new)}, such as {_names(new)}. Each such cell is "
            "read as ONE code, so the counts of its values are too low.",
            remedies=(Remedy("split_again", option),),
        )
    if dimension.split and (
        whole := [node for node in several if not node.is_new and several[node] in dimension.split]
    ):
        warnings.add(
            f"{name} is not split in {_rows(whole)}, as the study has codes of these names: {_names(whole)}. If an "
            "earlier import made them, undo it first."
        )
    if dimension.has_child_column and (repeats := _children_named_like_parents(dimension.root)):
        warnings.add(
            f"A second column of {name} is read as the child of the first, which gives codes such as "
            f"{listed((node.path_name for node in repeats), 2)}. If the columns are two raters', name the rater of "
            "each. They may also hold two values.",
            remedies=(Remedy("split_again", key),),
        )
    single = [node for node in codes if node not in several]
    for place, node in enumerate(single):
        if node.is_new:
            earlier = [other.best_name for other in single[:place] if other.parent is node.parent]
            match = nearest(node.name, earlier[:200], 0.85)
            if match and re.sub(r"\D", "", match) == re.sub(r"\D", "", node.name):
                warnings.add(f"{node.best_name!r} and {match!r} are two codes of {name}. Merge them if one.")


def _several(codes: list[Node]) -> dict[Node, str]:
    """The file's codes whose parts also stand elsewhere, each with its separator unless that is a usual one."""

    def parts(node: Node, signs: str) -> set[str]:
        texts = node.cells or [node.name]
        return {loose_key(part) for text in texts for part in re.split(f"[{re.escape(signs)}]", text)} - {""}

    names = {loose_key(node.name) for node in codes}
    uses = Counter(part for node in codes for part in parts(node, USUAL_SEPARATORS))
    several = {}
    for node in (node for node in codes if node.cells):
        own = parts(node, USUAL_SEPARATORS)
        if len(own) > 1 and any(uses[part] > 1 for part in own):
            several[node] = ""
        for sign in RARER_SEPARATORS:
            if len(own := parts(node, sign)) > 1 and own <= names:
                several.setdefault(node, sign)
    return several


def _children_named_like_parents(root: Node) -> list[Node]:
    """Empty unless most new children are: `Other` may well stand at both levels."""
    children = [(key, node) for top in root.children.values() for key, node in top.children.items() if node.is_new]
    repeats = [node for key, node in children if key in root.children]
    return repeats if 2 * len(repeats) > len(children) else []


def _rows(codes: list[Node]) -> str:
    return counted(sum(node.cells.total() for node in codes), "row")


def _names(codes: list[Node]) -> str:
    return listed((node.best_name for node in codes), 2)
