"""A final column settles only its own dimension. In the others, the raters still have the word."""

from collections import defaultdict
from collections.abc import Collection

from annotations.models import Round
from annotations.verdicts.answers import Answer
from annotations.verdicts.storage import answers_read
from bugstudy.analysis.codebook import Codebook
from bugstudy.database.bulk import IdList


def ratings_of(round: Round, candidate_ids: IdList, codebook: Codebook) -> dict[int, list[Answer]]:
    given = round.assignments.filter(candidate__in=candidate_ids, annotation__isnull=False)
    rows = list(given.values_list("candidate_id", "annotation__verdict_id"))
    answers, ratings = answers_read(verdict_id for _, verdict_id in rows), defaultdict(list)
    for candidate_id, verdict_id in rows:
        ratings[candidate_id].append(answers[verdict_id].resolved(codebook))
    return ratings


def with_agreed_labels(final: Answer, settled: Collection[str], ratings: list[Answer]) -> tuple[Answer, bool]:
    """The final answer with what the raters agree on in other dimensions, and whether nothing is left in dispute."""
    others = {key for rating in ratings for bug in rating.bugs for key in bug if key not in settled}
    if not (final.bugs and others):
        return final, True
    if any(len(rating.bugs) != len(final.bugs) for rating in ratings):
        return final, False
    bugs, is_settled = [], True
    for place, bug in enumerate(final.bugs):
        first, *rest = given = [rating.bugs[place] for rating in ratings]
        agreed = {key: first[key] for key in others & first.keys() if all(o.get(key) == first[key] for o in rest)}
        bugs.append(agreed | bug)
        is_settled &= all(each.get(key) == bugs[-1].get(key) for each in given for key in others)
    return Answer(tuple(bugs)), is_settled
