"""Agreement from round to round."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from annotations.access.viewer import Viewer
from annotations.models import Round, Study
from bugstudy.analysis.agreement import Estimate
from bugstudy.analysis.agreement_plot import rounds_figure
from bugstudy.analysis.figures import figure_bytes
from findings.agreement.measures import Measure
from findings.agreement.ratings import Ratings, Scope
from findings.agreement.selectors import agreement_notices, measures_of, round_notices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_TITLE = "Agreement from round to round"


def measures_by_round(ratings: Ratings) -> tuple[dict[str, str], dict[Round, dict[str, Measure]]]:
    """The names by key of what has a figure in some round, and the measures of each round with two or more raters."""
    rounds = {
        round: {measure.key: measure for measure in measures_of(ratings, Scope(round))}
        for round in ratings.rounds
        if len(ratings.rater_ids(Scope(round))) > 1
    }
    measures = (measure for by_key in rounds.values() for measure in by_key.values())
    return {measure.key: measure.name for measure in measures if measure.headline.value is not None}, rounds


def agreement_figure(viewer: Viewer) -> "Figure":
    return _figure(viewer.study, *measures_by_round(Ratings(viewer)), agreement_notices(viewer.study))


def renamed_agreement_figure(
    ratings: Ratings, round_names: Mapping[int, str], provenance: list[str], reworded: Callable[[str], str]
) -> "Figure | None":
    """With a package's own words for the rounds, by id, the labels' origin and the dimensions. None if empty.

    It renames the rounds of `ratings`, so it comes after their other uses.
    """
    study = ratings.study
    names, rounds = measures_by_round(ratings)
    names = {key: reworded(name) for key, name in names.items()}
    for round in ratings.rounds:
        round.name = round_names[round.id]
    return _figure(study, names, rounds, provenance + round_notices(study, ratings.rounds)) if names else None


def _figure(
    study: Study, names: dict[str, str], rounds: dict[Round, dict[str, Measure]], notices: list[str]
) -> "Figure":
    series: dict[str, dict[int, Estimate]] = {key: {} for key in names}
    coefficients = set()
    for place, measures in enumerate(rounds.values()):
        for key, measure in measures.items():
            if measure.headline.value is not None and measure.has_threshold:
                series[key][place] = measure.headline
                coefficients.add(measure.headline_name)
    return rounds_figure(
        [Scope(round).title for round in rounds],
        [(names[key], estimates) for key, estimates in series.items() if estimates],
        study.kappa_threshold,
        "Kappa, or alpha for more than two raters" if len(coefficients) > 1 else next(iter(coefficients), "Kappa"),
        " ".join(["Bars are 95% intervals.", *notices]),
    )


def agreement_figure_render(viewer: Viewer, format: str) -> bytes:
    """`format` is a key of `FIGURE_TYPES`. The same ratings give the same bytes."""
    return figure_bytes(agreement_figure(viewer), FIGURE_TITLE, format)
