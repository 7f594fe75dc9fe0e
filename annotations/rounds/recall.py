"""The selection's recall: the share of the bug items in the windows that are among the candidates."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

from django.db.models import Q

from annotations.access.blindness import require_figures
from annotations.access.viewer import Viewer
from annotations.models import Assignment, CandidateQuerySet, Round
from annotations.rounds.missed import missed_noun
from annotations.rounds.plans import Plan
from bugstudy.errors import Refusal

Z_95 = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Sample(NamedTuple):
    bugs: int
    size: int
    population: int

    def total(self, plus: int = 0) -> Estimate:
        """Bug items in the population, with Wilson's 95% interval corrected for a finite population."""
        if self.size >= self.population:
            return Estimate(*[self.bugs + plus] * 3)
        share = self.bugs / self.size
        spread = Z_95**2 * (self.population - self.size) / (self.population - 1) / self.size
        centre = (share + spread / 2) / (1 + spread)
        half = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
        low = max((centre - half) * self.population, self.bugs) if self.bugs else 0
        high = min((centre + half) * self.population, self.population - self.size + self.bugs)
        return Estimate(share * self.population + plus, low + plus, high + plus)


def recall_of(found: Estimate, missed: Estimate) -> Estimate:
    """found / (found + missed). The two intervals are combined on the log scale of their ratio (MOVER)."""
    if not missed.value:
        return Estimate(1, found.low / (found.low + missed.high), 1)
    ratio = missed.value / found.value
    up = math.hypot(math.log(missed.high / missed.value), math.log(found.value / found.low))
    down = math.hypot(math.log(missed.value / missed.low), math.log(found.high / found.value))
    return Estimate(1 / (1 + ratio), 1 / (1 + ratio * math.exp(up)), 1 / (1 + ratio * math.exp(-down)))


@dataclass(frozen=True)
class Recall:
    recall: Estimate
    found: Estimate
    missed: Estimate
    missed_sample: Sample
    found_sample: Sample
    # Bug items among the candidates that were decided outside a random sample, as by an import.
    known: int
    # What the sample was drawn from, in words.
    noun: str
    # Items that other lines of the funnel left out. Their bugs are not counted, so the whole rule's recall is lower.
    unsampled: int


def _tally(candidates: CandidateQuerySet) -> tuple[int, int]:
    """How many are bug items, and how many are decided."""
    return candidates.with_bugs().count(), candidates.with_decision().count()


def recall_estimate(viewer: Viewer, round: Round) -> Recall:
    """For a closed recall round. It refuses, with the reason, where any estimate would be biased."""
    require_figures(viewer)
    study, drawn = round.study, round.sampling["drawn"]
    sample = study.candidates.filter(id__in=round.assignments.values("candidate_id"))
    selected = study.candidates.selected().exclude(id__in=sample)
    if selected.count() != drawn["candidates"]:
        raise Refusal("The candidates have changed since this sample was drawn. Draw another to estimate recall.")
    if study.candidates.undecided().disputed().exists():
        raise Refusal(
            "Recall is estimated once the items that wait for adjudication are settled: they are not typical."
        )
    missed = Sample(*_tally(sample), drawn["pool"])
    if not missed.size:
        raise Refusal("None of this round's items was decided, so there is nothing to estimate recall from.")

    standing = study.rounds.exclude(state=Round.State.VOIDED)
    random_rounds = [other.id for other in standing if "drawn" in other.sampling and Plan.of(other).source == "new"]
    at_random = Q(id__in=Assignment.objects.filter(round__in=random_rounds).values("candidate_id"))
    known, settled = _tally(selected.exclude(at_random))
    found = Sample(*_tally(selected.filter(at_random)), drawn["candidates"] - settled)
    if (found.population and not found.size) or not known + found.bugs:
        raise Refusal("Recall also needs the candidates' own share of bugs. Close a round of candidates first.")
    found_total, missed_total = found.total(plus=known), missed.total()
    scope = missed_noun(round), drawn.get("missed_otherwise", 0)
    return Recall(recall_of(found_total, missed_total), found_total, missed_total, missed, found, known, *scope)
