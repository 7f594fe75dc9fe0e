"""Find this machine's fonts for scripts that the figures' own font lacks."""

import unicodedata
from functools import cache, lru_cache
from pathlib import Path

from bugstudy.analysis.figures.style import FONT

MOST_NAMED = 3


def fallback_fonts(text: str) -> tuple[tuple[str, ...], str]:
    """The families that the text needs, and a sentence on the characters that no font has, if any."""
    own = _own_characters()
    lacking = {sign for sign in text if ord(sign) not in own and unicodedata.category(sign) not in ("Cc", "Cf")}
    families, missing = _covering(frozenset(lacking)) if lacking else ((), frozenset())
    if not missing:
        return families, ""
    examples = ", ".join(f"U+{ord(sign):04X}" for sign in sorted(missing)[:MOST_NAMED])
    return families, (
        f"Some characters are shown as boxes, since this machine has no font for them ({examples}). "
        "Install one, such as Noto Sans for that script, and restart BugStudy."
    )


@cache
def _own_characters() -> frozenset[int]:
    from matplotlib import font_manager

    return frozenset(font_manager.get_font(font_manager.findfont(FONT)).get_charmap())


def system_fonts() -> list[str]:
    """Asked of the system, since matplotlib's own list is as old as its first run."""
    from matplotlib import font_manager

    return font_manager.findSystemFonts()


@lru_cache(maxsize=100)
def _covering(lacking: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    from matplotlib import font_manager, ft2font

    found = []
    for path in system_fonts():
        try:
            font = ft2font.FT2Font(path)
            covered = {sign for sign in lacking if font.get_char_index(ord(sign))}
            # Colour emoji are pictures, which cannot be set as type.
            if covered and font.scalable and ft2font.FaceFlags.COLOR not in font.face_flags:
                entry = font_manager.ttfFontProperty(font)
                is_plain = entry.style == "normal" and entry.weight in (400, "normal")
                order = (not is_plain, -len(covered), "Sans" not in entry.name, Path(path).name)
                found.append((order, path, entry.name, covered))
        except (OSError, RuntimeError):
            continue
    families = []
    for _, path, family, covered in sorted(found):
        # These have a placeholder for every character.
        if covered & lacking and "lastresort" not in family.replace(" ", "").lower():
            font_manager.fontManager.addfont(path)
            families.append(family)
            lacking -= covered
    return tuple(families), lacking
