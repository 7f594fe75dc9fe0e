"""Put a name on one line, or break it into lines that fit."""

import re
from collections.abc import Callable


def printable(text: str) -> str:
    """One line, without the control characters that terminals obey and XML forbids."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]+", " ", text)


def pieces(text: str) -> list[str]:
    """What stays together: a line may end after a space, or after the signs that join the parts of a name."""
    return re.findall(r"[^ /_-]*(?:[/_-]+ *| +)|[^ /_-]+", text)


def broken(text: str, width: float, width_of: Callable[[str], float]) -> list[str]:
    """A word is broken only where it is longer than a line."""
    lines = [""]
    for piece in pieces(text):
        for part in [piece] if width_of(piece.rstrip()) <= width else piece:
            if lines[-1] and part.strip() and width_of((lines[-1] + part).rstrip()) > width:
                lines.append("")
            lines[-1] += part
    return [line.strip() for line in lines]
