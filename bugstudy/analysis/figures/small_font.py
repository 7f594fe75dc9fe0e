"""Embedding a font in a PDF means reading all its 6,000 glyphs, which takes longer than drawing the figure."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from bugstudy.analysis.figures.style import FONT, leading_fonts

FAMILY = "BugStudy Sans"
CHARACTERS = [*range(0x20, 0x7F), *map(ord, "–−×ρ")]


@contextmanager
def many_figures() -> Iterator[None]:
    """Figures that are drawn and saved in the block take their common characters from a small copy of the font."""
    _install()
    token = leading_fonts.set((FAMILY,))
    try:
        yield
    finally:
        leading_fonts.reset(token)


@cache
def _install() -> "tempfile.TemporaryDirectory[str]":
    """The folder lasts as long as the process."""
    from fontTools import subset
    from matplotlib import font_manager

    options = subset.Options(glyph_names=True, hinting=False, layout_features=["kern", "liga"], name_IDs=["*"])
    options.drop_tables += ["FFTM", "MATH"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes=CHARACTERS)
    folder = tempfile.TemporaryDirectory(prefix="bugstudy-font-", ignore_cleanup_errors=True)
    with subset.load_font(str(font_manager.findfont(FONT)), options) as font:
        subsetter.subset(font)
        # Its licence asks that a changed copy take another name. These are its family, full and PostScript names.
        for record in font["name"].names:
            if record.nameID in (1, 4, 6, 16):
                record.string = FAMILY.replace(" ", "") if record.nameID == 6 else FAMILY
        subset.save_font(font, path := str(Path(folder.name, "small.ttf")), options)
    font_manager.fontManager.addfont(path)
    return folder
