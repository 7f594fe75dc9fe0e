"""The sample's account: what the decided items of a study can say, and of which candidates. See docs/estimates.md.

Whatever has an interval, a test or a verdict gets its weights here, or a refusal that says what the lead can do.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bugstudy.analysis.codebook import Dimension
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.shares import Conditions
from bugstudy.analysis.survey.design import FEWEST_DRAWN
from bugstudy.analysis.survey.frame import Frame, item_conditions
from bugstudy.analysis.survey.phases import Phase
from bugstudy.analysis.survey.weights import PLAIN_ENOUGH, Floats, Mask, Rows, Weights, is_even
from bugstudy.errors import Refusal
from bugstudy.wording import counted

NOT_DRAWN = (
    "There is no estimate, since no decided item was drawn at random: such items need not be like the rest. "
    "Close a round that draws a sample of the candidates, import one as a random sample, or decide them all."
)
TOO_FEW = f"There is no estimate, since fewer than {FEWEST_DRAWN} drawn items are decided. Draw and decide more."
TOO_FEW_SCREENED = (
    f"There is no estimate, since it needs {FEWEST_DRAWN} drawn and decided items among those that the model included, "
    f"and {FEWEST_DRAWN} among those that it excluded. Draw and decide more."
)
# In a small sample, so many items with two bugs are no reason to give up the exact tests.
FEW_DOUBLES = 2


@dataclass(frozen=True)
class Sample:
    """A dataset's bugs, for a test or an interval that generalises. Each array has a value for every bug."""

    # 0 for a bug that stands for nothing.
    weight: Floats
    # The bugs of one item have the same number. They were drawn together.
    item: Rows
    # Whether all the bugs weigh the same, and whether they are also as good as independent: a simple random sample.
    is_even: bool
    is_plain: bool


def account_of(dataset: Dataset) -> "Account":
    if "account" not in dataset.derived:
        dataset.derived["account"] = Account(dataset)
    return dataset.derived["account"]


def is_negligible(share: float, size: int) -> bool:
    """Whether so large a part, all on one side, could move a sample's share by at most half its standard error."""
    return share <= 0.25 / math.sqrt(size or 1)


