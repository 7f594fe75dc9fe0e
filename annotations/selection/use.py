"""Candidates that the rule may not delete."""

from collections.abc import Collection
from typing import NamedTuple

from annotations.models import Candidate, ModelExchange, Prediction, Study
from bugstudy.database.bulk import IdList
from bugstudy.database.erasing import is_referred_to, relations_to

MODELS_WORK = (Prediction, ModelExchange)


class Use(NamedTuple):
    # Someone's work hangs on them: assignments, decisions, disputes, or a duplicate's reference. They stay selected.
    by_people: set[int]
    # A model has labelled them, or a draw could have taken them. That holds of nearly all, so it keeps none selected.
    by_models: set[int]


def candidates_in_use(study: Study, candidate_ids: Collection[int]) -> Use:
    """Which of these candidates of the study are in use."""
    use = Use(set(), set())
    if not candidate_ids:
        return use
    candidates = Candidate.objects.filter(id__in=IdList(candidate_ids))
    others = {relation.related_model for relation in relations_to(Candidate)} - set(MODELS_WORK)
    for ids, but in ((use.by_people, MODELS_WORK), (use.by_models, others)):
        ids.update(candidates.filter(is_referred_to(Candidate, but)).values_list("id", flat=True))
    use.by_models.update(id for ids in study.strata.values_list("member_ids", flat=True) for id in ids)
    return use
