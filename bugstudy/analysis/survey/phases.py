"""The second phase of a sample: a dimension that only some of the decided bugs have a label in."""

from dataclasses import replace

import numpy as np

from bugstudy.analysis.codebook import Dimension
from bugstudy.analysis.survey.design import Draws
from bugstudy.analysis.survey.frame import Frame
from bugstudy.analysis.survey.weights import Mask, Weights

# A draw came after the dimension was added if no larger a part of its bugs was never asked.
MOST_UNASKED = 0.1


class Phase:
    """Where each item stands in one labelled dimension. Each array has a value for every item."""

    def __init__(self, frame: Frame, dimension: Dimension) -> None:
        self.frame, self.dimension = frame, dimension
        self.bugs = frame.per_item((f"code:{dimension.only_under_id}",) if dimension.only_under_id else ())
        unasked_ids = set(frame.population.unasked_ids.get(dimension.key, ()))
        is_unasked = np.array([bug.candidate_id in unasked_ids for bug in frame.whole.bugs], dtype=bool)
        lacks_label = (frame.summed(is_unasked, unlabelled=True) > 0) & (self.bugs > 0)
        self.is_waiting = (frame.summed(frame.whole.waiting(dimension)) > 0) & (self.bugs > 0)
        self.is_unasked = lacks_label & ~frame.is_duplicate & ~self.is_waiting
        # A duplicate is never asked, and is no harder than the rest for that.
        self.lacks_label = lacks_label | self.is_waiting
        self.draws = Draws.of(frame.ids, frame.population.dimension_strata.get(dimension.key, ()))

    def weights(self, weights: Weights) -> Weights:
        """Let the bugs that were asked at random stand for the others."""
        if not (self.lacks_label & (weights.weight > 0)).any():
            return weights
        members = self._used(weights) & (self.draws.chance > 0)
        if (members & self.is_unasked).any() and (drawn := members & self.draws.is_drawn).any():
            weights = weights.subsampled(members, drawn, self.bugs, self.draws.chance)
        weights = self._by_later_draws(weights)
        used = self._used(weights)
        missing = float(weights.weight[used & (self.is_unasked | self.is_waiting)].sum())
        weights = weights.subsampled(used, used & ~self.lacks_label, self.bugs)
        return replace(weights, missing=weights.missing + missing)

    def _used(self, weights: Weights) -> Mask:
        return (weights.weight > 0) & (self.bugs > 0)

    def _by_later_draws(self, weights: Weights) -> Weights:
        """Let the samples that were rated with the dimension stand for those that were rated before it was added."""
        first, passed_over = self.frame.design.draws, self.is_unasked & (self.draws.chance == 0)
        later = [
            draw
            for draw, taken in first.taken.items()
            if (count := np.count_nonzero(taken & (self.bugs > 0)))
            and np.count_nonzero(taken & passed_over) <= MOST_UNASKED * count
        ]
        if not later:
            return weights
        chance = np.sum([first.chances[draw] for draw in later], axis=0)
        among = self._used(weights) & first.is_drawn & (chance > 0)
        kept = among & np.any([first.taken[draw] for draw in later], axis=0)
        if not (kept.any() and (among & ~kept & passed_over).any()):
            return weights
        return weights.subsampled(among, kept, self.bugs, chance / np.where(among, first.chance, 1))
