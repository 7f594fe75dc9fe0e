"""The ways in which people write lists, tick marks and nothing in a cell."""

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import dropwhile
from typing import Any

from bugstudy.errors import Refusal

# What R, pandas, databases and people put where there is no label. "None" and "unknown" are answers.
PLACEHOLDER = re.compile(r"[-–—−_.?/\\？－]+|n\.?/?a\.?|<na>|nan|null|\(null\)|\\n|tbd|\((blank|empty)\)", re.I)
# Spreadsheets' error values, with #N/A as some languages write it.
ERROR_VALUE = re.compile(r"\s*#(N/[AD]|NV|N/B|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!|ERROR!)\s*", re.I)
TICKED = {"1", "x", "✓", "✔", "✔️", "√", "☑", "✅", "*", "+", "•", "●", "y", "yes", "true", "t", "是"}
UNTICKED = {"0", "☐", "n", "no", "false", "f", "-", "–", "否"}
MARKS = TICKED | UNTICKED
MOST_PIECES = 2000

Path = tuple[str, ...]


def stripped(pieces: list[str]) -> Path:
    return tuple(filter(None, map(str.strip, pieces)))


def are_marks(keys: Iterable[str]) -> bool:
    """Whether a column says yes and no, apart from a few slips, or totals under the marks."""
    filled = list(filter(None, keys))
    figures = list(dropwhile(MARKS.__contains__, filled))
    has_totals = 2 * len(figures) < len(filled) and not any(map(str.isalpha, "".join(figures)))
    return has_totals or sum(key in MARKS for key in filled) > 0.75 * len(filled)


@cache
def _separators(signs: str) -> re.Pattern[str]:
    return re.compile(rf"\([^()]*\)|（[^（）]*）|([{re.escape(signs)}])")


def pieces_of(text: str, signs: str) -> list[str]:
    """The text between the signs, with the signs at the odd places. What stands in round brackets stays whole."""
    pieces: list[str] = []
    start = 0
    for found in _separators(signs).finditer(text):
        if found[1] and len(pieces) < MOST_PIECES:
            pieces += [text[start : found.start()], found[1]]
            start = found.end()
    return [*pieces, text[start:]]


def listed_paths(text: str) -> list[Path] | None:
    """A list of names or of paths: as JSON, Python or Label Studio write it, or in plain brackets. Else None."""

    def paths(value: Any) -> list[Path]:
        if isinstance(value, dict):
            inner = value.get("taxonomy", value.get("choices"))
            return paths(inner if isinstance(inner, list) else [inner])
        found: list[Path] = []
        for entry in sorted(value, key=str) if isinstance(value, set) else value:
            names = entry if isinstance(entry, list) else [entry]
            if isinstance(entry, dict):
                found += paths(entry)
            elif not all(isinstance(name, str | int | float) for name in names):
                raise Refusal(f"{text[:80]!r} is JSON, but not a list of codes or of paths.")
            elif path := stripped([str(name) for name in names]):
                found.append(path)
        return found

    if text == "set()":
        return []
    if not re.match(r"[\[{【]|\(['\"]", text):
        return None
    for parse in (json.loads, ast.literal_eval) if len(text) < 10_000 else (json.loads,):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(value := parse(text), list | set | tuple | dict):
                return paths(value)
    if inner := re.fullmatch(r"[\[{【]([^\[\]{}【】]*)[\]}】]", text):
        return [tuple(name.split(" > ")) for name in stripped(pieces_of(inner[1], ",;，；、")[::2])]
    return None
