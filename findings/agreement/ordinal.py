"""Weighted kappa and ordinal alpha of a dimension whose codes are ordered."""

from dataclasses import replace

from bugstudy.analysis.agreement import Estimate
from bugstudy.analysis.codebook import Dimension
from bugstudy.analysis.ordinal_agreement import Weights, ordinal_alpha, weighted_kappa
from findings.agreement.measures import Category, Comparison, Measure

WEIGHTS: tuple[Weights, ...] = ("linear", "quadratic")
OFF_THE_SCALE = "Some labels have no place in the order: several codes at once, or one that is proposed or merged."


def _ordered_version(measure: Measure) -> Dimension | None:
    """The newest that the rounds closed with. Codes that were put in order later, as after an import, count too."""
    if not (closed := measure.dimension) or closed.has_order:
        return closed
    today = measure.ratings.codebook_today.by_key[measure.key]
    # Only the order comes from today. A later merge, move or retirement leaves the round's steps as they were.
    return (
        replace(today, codes=tuple(closed.by_id.get(code.id, code) for code in today.codes))
        if today.has_order
        else None
    )


def _places(measure: Measure) -> dict[Category, int] | None:
    """Each step of the scale counts, whether or not a rater chose it."""
    if not (dimension := _ordered_version(measure)):
        return None
    is_top = measure.level == "top"
    steps = [
        (code.id,)
        for code in (dimension.children() if is_top else dimension.walk())
        if (code.state == "active" and (is_top or dimension.can_be_chosen(code.id)))
        or (code.state != "proposed" and (code.id,) in measure.label_counts)
    ]
    return {step: place for place, step in enumerate(steps)}


def weighted_kappas(comparison: Comparison) -> dict[Weights, Estimate]:
    """Empty where the codes have no order. The answer that no code applies is no step, so its items are left out."""
    if (places := _places(comparison.measure)) is None:
        return {}
    pairs = [pair for pair in comparison.cells.elements() if all(pair)]
    if not places.keys() >= {label for pair in pairs for label in pair}:
        return dict.fromkeys(WEIGHTS, Estimate(len(pairs), reason=OFF_THE_SCALE))
    return {weights: weighted_kappa(((places[a], places[b]) for a, b in pairs), weights) for weights in WEIGHTS}


def pooled_ordinal_alpha(measure: Measure) -> Estimate | None:
    if (places := _places(measure)) is None:
        return None
    items = [given for labels in measure.shared_labels.elements() if len(given := list(filter(None, labels))) > 1]
    if not places.keys() >= {label for labels in items for label in labels}:
        return Estimate(len(items), reason=OFF_THE_SCALE)
    return ordinal_alpha([places[label] for label in labels] for labels in items)
