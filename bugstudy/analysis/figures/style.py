"""How figures look. Series differ in lightness and hatching as well as in hue."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

INK, MUTED, FAINT = "#1b2229", "#56606b", "#d9dde1"
# From Paul Tol's schemes for colour-blind readers, ordered so that neighbours differ in lightness.
COLOURS = ["#004488", "#eecc66", "#bb5566", "#bbddee", "#225522", "#ee99aa", "#997700"]
HATCHES = ["", "", "", "////", "....", "\\\\\\\\", "xxxx"]
FONT = "DejaVu Sans"
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "text.color": INK,
    "axes.edgecolor": "#6b747d",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "hatch.linewidth": 0.5,
    "legend.frameon": False,
    # A dollar sign in a code's name is not mathematics.
    "text.parse_math": False,
    # Text is then as wide in every format as it was measured.
    "text.hinting": "no_hinting",
    # Publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
    # With no date either, the same table gives the same bytes.
    "svg.hashsalt": "bugstudy",
}


# matplotlib's settings are global, and the web server has threads.
_lock = threading.RLock()


@contextmanager
def printing() -> Iterator[None]:
    """`STYLE` on top of the user's own settings."""
    from matplotlib import rc_context

    with _lock, rc_context(STYLE), warnings.catch_warnings():
        # The figure's footer says so.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@contextmanager
def styled(fallback_fonts: Sequence[str] = ()) -> Iterator[None]:
    """With none of the user's own settings."""
    import matplotlib.style

    families = [FONT, *fallback_fonts]
    with _lock, matplotlib.style.context(["default", {"font.family": families}]), printing():
        yield


def series_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index], "hatch": HATCHES[index], "edgecolor": INK, "linewidth": 0.4}
