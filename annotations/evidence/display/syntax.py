"""Colour code, line by line, without changing a character of it."""

import re
from functools import cache, lru_cache
from html import escape
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename, get_all_lexers
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType

from annotations.evidence.display.effort import Effort

# Lexers are regular expressions, and some take minutes over a minified line.
LONGEST_COLOURED_LINE = 400
LONG_GAP = re.compile(r"(?<!\s)\s{100}")
# Nothing can stop a lexer inside one match. Only these, which benchmarks/stalls tries, colour a comment's listing.
LISTING_LANGUAGES = frozenset(
    [
        "bash",
        "c",
        "cmake",
        "console",
        "cpp",
        "csharp",
        "cuda",
        "diff",
        "go",
        "ini",
        "java",
        "javascript",
        "json",
        "julia",
        "kotlin",
        "llvm",
        "lua",
        "php",
        "pycon",
        "pytb",
        "python",
        "r",
        "ruby",
        "rust",
        "scala",
        "sql",
        "swift",
        "toml",
        "typescript",
        "xml",
        "yaml",
    ]
)
COLOURS = [
    (Comment.Preproc, "keyword"),
    (Comment.PreprocFile, "string"),
    (Comment, "remark"),
    (String, "string"),
    (Number, "constant"),
    (Keyword, "keyword"),
    (Name.Builtin, "constant"),
    (Name.Function, "name"),
    (Name.Class, "name"),
    (Name.Decorator, "name"),
    (Name.Tag, "name"),
]

# A line as (colour, text) pieces.
Pieces = list[tuple[str, str]]


def lexer_for_file(filename: str) -> Lexer | None:
    path = PurePosixPath(filename)
    # A ".txt" may be CMakeLists.txt, and a ".h" is as often C++ as C.
    return _lexer_for_pattern(
        path.name if path.suffix in ("", ".txt") else "x" + {".h": ".hpp"}.get(path.suffix, path.suffix)
    )


@lru_cache(maxsize=512)
def _lexer_for_pattern(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found() if found else None


def lexer_for_language(language: str) -> Lexer | None:
    return _listing_lexer(language) if language in _listing_languages() else None


@cache
def _listing_languages() -> frozenset[str]:
    known = (aliases for _, aliases, _, _ in get_all_lexers(plugins=False))
    return frozenset(alias for aliases in known if not LISTING_LANGUAGES.isdisjoint(aliases) for alias in aliases)


@cache
def _listing_lexer(language: str) -> Lexer:
    return find_lexer_class_by_name(language)()


@lru_cache(maxsize=512)
def _colour(kind: _TokenType) -> str:
    return next((colour for family, colour in COLOURS if kind in family), "")


def coloured_lines(lines: list[str], lexer: Lexer | None, effort: Effort) -> list[Pieces]:
    """The lines that `effort` does not reach stay plain."""
    pieces = [[("", line)] for line in lines]
    if lexer is None or any(len(line) > LONGEST_COLOURED_LINE or LONG_GAP.search(line) for line in lines):
        return pieces
    # Some lexers take cubic time over a run of blank lines.
    filled = [place for place, line in enumerate(lines) if line.strip()]
    coloured: list[Pieces] = [[]]
    for _, kind, text in lexer.get_tokens_unprocessed("".join(f"{lines[place]}\n" for place in filled)):
        first, *rest = text.split("\n")
        coloured[-1].append((_colour(kind), first))
        coloured.extend([(_colour(kind), part)] for part in rest)
        if effort.is_spent():
            break
    for place, line in zip(filled, coloured, strict=False):
        # A few lexers drop or add text.
        if "".join(text for _, text in line) == lines[place]:
            pieces[place] = line
    return pieces


def pieces_html(pieces: Pieces, changed: range = range(0)) -> str:
    """`changed` are the positions of characters to mark."""
    if not changed:
        return "".join(
            f'<span class="syntax-{colour}">{escape(text)}</span>' if colour else escape(text)
            for colour, text in pieces
            if text
        )
    before, marked, after = (
        pieces_html(_slice(pieces, start, stop))
        for start, stop in ((0, changed.start), (changed.start, changed.stop), (changed.stop, None))
    )
    return f"{before}<mark>{marked}</mark>{after}"


def _slice(pieces: Pieces, start: int, stop: int | None) -> Pieces:
    kept, position = [], 0
    for colour, text in pieces:
        kept.append((colour, text[max(start - position, 0) : None if stop is None else max(stop - position, 0)]))
        position += len(text)
    return kept
