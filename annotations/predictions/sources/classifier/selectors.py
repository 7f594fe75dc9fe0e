"""Which suggestions a member may see, and how they read under today's codebook."""

from dataclasses import dataclass
from typing import Any

from django.db.models import F, Q, QuerySet

from annotations.access.blindness import blind_candidate_ids, blinding_rounds, unblinded_candidates
from annotations.models import Candidate, Member, Round, Study, Suggestion
from annotations.verdicts.answers import Answer, label_text
from annotations.verdicts.storage import answers_read
from bugstudy.analysis.codebook import Codebook, Dimension

SMALLEST_DOUBT = 0.4


@dataclass(frozen=True)
class Guess:
    name: str
    score: float
    reasons: list[str]
    top_id: int | None


def rounds_blinding(member: Member, candidate: Candidate) -> list[Round]:
    """The open rounds that hold this item and in which the member rates."""
    return list(blinding_rounds(member).filter(assignments__candidate=candidate).distinct())


def rounds_with_sightings(study: Study) -> QuerySet[Round]:
    """The rounds in which a rater really was shown suggestions."""
    return study.rounds.filter(suggestion_sightings__isnull=False).distinct()


def rounds_with_suggestions(study: Study) -> QuerySet[Round]:
    """The rounds in which raters could see suggestions, even if the setting was turned off afterwards."""
    return study.rounds.filter(Q(shows_suggestions=True) | Q(suggestion_sightings__isnull=False)).distinct()


def suggestions_of(study: Study) -> QuerySet[Suggestion]:
    return Suggestion.objects.filter(set__study=study)


def knows_hidden_decisions(member: Member) -> bool:
    """Whether the latest training learnt from an item that the member is now rating again."""
    learnt = suggestions_of(member.study).exclude(learnt_from=None)
    return learnt.filter(candidate__in=blind_candidate_ids(member)).exists()


def labelled_keys(candidate: Candidate) -> set[str]:
    """The dimensions in which the item already has a label: a decision's, or a rater's in a closed round."""
    rated = candidate.assignments.counted().values_list("annotation__verdict", flat=True)
    answers = answers_read([*rated, candidate.decision.verdict_id if candidate.decision else None])
    return {key for answer in answers.values() for bug in answer.bugs for key in bug}


def guesses_of(suggestion: Suggestion, dimension: Dimension) -> list[Guess]:
    """Codes merged since the training count once, and retired ones are no longer offered."""
    guesses: dict[str, Guess] = {}
    for guess in suggestion.guesses.get(dimension.key, []):
        label = (guess["code"],) if guess["code"] in dimension.by_id else ()
        if all(code.state != "retired" for code_id in label for code in dimension.path(code_id)):
            name = label_text(dimension, label)
            top_id = dimension.path(label[0])[0].id if label else None
            guesses.setdefault(name, Guess(name, min(max(guess["score"], 0), 1), guess["reasons"], top_id))
    return list(guesses.values())


def accuracy_of(counts: dict[str, int]) -> dict[str, float]:
    """In percent, but for the number of `bugs`."""
    return {name: 100 * count / counts["bugs"] for name, count in counts.items()} | {"bugs": counts["bugs"]}


def similar_bugs(member: Member, suggestion: Suggestion, codebook: Codebook) -> list[dict[str, Any]]:
    visible = unblinded_candidates(member).filter(id__in=suggestion.similar, is_selected=True)
    decided = visible.with_bugs().select_related("item__repository", "decision")
    found = {candidate.id: (candidate, candidate.decision) for candidate in decided}
    answers = answers_read(decision.verdict_id for _, decision in found.values() if decision)
    return [
        {"candidate": candidate, "labels": [_bug_text(bug, codebook) for bug in answers[decision.verdict_id].bugs]}
        for candidate, decision in (found[id] for id in suggestion.similar if id in found)
        if decision and decision.verdict_id
    ]


def _bug_text(bug: dict[str, Any], codebook: Codebook) -> str:
    return " · ".join(label_text(codebook.by_key[key], label) for key, label in bug.items() if isinstance(label, tuple))


def second_look(member: Member, codebook: Codebook) -> list[dict[str, Any]]:
    """Decisions, unchanged since the training, from which the classifier differs most."""
    doubted = suggestions_of(member.study).filter(doubt__gte=SMALLEST_DOUBT, candidate__decision=F("learnt_from"))
    visible = doubted.filter(candidate__in=unblinded_candidates(member).filter(is_selected=True))
    suggestions = list(visible.select_related("candidate__item__repository", "learnt_from").order_by("-doubt", "id"))
    answers = answers_read(each.learnt_from.verdict_id for each in suggestions if each.learnt_from)
    return [
        {"candidate": each.candidate, "dimension": dimension, "decided": decided_text(answer, dimension)}
        | {"guess": guesses[0]}
        for each in suggestions
        if each.learnt_from and each.learnt_from.verdict_id
        for answer, dimension in [(answers[each.learnt_from.verdict_id], codebook.by_key[each.doubted_dimension])]
        if (guesses := guesses_of(each, dimension)) and guesses[0].top_id not in _top_ids(answer, dimension)
    ]


def _top_ids(answer: Answer, dimension: Dimension) -> set[int | None]:
    """A merge or move since the training may have made the guess and the decision one. None is "none applies"."""
    labels = [label for bug in answer.bugs if isinstance(label := bug.get(dimension.key), tuple)]
    return {dimension.path(id)[0].id for label in labels for id in label} | ({None} if () in labels else set())


def decided_text(answer: Answer, dimension: Dimension) -> str:
    return "; ".join(
        dict.fromkeys(label_text(dimension, bug[dimension.key]) for bug in answer.bugs if dimension.key in bug)
    )
