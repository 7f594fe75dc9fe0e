"""Models' answers in words. Whoever is given them is recorded as having seen them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from annotations.access.blindness import decided_items, unblinded_candidates
from annotations.models import VERDICT, Candidate, Member
from annotations.predictions.differences import top_codes
from annotations.predictions.reading import INCLUSION, Predicted, model_predictions
from annotations.predictions.sightings import sightings_record
from annotations.verdicts.answers import Answer
from annotations.verdicts.comparison import AnswerReader
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answers_read
from bugstudy.analysis.codebook import Codebook

CONFIDENT = 0.8


@dataclass(frozen=True)
class Shown:
    candidate: Candidate
    model: str
    decided: list[str]
    predicted: list[str]
    reason: str


def answers_shown(member: Member, answers: Sequence[tuple[int, str, Predicted]]) -> list[Shown]:
    """From candidate ids, each with a model and its answer. The caller has checked that the member may see them."""
    ids = {id for id, _, _ in answers}
    found = member.study.candidates.select_related("item__repository", "decision").defer("item__body").in_bulk(ids)
    verdict_ids = {id: each.decision.verdict_id if each.decision else None for id, each in found.items()}
    reader = AnswerReader(member.study, verdict_ids.values())
    sightings_record(member=member, candidate_ids=ids)
    return [
        Shown(
            found[id],
            model,
            reader.lines(verdict_ids[id]) if verdict_ids[id] else [],
            _lines(reader, each),
            each.reason,
        )
        for id, model, each in answers
    ]


def _lines(reader: AnswerReader, predicted: Predicted) -> list[str]:
    def sure(text: str, position: int, key: str) -> str:
        confidence = predicted.confidences.get((position, key))
        return text if confidence is None else f"{text} ({confidence:.2f})"

    answer = predicted.answer
    if not answer.bugs:
        return ["A duplicate" if answer.duplicate_of_id else sure(reader.headline(answer), 0, INCLUSION)]
    keys = [dimension.key for dimension in reader.codebook.dimensions]
    return [
        " · ".join(sure(text, place, key) for key in keys if key in bug for _, text in reader.labels({key: bug[key]}))
        or "A bug, with no labels"
        for place, bug in enumerate(answer.bugs)
    ]


def second_looks(member: Member) -> list[tuple[int, str, Predicted]]:
    """Standing decisions from which a model confidently differs, the most confident first."""
    study = member.study
    standing = decided_items(study).undisputed().filter(id__in=unblinded_candidates(member))
    if not (models := model_predictions(study, standing.values("id"))):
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
