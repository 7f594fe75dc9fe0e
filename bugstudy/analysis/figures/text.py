"""Measure and wrap text in the current style's fonts. Lengths are in points."""

from collections.abc import Iterable
from functools import lru_cache

from bugstudy.analysis.line_breaks import broken, printable

LINE_HEIGHT = 1.25


@lru_cache(maxsize=10_000)
def _advance(sign: str, families: tuple[str, ...]) -> float:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    def ink(text: str) -> float:
        return text_to_path.get_text_width_height_descent(text, FontProperties(family=families, size=100), False)[0]

    return (ink(f"|{sign}|") - ink("||")) / 100


def width_of(texts: str | Iterable[str], size: float) -> float:
    """Of the longest line. Kerning can only make it a little shorter."""
    from matplotlib import rcParams

    families = tuple(rcParams["font.family"])
    lines = (texts if isinstance(texts, str) else "\n".join(texts)).split("\n")
    return size * max(sum(_advance(sign, families) for sign in line) for line in lines)


def height_of(texts: str | Iterable[str], size: float) -> float:
    """Of the tallest."""
    return size * LINE_HEIGHT * max(text.count("\n") + 1 for text in ([texts] if isinstance(texts, str) else texts))


def wrapped(text: str, width: float, size: float) -> str:
    """Nothing is left out: a long name takes more lines."""
    return "\n".join(broken(printable(text), width, lambda line: width_of(line, size)))