class Account:
    """Conditions are those of `Dataset`. Those on projects and days give the scope, and the others the dimensions."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.frame = dataset, Frame(dataset)
        self.design = self.frame.design
        self._phases: dict[int, Phase] = {}
        self._weights: dict[tuple[Conditions, tuple[int, ...]], Weights | str] = {}

    @cached_property
    def is_census(self) -> bool:
        """Whether every candidate has its labels in each dimension in use, so that estimates are the counts."""
        if not self.design.is_decided.all() or (self._rows < 0).any():
            return False
        return not any(bug.waiting for bug in self.frame.whole.bugs) and not any(
            self.phase(each).is_unasked.any()
            for each in self.frame.whole.codebook.dimensions
            if each.key in self.frame.population.unasked_ids and self.frame.whole.has_values(each)
        )

    @property
    def has_sample(self) -> bool:
        """Whether the study is one that needs estimates beside its counts."""
        return self.frame.whole.population is not None and not self.is_census

    def refusal(self, *conditions: str) -> str:
        """Say why there is no estimate, or give "" where there is one."""
        try:
            self.weights(*conditions)
        except Refusal as refusal:
            return str(refusal)
        return ""

    def weights(self, *conditions: str) -> Weights:
        """Weigh the decided items so that they stand for the candidates that a draw could take, or refuse."""
        phases = self.phases(*conditions)
        key = item_conditions(conditions), tuple(phase.dimension.id for phase in phases)
        if key not in self._weights:
            try:
                self._weights[key] = self._checked(self.frame.part(*key[0]), phases)
            except Refusal as refusal:
                self._weights[key] = str(refusal)
        if isinstance(weights := self._weights[key], str):
            raise Refusal(weights)
        return weights

    def general_weights(self, *conditions: str) -> Weights:
        """The same for a statement on such bugs in general, where hand-picked items must not pass for a sample."""
        weights, part = self.weights(*conditions), self.frame.part(*conditions)
        if (unreached := part & ~weights.covered).any() and weights.strata:
            places = self.frame.project_ids * 10_000 + self.frame.years
            undrawn = np.setdiff1d(places[unreached], places[part & (self.design.chance > 0)])
            picked = int((weights.counted & np.isin(places, undrawn)).sum())
            if picked >= FEWEST_DRAWN:
                raise Refusal(
                    f"No interval or test applies, since {counted(picked, 'decided item')} lie in projects or years "
                    "that no draw could reach. Draw a sample of the new candidates, or filter them out."
                )
        return weights

    def unreached_share(self, *conditions: str) -> float:
        """For a verdict on all candidates: the part that no draw could take. It refuses unless that is negligible."""
        weights, part = self.general_weights(*conditions), self.frame.part(*conditions)
        unreached = int((part & ~weights.covered).sum())
        if not is_negligible(share := unreached / max(int(part.sum()), 1), int(np.count_nonzero(weights.weight))):
            raise Refusal(
                f"No draw could take {counted(unreached, 'undecided candidate')}, so no verdict covers them. "
                "Draw a sample of the new candidates, or filter them out."
            )
        return share

    def sample(self, *conditions: str) -> Sample:
        """Weigh the dataset's bugs that meet the conditions, for a test or an interval, or refuse."""
        weights, rows = self.general_weights(*conditions), self.frame.rows(self._candidate_ids)
        wanted = self.dataset.mask(*conditions)
        weight = np.append(weights.weight, 0)[rows] * wanted
        item = np.unique(self._candidate_ids, return_inverse=True)[1]
        are_apart = bool((np.bincount(item[wanted]) ** 2).sum() <= PLAIN_ENOUGH * wanted.sum() + 2 * FEW_DOUBLES)
        # After a screen, bugs that weigh the same may only mean that none was met among the items that weigh most.
        are_even = is_even(weight[wanted]) and not (
            len(weights.screened_out) and not is_even(weights.first[weights.sample])
        )
        return Sample(weight, item, are_even, are_even and are_apart)

    def lost(self, weights: Weights) -> float:
        """Count the items that were removed by hand beyond those that the sample's removed items stand for.

        The sample still stands for them, so a total may be too high by their bugs.
        """
        is_removed = self.design.is_removed & weights.covered
        removed, stood_for = int(is_removed.sum()), weights.first[is_removed]
        return removed - stood_for.sum() if removed > stood_for.sum() + 2 * math.sqrt(stood_for @ stood_for) else 0

    def count(self, *conditions: str) -> int:
        """Count the decided bugs that meet the conditions and belong to today's population."""
        return int(np.count_nonzero(self.dataset.mask(*conditions) & self._is_inside))

    def phase(self, dimension: Dimension) -> Phase:
        if dimension.id not in self._phases:
            self._phases[dimension.id] = Phase(self.frame, dimension)
        return self._phases[dimension.id]

    def phases(self, *conditions: str) -> list[Phase]:
        """Of the labelled dimensions behind the conditions. One that decides whether another is asked is first."""
        found: dict[int, Dimension] = {}

        def add(dimension: Dimension) -> None:
            if dimension.only_under_id:
                add(self.frame.whole.codebook.dimension_of(dimension.only_under_id))
            found[dimension.id] = dimension

        named = {each.id: each for each in map(self.frame.whole.dimension_in, conditions) if each and not each.measure}
        for id in sorted(named):
            add(named[id])
        return list(map(self.phase, found.values()))

    @cached_property
    def is_waiting(self) -> Mask:
        """The drawn items that wait for an adjudicator as a whole."""
        return self.design.is_drawn & ~self.design.is_decided & self.frame.among(self.frame.population.waiting_ids)

    @cached_property
    def is_unrated(self) -> Mask:
        return self.design.is_drawn & ~self.design.is_decided & ~self.is_waiting

    @cached_property
    def outside_items(self) -> int:
        """How many items of the dataset's bugs today's rule no longer takes."""
        return len(np.unique(self._candidate_ids[~self._is_inside]))

    @cached_property
    def _candidate_ids(self) -> Rows:
        return np.array([bug.candidate_id for bug in self.dataset.bugs], dtype=np.int64)

    @cached_property
    def _is_inside(self) -> Mask:
        return self.frame.rows(self._candidate_ids) >= 0

    @cached_property
    def _rows(self) -> Rows:
        return self.frame.rows([bug.candidate_id for bug in self.frame.whole.bugs])

    def _checked(self, part: Mask, phases: list[Phase]) -> Weights:
        weights = first = self.design.weights(part)
        size, items = int(np.count_nonzero(first.weight)), max(int(part.sum()), 1)
        if not is_negligible(first.missing / items, int((part & self.design.is_decided).sum())):
            raise self._unfinished(part, [])
        if not first.strata and (unreached := part & ~first.covered).any():
            if (part & self.design.is_drawn).any():
                if self.design.frame(part).any():
                    raise Refusal(TOO_FEW_SCREENED if (part & self.design.is_screened_out).any() else TOO_FEW)
            elif not is_negligible(unreached.sum() / items, size):
                raise Refusal(NOT_DRAWN)
        for phase in phases:
            weights = phase.weights(weights)
        if phases and weights.missing:
            has_bug = (weights.weight > 0) & (self.frame.per_item(()) > 0)
            with_bugs = float(first.weight @ (self.frame.per_item(()) > 0)) + first.missing
            if not is_negligible(weights.missing / with_bugs, int(has_bug.sum())):
                raise self._unfinished(part & ((first.weight > 0) | ~self.design.is_decided), phases)
        for rows, _, chance in weights.subsamples:
            if np.count_nonzero(weights.weight[rows]) < FEWEST_DRAWN and chance.min() < 1:
                raise Refusal(
                    f"There is no estimate, since fewer than {FEWEST_DRAWN} of these items have the label. "
                    "Ask more of the decided bugs in a round."
                )
        return weights

    def _unfinished(self, part: Mask, phases: list[Phase]) -> Refusal:
        """Name the largest kind of missing label, with its cure."""
        hard = "They may be the hard ones, so leaving them out would bias it."
        waiting, unrated = (int((part & each).sum()) for each in (self.is_waiting, self.is_unrated))
        forgotten = int((part & self.design.is_forgotten).sum())
        reasons = [
            (
                forgotten,
                f"since a draw passed over {counted(forgotten, 'item')} whose labels or removal were later taken back, "
                "so nothing stands for them. Decide them again, or void that draw's round and draw again.",
            ),
            (waiting, f"while the adjudicators have {counted(waiting, 'drawn item')} left. {hard} Settle them first."),
            (
                unrated,
                f"while nobody has rated {counted(unrated, 'drawn item')}. {hard} "
                "Go on with their round, or include its items in a new one.",
            ),
        ]
        for phase in phases:
            name, could_ask = phase.dimension.name, phase.draws.is_drawn | (phase.draws.chance == 0)
            waiting, unasked = (int((part & each).sum()) for each in (phase.is_waiting, phase.is_unasked & could_ask))
            reasons += [
                (
                    waiting,
                    f"while {name} waits for adjudication in {counted(waiting, 'item')}. {hard} Settle them first.",
                ),
                (
                    unasked,
                    f"of {name}, since it was never asked of {counted(unasked, 'decided item')}, and no random sample "
                    "stands for them. Open a round that asks it of the decided bugs, or of a sample of them.",
                ),
            ]
        return Refusal(f"There is no estimate {max(reasons)[1]}")
