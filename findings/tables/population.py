"""Read a study's candidates and draws, for estimates."""

from dataclasses import replace
from functools import partial

from django.db.models import QuerySet

from annotations.access.blindness import blinding_rounds
from annotations.access.viewer import Viewer, member_of
from annotations.models import Round, Study
from annotations.predictions.in_rounds import rounds_with_suggestions, shown_ids
from annotations.predictions.reading import (
    tried_ids,
)
from annotations.rounds.draws import DrawRecord
from annotations.rounds.population import population_read
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.population import Population
from findings.tables.predictors import predictors_of
from findings.tables.unasked import unasked_ids


def population_of(study: Study, dataset: Dataset) -> Population | None:
    """Read the population of the study's current bugs. None where the bugs and the projects' counts tell it all."""
    draws, unasked = DrawRecord(study), unasked_ids(study, dataset)
    recall_rounds = study.rounds.filter(sampling__source="missed", state=Round.State.CLOSED)
    dropped = study.candidates.decided().dropped_by_the_rule()
    if not (unasked or draws.closed() or recall_rounds.exists() or dropped.exists()):
        return None
    return replace(
        population_read(study, draws),
        unasked_ids=unasked,
        tried_ids=sorted(tried_ids(study)),
        shown_ids=sorted(shown_ids(rounds_with_suggestions(study).filter(state=Round.State.CLOSED))),
        read_predictors=partial(predictors_of, study),
    )


def hides_models(viewer: Viewer, *, is_cut_by_date: bool) -> bool:
    """Whether estimates must do without models. By narrowing a filter, a rater could work out one item's prediction."""
    member = member_of(viewer)
    return bool(member and ((member.is_rater and is_cut_by_date) or blinding_rounds(member).exists()))


def without_draws(study: Study, dataset: Dataset, rounds: QuerySet[Round]) -> Dataset:
    """The dataset as if the items that these rounds drew were still undecided, so that other draws stand for them."""
    strata = study.strata.filter(round__in=rounds.filter(state=Round.State.CLOSED, only_dimensions=[]))
    drawn = {id for ids in strata.values_list("drawn_ids", flat=True) for id in ids}
    if not (drawn and (population := dataset.population)):
        return dataset
    population = replace(
        population,
        strata=DrawRecord(study, set(rounds.values_list("id", flat=True))).closed(),
        decided_ids=[id for id in population.decided_ids if id not in drawn],
        duplicates=[pair for pair in population.duplicates if pair[0] not in drawn],
    )
    bugs = tuple(bug for bug in dataset.bugs if bug.candidate_id not in drawn)
    return replace(dataset, bugs=bugs, population=population)
