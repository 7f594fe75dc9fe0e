"""Where a model's answer differs from people's decision."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from django.db import transaction

from annotations.access.blindness import decided_items, unblinded_candidates
from annotations.access.roles import require_role
from annotations.models import VERDICT, CandidateQuerySet, Decision, Member, study_lock
from annotations.predictions.reading import INCLUSION, Predicted, Predictions, model_predictions
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.decisions import reviews_request
from annotations.verdicts.storage import answers_read
from bugstudy.analysis.codebook import Codebook, Dimension

CONFIDENT = 0.8


def top_codes(dimension: Dimension, label: Collection[int]) -> frozenset[int]:
    return frozenset(map(dimension.top_ids.__getitem__, label))


def _differs(predicted: Answer, decided: Answer, codebook: Codebook) -> bool:
    """In what both speak of. A model that stops at the top level is compared there."""
    if decided.duplicate_of_id:
        return False
    if not (predicted.bugs and len(predicted.bugs) == len(decided.bugs)):
        return not predicted.agrees_with(decided, codebook)
    predicted, decided = predicted.resolved(codebook), decided.resolved(codebook)
    shared = [
        (dimension, all(dimension.can_be_chosen(int(id)) for bug in predicted.bugs for id in bug[dimension.key]))
        for dimension in codebook.dimensions
        if all(isinstance(bug.get(dimension.key), tuple) for bug in (*predicted.bugs, *decided.bugs))
    ]

    def bugs(answer: Answer) -> Counter[tuple[object, ...]]:
        return Counter(
            tuple(bug[d.key] if is_leaf else top_codes(d, list(map(int, bug[d.key]))) for d, is_leaf in shared)
            for bug in answer.bugs
        )

    return bugs(predicted) != bugs(decided)


def _decided_alone(member: Member) -> CandidateQuerySet:
    return unblinded_candidates(member).decided().undisputed().filter(decision__origin=Decision.Origin.SINGLE_RATER)


def lone_differences(member: Member, models: Mapping[str, Predictions]) -> dict[str, list[int]]:
    """For each model, the ids of the items that one person decided alone, and from which the model differs."""
    rows = list(_decided_alone(member).order_by("id").values_list("id", VERDICT))
    decided, codebook = answers_read(row[1] for row in rows), codebook_of(member.study_id)
    return {
        model: [
            id for id, verdict_id in rows if id in given and _differs(given[id].answer, decided[verdict_id], codebook)
        ]
        for model, given in models.items()
    }


@transaction.atomic
def differences_queue(*, member: Member, model: str) -> int:
    """Have them adjudicated. Each decision counts until an adjudicator replaces it."""
    require_role(member, "lead")
    study_lock(member.study)
    found = lone_differences(member, model_predictions(member, _decided_alone(member).values("id"))).get(model, [])
    reason = "A model differs from the item's one rater."
    reviews_request(member.study_id, found, reason=reason, model=model)
    return len(found)


def second_looks(member: Member) -> list[tuple[int, str, Predicted]]:
    """Standing decisions from which a model confidently differs, the most confident first."""
    study = member.study
    standing = decided_items(member).undisputed()
    if not (models := model_predictions(member, standing.values("id"))):
        return []
    verdict_ids = dict(standing.values_list("id", VERDICT))
    decided, codebook = answers_read(verdict_ids.values()), codebook_of(study)
    doubts: list[tuple[float, Any]] = [
        (doubt, (id, model, each))
        for model, predictions in models.items()
        for id, each in predictions.items()
        if id in verdict_ids and (doubt := _doubt(each, decided[verdict_ids[id]], codebook)) >= CONFIDENT
    ]
    return [answer for _, answer in sorted(doubts, key=lambda doubt: -doubt[0])]


def _doubt(predicted: Predicted, decided: Answer, codebook: Codebook) -> float:
    """The model's highest confidence in a verdict, or a top-level code, that the decision does not have."""
    if decided.duplicate_of_id:
        return 0
    if bool(predicted.answer.bugs) != bool(decided.bugs):
        return predicted.confidence(INCLUSION) or 0
    doubts = [0.0]
    for place, bug in enumerate(predicted.answer.bugs):
        for key, label in bug.items():
            dimension = codebook.by_key[key]
            theirs = [top_codes(dimension, given) for each in decided.bugs if isinstance(given := each.get(key), tuple)]
            if theirs and isinstance(label, tuple) and top_codes(dimension, label) not in theirs:
                doubts.append(predicted.confidences.get((place, key), 0))
    return max(doubts)
