"""The values of measured dimensions."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from annotations.evidence.measuring.facts import NUMBERS, Facts, File
from annotations.evidence.measuring.field_values import codes_of_values
from annotations.evidence.measuring.placing import left_out, placer
from bugstudy.analysis.codebook import Codebook, Dimension
from bugstudy.analysis.measures import Measured, field_of, open_counterpart

# By candidate id. One that is absent has no value.
Values = Mapping[int, Measured]
ALL_LINES = Dimension(0, "lines", "Lines changed", kind="number", measure="lines")


def measured_dimensions(codebook: Codebook) -> list[Dimension]:
    return [dimension for dimension in codebook.dimensions if dimension.measure and not dimension.is_retired]


class Measurer:
    """Of some of a study's candidates. It reads nothing until it is called, and then only what the dimension needs."""

    def __init__(self, study_id: int, candidate_ids: Iterable[int]) -> None:
        self.candidate_ids = list(candidate_ids)
        self.facts = Facts(study_id, self.candidate_ids)
        self._values: dict[Dimension, Values] = {}

    def __call__(self, dimension: Dimension) -> Values:
        if dimension not in self._values:
            self._values[dimension] = self._carried(dimension) | dict(self._measured(dimension))
        return self._values[dimension]

    def changed_lines(self) -> Values:
        """The lines that each whole fix adds and deletes."""
        return self(ALL_LINES)

    def counted_files(self, dimension: Dimension) -> dict[int, list[File]]:
        is_left_out, whole = left_out(dimension.without), self._all_files(dimension)
        return {id: [file for file in files if not is_left_out(file.path)] for id, files in whole.items()}

    def field_values(self, dimension: Dimension) -> dict[int, list[str]]:
        """For a dimension that reads a tracker's field, what the tracker gives."""
        key = field_of(dimension)
        return {id: fields[key] for id, fields in self.facts.fields.items() if key in fields}

    def _all_files(self, dimension: Dimension) -> dict[int, list[File]]:
        return self.facts.files_with_hunks if dimension.measure == "hunks" else self.facts.files

    def _carried(self, dimension: Dimension) -> dict[int, Measured]:
        """What a package gave in place of private paths. It holds only while the dimension is defined as it was."""
        given = {id: facts["measured"] for id, facts in self.facts.carried.items() if "measured" in facts}
        key, ids = _definition(dimension) if given else "", [code.id for code in dimension.walk()]
        return {
            id: tuple(ids[place] for place in value if place < len(ids)) if isinstance(value, list) else value
            for id, values in given.items()
            if (value := values.get(key)) is not None and isinstance(value, list) == (dimension.kind == "codes")
        }

    def _measured(self, dimension: Dimension) -> Values:
        if dimension.measure in NUMBERS:
            return self.facts.number(dimension.measure)
        if field_of(dimension):
            return {id: codes_of_values(dimension, values) for id, values in self.field_values(dimension).items()}
        files = self.counted_files(dimension)
        if dimension.kind == "codes":
            place, order = placer(dimension), _places(dimension)
            placed = ((id, [(place(file.path), file) for file in each]) for id, each in files.items())
            return {id: _codes(dimension, order, each) for id, each in placed}
        sizes = {id: _size(dimension.measure, each) for id, each in files.items()}
        # Where the evidence has only paths, the fixes that change nothing but tests would be the only ones with a size.
        whole = self._all_files(dimension)
        return {
            id: size
            for id, size in sizes.items()
            if size is not None and (files[id] or _size(dimension.measure, whole[id]) is not None)
        }


def _size(measure: str, files: list[File]) -> int | None:
    if measure == "files":
        return len({file.path for file in files})
    counts = [getattr(file, measure) for file in files if not file.is_binary]
    return None if None in counts or (files and not counts) else sum(counts)


def _places(dimension: Dimension) -> dict[int, int]:
    """Give each code's place in the codebook, by its id."""
    return {code.id: place for place, code in enumerate(dimension.walk())}


def _codes(dimension: Dimension, order: Mapping[int, int], placed: list[tuple[int | None, File]]) -> tuple[int, ...]:
    """Choose a fix's codes from those of its files. `order` has each code's place in the codebook."""
    is_test = dimension.measure == "has_test"
    files = Counter(code_id for code_id, file in placed if code_id and not (is_test and file.status == "removed"))
    if is_test and not files:
        return tuple(
            code.id
            for code in dimension.children()
            if code.state == "active" and not (code.paths or dimension.children(code.id))
        )
    if len(files) < 2:
        return tuple(files)
    in_order = sorted(files, key=order.__getitem__)
    if dimension.allows_many:
        return tuple(in_order)
    lines = {code_id: sum(file.lines or 0 for each, file in placed if each == code_id) for code_id in files}
    return (max(in_order, key=lambda code_id: (files[code_id], lines[code_id])),)


def _definition(dimension: Dimension) -> str:
    """A checksum of all that decides a dimension's values. Ids do not, and names only where it reads a field."""
    codes = [(len(dimension.path(code.id)), code.paths, code.state) for code in dimension.walk()]
    parts = [dimension.measure, dimension.without, dimension.allows_many, codes]
    parts += [[code.name for code in dimension.walk()]] if field_of(dimension) else []
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def carried_values(measurer: Measurer, codebook: Codebook) -> dict[int, dict[str, Any]]:
    """By candidate id, the values that rest on paths or fields, for a package that leaves those out."""
    carried: dict[int, dict[str, Any]] = defaultdict(dict)
    for dimension in (ALL_LINES, *measured_dimensions(codebook)):
        key, places = _definition(dimension), _places(dimension)
        for id, value in measurer(dimension).items() if dimension.measure not in NUMBERS else ():
            carried[id][key] = [places[code_id] for code_id in value] if isinstance(value, tuple) else value
    return carried


def frozen(measurer: Callable[[Dimension], Values], codebook: Codebook) -> dict[int, dict[str, Any]]:
    """By candidate id and key, as a snapshot keeps them.

    Codes go by their place in the snapshot's codebook, which the new ids of a package leave alone.
    """
    kept: dict[int, dict[str, Any]] = defaultdict(dict)
    measured = measured_dimensions(codebook)
    for dimension in (*measured, *filter(None, map(open_counterpart, measured))):
        places = {code.id: place for place, code in enumerate(dimension.codes)}
        for id, value in measurer(dimension).items():
            kept[id][dimension.key] = [places[code_id] for code_id in value] if isinstance(value, tuple) else value
    return kept


def thawed(dimension: Dimension, value: Any) -> Measured:
    return tuple(dimension.codes[place].id for place in value) if dimension.kind == "codes" else value + 0
