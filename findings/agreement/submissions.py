"""Read many ratings at once. Most are like another, so each kind of answer is built only once."""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

from django.db import connection
from django.db.models import F, QuerySet

from annotations.models import Assignment, Round
from annotations.verdicts.answers import Answer
from annotations.verdicts.storage import answers_read

# With each rating, a text that is equal only for verdicts with the same codes. Agreement reads no other value.
RATINGS = """
SELECT rating.*, (
    SELECT {joined}(bug.position || ':' || coalesce((
        SELECT {joined}(CAST(coalesce(label.code_id, -label.dimension_id) AS text), ',')
        FROM annotations_label AS label WHERE label.bug_id = bug.id
    ), ''), ' ')
    FROM annotations_bug AS bug WHERE bug.verdict_id = rating.given
)
FROM ({ratings}) AS rating
"""


def answers_by_round(
    submitted: QuerySet[Assignment], rounds: Iterable[Round]
) -> dict[int, dict[int, dict[int, Answer]]]:
    """By the ids of round, candidate and rater, in order. Only the answers' codes and numbers of bugs are their own."""
    by_round: dict[int, dict[int, dict[int, Answer]]] = {round.id: {} for round in rounds}
    if not by_round:
        return by_round
    wanted = submitted.order_by().annotate(given=F("annotation__verdict_id"))
    ratings, parameters = wanted.values_list("round_id", "candidate_id", "rater_id", "given").query.sql_with_params()
    joined = "group_concat" if connection.vendor == "sqlite" else "string_agg"
    # By kind: the first verdict of it.
    firsts: dict[str | None, int] = {}
    with connection.cursor() as cursor:
        cursor.execute(RATINGS.format(joined=joined, ratings=ratings), parameters)
        rows = [
            (round_id, candidate_id, (rater_id, firsts.setdefault(codes, verdict_id)))
            for batch in iter(lambda: cursor.fetchmany(5000), [])
            for round_id, candidate_id, rater_id, verdict_id, codes in batch
        ]
    rows.sort()
    answers = answers_read(firsts.values())
    items: dict[object, dict[int, Answer]] = {}
    for (round_id, candidate_id), own in groupby(rows, itemgetter(0, 1)):
        given = tuple(map(itemgetter(2), own))
        if (round_id, given) not in items:
            items[round_id, given] = {rater_id: answers[verdict_id] for rater_id, verdict_id in given}
        by_round[round_id][candidate_id] = items[round_id, given]
    return by_round
