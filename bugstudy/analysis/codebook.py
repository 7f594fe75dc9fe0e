"""A codebook at one moment, as plain values. Rounds and snapshots keep one, so that later changes leave them alone."""

import math
import re
import unicodedata
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from bugstudy.errors import Refusal

PATH_SEPARATOR = " > "
NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")


def name_key(name: str) -> str:
    """Names that differ only in case, spacing or how their accents are stored are the same name."""
    return " ".join(unicodedata.normalize("NFC", name.casefold()).split())


def _path_key(path: str) -> str:
    return ">".join(map(name_key, path.split(">")))


@dataclass(frozen=True)
class Code:
    id: int
    name: str
    parent_id: int | None = None
    definition: str = ""
    example: str = ""
    state: str = "active"
    merged_into_id: int | None = None
    # In a measured dimension: the patterns of its files, one a line.
    paths: str = ""

    @property
    def is_in_use(self) -> bool:
        """A code that a rater proposed is in use from the start. Nobody has to accept it."""
        return self.state in ("active", "proposed")

    @property
    def is_in_tree(self) -> bool:
        """Merged and removed codes have no place in the tree. They are kept for the records that name them."""
        return self.merged_into_id is None and self.state != "removed"


@dataclass(frozen=True)
class Dimension:
    id: int
    key: str
    name: str
    codes: tuple[Code, ...] = ()
    definition: str = ""
    kind: str = "codes"
    is_optional: bool = False
    allows_many: bool = False
    none_name: str = ""
    only_under_id: int | None = None
    is_retired: bool = False
    is_ordered: bool = False
    # A key of `measures.MEASURES`, where the value comes from the evidence and no rater is asked.
    measure: str = ""
    # The patterns of the files that the measure leaves out, one a line.
    without: str = ""

    @cached_property
    def by_id(self) -> dict[int, Code]:
        return {code.id: code for code in self.codes}

    @cached_property
    def has_numeric_codes(self) -> bool:
        """A rater's proposal, such as "unsure", does not change that."""
        top = [code for code in self.codes if code.parent_id is None and code.state in ("active", "retired")]
        return bool(top) and all(NUMBER.fullmatch(code.name) for code in top)

    @property
    def has_order(self) -> bool:
        """Whether the codes are steps of a scale, in the order of `children`."""
        return bool(self.is_ordered or self.has_numeric_codes)

    @cached_property
    def _children(self) -> dict[int | None, list[Code]]:
        children: dict[int | None, list[Code]] = {}
        for code in self.codes:
            if code.is_in_tree:
                children.setdefault(code.parent_id, []).append(code)
        if self.has_numeric_codes:
            children[None].sort(key=lambda code: float(code.name) if NUMBER.fullmatch(code.name) else math.inf)
        return children

    def children(self, code_id: int | None = None) -> list[Code]:
        """The codes under one code, or the top-level ones. Merged and removed codes are left out."""
        return self._children.get(code_id, [])

    def walk(self, code_id: int | None = None) -> list[Code]:
        """All codes below one, each parent before its children."""
        return [code for child in self.children(code_id) for code in (child, *self.walk(child.id))]

    def resolve(self, code_id: int) -> Code:
        """The code that a label on this one counts under, after merges."""
        code = self.by_id[code_id]
        return code if code.merged_into_id is None else self.resolve(code.merged_into_id)

    def path(self, code_id: int) -> list[Code]:
        """From the top level down to the code, after merges."""
        code = self.resolve(code_id)
        return [code] if code.parent_id is None else [*self.path(code.parent_id), code]

    @cached_property
    def top_ids(self) -> dict[int, int]:
        """By each code's id: that of the top-level code under which it counts."""
        return {code.id: self.path(code.id)[0].id for code in self.codes}

    def path_name(self, code_id: int) -> str:
        return PATH_SEPARATOR.join(code.name for code in self.path(code_id))

    @cached_property
    def _name_keys(self) -> list[tuple[Code, str, str]]:
        """Each code of the tree, with its path and its name in the form in which they are compared."""
        return [(code, _path_key(self.path_name(code.id)), _path_key(code.name)) for code in self.walk()]

    def code_named(self, name: str) -> Code:
        """By its path, as "API Misuse > Wrong API", or by its name where no other code has that."""
        key = _path_key(name)
        found = [code for code, path, _ in self._name_keys if path == key]
        found = found or [code for code, _, own_name in self._name_keys if own_name == key]
        if len(found) == 1:
            return found[0]
        if found:
            paths = "; ".join(self.path_name(code.id) for code in found)
            raise Refusal(f"Several codes of {self.name} are named {name[:80]!r}. Give one of these paths: {paths}.")
        if merged := next((code for code in self.codes if code.merged_into_id and _path_key(code.name) == key), None):
            raise Refusal(f"{merged.name} has been merged into {self.path_name(merged.id)}.")
        paths_by_name = {name_key(code.name): self.path_name(code.id) for code in self.walk()}
        nearest = get_close_matches(key.rpartition(">")[2][:300], paths_by_name, n=1)
        hint = f"Did you mean {paths_by_name[nearest[0]]!r}?" if nearest else "The codebook lists them."
        raise Refusal(f"{self.name} has no code named {name[:80]!r}. {hint}")

    def can_be_chosen(self, code_id: int) -> bool:
        """Raters choose among the leaves in use. A code that was only proposed does not displace its parent."""
        return (
            self.by_id[code_id].is_in_tree
            and all(code.state != "retired" for code in self.path(code_id))
            and not any(child.state == "active" for child in self.children(code_id))
        )


@dataclass(frozen=True)
class Codebook:
    dimensions: tuple[Dimension, ...]

    @cached_property
    def by_key(self) -> dict[str, Dimension]:
        return {dimension.key: dimension for dimension in self.dimensions}

    @cached_property
    def by_id(self) -> dict[int, Dimension]:
        return {dimension.id: dimension for dimension in self.dimensions}

    @cached_property
    def merges(self) -> dict[int, int]:
        """By the id of each merged code: that of the code under which it counts."""
        merged = ((dimension, code) for dimension in self.dimensions for code in dimension.codes if code.merged_into_id)
        return {code.id: dimension.resolve(code.id).id for dimension, code in merged}

    @property
    def labelled(self) -> "Codebook":
        return Codebook(tuple(dimension for dimension in self.dimensions if not dimension.measure))

    def dimension_of(self, code_id: int) -> Dimension:
        return next(dimension for dimension in self.dimensions if code_id in dimension.by_id)

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(dimension) for dimension in self.dimensions]

    @classmethod
    def from_json(cls, dimensions: list[dict[str, Any]]) -> "Codebook":
        return cls(
            tuple(
                Dimension(**fields | {"codes": tuple(Code(**code) for code in fields["codes"])})
                for fields in dimensions
            )
        )
