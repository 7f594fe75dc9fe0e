"""Agreement from round to round, as a figure."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from textwrap import fill, shorten
from typing import TYPE_CHECKING

from bugstudy.analysis.agreement import Estimate
from bugstudy.analysis.figures import styled
from bugstudy.analysis.renderers import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours. The markers tell the lines apart in grey.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00"]
MARKERS = "osD^vPX"


@styled()
def rounds_figure(
    rounds: Sequence[str], series: Sequence[tuple[str, Mapping[int, Estimate]]], threshold: float, label: str, note: str
) -> "Figure":
    """Each series is a dimension's name with its estimates, by the round's place in `rounds`."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.4), layout="constrained")
    axes = figure.subplots()
    handles = []
    for number, ((_, estimates), colour, marker) in enumerate(zip(series, cycle(COLOURS), cycle(MARKERS))):
        shift = (number - (len(series) - 1) / 2) * 0.3 / len(series)
        places = [place + shift for place in estimates]
        values = [estimate.value or 0 for estimate in estimates.values()]
        handles += axes.plot(places, values, color=colour, marker=marker, markersize=5, linewidth=1.3, clip_on=False)
        lows, highs = ([getattr(estimate, end) for estimate in estimates.values()] for end in ("ci_low", "ci_high"))
        axes.vlines(places, lows, highs, color=colour, linewidth=0.8, alpha=0.7)
    handles.append(axes.axhline(threshold, color="#555555", linestyle="--", linewidth=0.9))
    names = [*(fill(printable(name), 24) for name, _ in series), f"Threshold {threshold:g}"]
    figure.legend(handles, names, loc="outside right upper")
    ticks = [shorten(printable(name), 40, placeholder="…") for name in rounds]
    if len(rounds) > 6:
        axes.set_xticks(range(len(rounds)), ticks, fontsize=8, rotation=35, ha="right")
    else:
        axes.set_xticks(range(len(rounds)), [fill(tick, 14) for tick in ticks], fontsize=9)
    axes.set(xlim=(-0.5, max(len(rounds), 1) - 0.5), ylim=(min(axes.get_ylim()[0], 0), 1.02), ylabel=label)
    axes.grid(axis="y")
    axes.set_xlabel(fill(printable(note), 120), fontsize=7, color="#444444")
    return figure
