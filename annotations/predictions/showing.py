"""Models' answers in words. Whoever is given them is recorded as having seen them."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotations.access.log import prediction_views_record
from annotations.models import Candidate, Member, ModelRun, Prediction
from annotations.predictions.probabilities import codes_named
from annotations.predictions.reading import CLASSIFIER, INCLUSION, Predicted
from annotations.verdicts.answers import label_text
from annotations.verdicts.comparison import AnswerReader
from bugstudy.analysis.codebook import Codebook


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
    learnt = Prediction.objects.filter(
        candidate__in=ids, run__study=member.study, run__source=ModelRun.Source.CLASSIFIER
    )
    words = dict(learnt.values_list("candidate_id", "words"))
    prediction_views_record(member, [(id, model) for id, model, _ in answers])
    return [
        Shown(
            found[id],
            model,
            reader.lines(verdict_ids[id]) if verdict_ids[id] else [],
            answer_lines(reader, each),
            each.reason or (_guessed_from(words.get(id, {})) if model == CLASSIFIER else ""),
        )
        for id, model, each in answers
    ]


def answer_lines(reader: AnswerReader, predicted: Predicted) -> list[str]:
    """A line for each bug, with the confidence in each label."""
    confidences = predicted.resolved(reader.codebook).confidences

    def sure(text: str, position: int, key: str) -> str:
        confidence = confidences.get((position, key))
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


def other_codes(codebook: Codebook, predicted: Predicted) -> list[tuple[str, list[tuple[str, float]]]]:
    """Each labelled dimension's name, with the codes that the model thought possible and did not give."""
    found = []
    for bug, named in zip(predicted.answer.bugs, codes_named(predicted, codebook), strict=False):
        for key, label in bug.items():
            dimension = codebook.by_key[key]
            is_coded = isinstance(label, tuple)
            given = {label_text(dimension, label), *(dimension.path_name(int(id)) for id in label if is_coded)}
            if others := [pair for pair in named.get(key, {}).items() if pair[0] not in given]:
                found.append((dimension.name, others))
    return found


def _guessed_from(given: dict[str, list[list[str]]]) -> str:
    words = dict.fromkeys(word for of_codes in given.values() for word in of_codes[0][:3])
    return f"Because of: {', '.join(words)}." if words else ""
