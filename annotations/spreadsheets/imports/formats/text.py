"""The lines of a text file."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from annotations.spreadsheets.imports.formats import sheets
from annotations.spreadsheets.imports.formats.sheets import MEGABYTE, long_cell_refusal
from annotations.spreadsheets.imports.remedies import remedy
from bugstudy.errors import Refusal, Solution

LONGEST_LINE = 8 * sheets.LONGEST_CELL
BLOCK = 2**15
# A word with a letter beyond ASCII, in any encoding that has ASCII in it.
FOREIGN_WORD = re.compile(rb"[A-Za-z]*(?:[\x80-\xff][\x40-\xff]?)+[A-Za-z]*")


def text_lines(path: Path, encoding: str, longest: int = LONGEST_LINE) -> Iterator[str]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            # Checking many lines at once takes half the time.
            block = file.read(BLOCK).removeprefix("\ufeff")
            while block:
                block += (rest := file.readline(longest))
                if "\0" in block:
                    raise Refusal("The file holds NUL bytes, so it is UTF-16 or is not text.", remedy("utf_16"))
                if len(rest) >= longest - 1:
                    raise long_cell_refusal("The file")
                yield from io.StringIO(block, newline="")
                block = file.read(BLOCK)
    except LookupError as error:
        raise Refusal(f"There is no encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from error
    except UnicodeError as error:
        name = encoding.removesuffix("-sig").upper()
        raise Refusal(f"The file's encoding is not {name}.", *_encoding_hints(path)) from error


def _encoding_hints(path: Path) -> list[Solution]:
    """How the file would read in the likely encodings. Only the user can tell which is right."""
    with path.open("rb") as file:
        start = file.read(20 * MEGABYTE)
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return [remedy("utf_16")]
    words = [found[0] for found in islice(FOREIGN_WORD.finditer(start), 50)]
    # Western words have an accent here and there. Other scripts fill whole words.
    is_western = 2 * sum(byte < 128 for word in words for byte in word) >= sum(map(len, words)) or all(
        len(word) == 1 for word in words
    )
    hints = []
    for encoding in ["cp1252"] if is_western else ["gbk", "cp932", "cp949", "cp1251"]:
        with suppress(UnicodeError, IndexError):
            read = [word.decode(encoding) for word in words]
            hints.append(remedy("encoding", (encoding, read[0][:30])))
    return [*hints[:1], remedy("other_encoding")]


def line_count(path: Path) -> int:
    """Tells quickly that a file is within the limit of rows."""
    with path.open("rb") as file:
        return sum(chunk.count(b"\n") or chunk.count(b"\r") for chunk in iter(lambda: file.read(MEGABYTE), b""))
