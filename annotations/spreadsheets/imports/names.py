"""Compare and list names as people type them."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff\u00ad]")


def tidy(text: str) -> str:
    """Without stray or invisible spaces, and with accents in their usual form."""
    return " ".join((text if text.isascii() else unicodedata.normalize("NFC", INVISIBLE.sub("", text))).split())


def loose_key(text: str) -> str:
    key = tidy(text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold()
    if key[-1:] == "." and key[-2:-1].isalpha():
        return key[:-1]
    # pandas writes 1 as 1.0 in a column that has an empty cell.
    return key[:-2] if key.endswith(".0") and key[:-2].removeprefix("-").isdecimal() else key


def nearest(name: str, names: Iterable[str], cutoff: float = 0.5) -> str | None:
    by_key = {loose_key(other): other for other in names}
    return next((by_key[key] for key in get_close_matches(loose_key(name)[:200], by_key, 1, cutoff)), None)


def listed(names: Iterable[str], most: int = 40) -> str:
    quoted = [repr(name[:60]) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")
