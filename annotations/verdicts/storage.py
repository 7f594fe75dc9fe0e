"""Store answers as verdicts, and read them back."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection
from django.db.models.expressions import RawSQL

from annotations.models import Bug, Candidate, ExclusionReason, Label, Verdict
from annotations.models.decisions import LabelOrigin
from annotations.verdicts.answers import Answer, BugLabels
from bugstudy.analysis.codebook import Codebook
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList, rows_insert
from bugstudy.database.erasing import rows_erase, rows_unused
from bugstudy.errors import Refusal


def verdicts_create(answers: Sequence[Answer], codebook: Codebook) -> list[int]:
    """Return the new verdicts' ids, in order. The caller has checked the answers and holds a transaction."""
    verdicts = [(answer.exclusion_id, answer.duplicate_of_id, len(answer.bugs)) for answer in answers]
    verdict_ids = rows_insert(Verdict, ["exclusion_id", "duplicate_of_id", "bug_count"], verdicts)
    places = [
        (verdict_id, position)
        for verdict_id, answer in zip(verdict_ids, answers, strict=True)
        for position in range(len(answer.bugs))
    ]
    bug_ids = rows_insert(Bug, ["verdict_id", "position"], places)
    labels: list[tuple[int, int, int | None, str]] = []
    for bug_id, bug in zip(bug_ids, (bug for answer in answers for bug in answer.bugs), strict=True):
        for key, label in bug.items():
            dimension_id = codebook.by_key[key].id
            if isinstance(label, str):
                labels.append((bug_id, dimension_id, None, label))
            else:
                labels += [(bug_id, dimension_id, code_id, "") for code_id in label or [None]]
    rows_insert(Label, ["bug_id", "dimension_id", "code_id", "value"], labels)
    return verdict_ids


# A text that is equal only for verdicts with the same labels. A plain value goes by its row's id, negated.
LABELS = """(
    SELECT {joined}(
        label.dimension_id || ':' || bug.position || ':'
        || coalesce(label.code_id, CASE WHEN label.value = '' THEN 0 ELSE -label.id END) || ':' || dimension.key, ' '
    )
    FROM annotations_bug AS bug JOIN annotations_label AS label ON label.bug_id = bug.id
    JOIN annotations_dimension AS dimension ON dimension.id = label.dimension_id
    WHERE bug.verdict_id = annotations_verdict.id
)"""


def answers_read(verdict_ids: Iterable[int | None]) -> dict[int, Answer]:
    """Read answers by verdict id, with their codes as they were given. This is the one reader of labels.

    Most verdicts are like another, and those share one `Answer`. Empty ids are passed over.
    """
    labels = RawSQL(LABELS.format(joined="group_concat" if connection.vendor == "sqlite" else "string_agg"), ())
    fields = "id", "bug_count", "exclusion_id", "duplicate_of_id"
    answers: dict[int, Answer] = {}
    distinct: dict[tuple[Any, ...], Answer] = {}
    if not (ids := sorted(set(filter(None, verdict_ids)))):
        return answers
    rows = list(Verdict.objects.filter(id__in=IdList(ids)).values_list(*fields, labels))
    value_ids = IdList(re.findall(r":-([0-9]+)", " ".join(row[-1] or "" for row in rows)))
    values = dict(Label.objects.filter(id__in=value_ids).values_list("id", "value")) if value_ids.ids else {}
    for row in rows:
        if row[1:] not in distinct:
            distinct[row[1:]] = Answer(_bugs(row[1], row[4] or "", values), row[2], row[3])
        answers[row[0]] = distinct[row[1:]]
    return answers


def _bugs(count: int, labels: str, values: dict[int, str]) -> tuple[BugLabels, ...]:
    bugs: tuple[dict[str, Any], ...] = tuple({} for _ in range(count))
    parts = (label.split(":") for label in labels.split())
    for _, code_id, position, key in sorted(
        (int(order), int(code), int(place), key) for order, place, code, key in parts
    ):
        bug = bugs[position]
        bug[key] = values[-code_id] if code_id < 0 else (*bug.get(key, ()), code_id) if code_id else ()
    return bugs


def verdicts_erase(verdict_ids: Iterable[int | None]) -> None:
    """Remove those of the verdicts that nothing refers to any more."""
    for batch in batches(set(filter(None, verdict_ids))):
        unused = IdList(
            rows_unused(Verdict.objects.filter(id__in=IdList(batch)), but=[Bug]).values_list("id", flat=True)
        )
        rows_erase(Label.objects.filter(bug__verdict__in=unused))
        rows_erase(Bug.objects.filter(verdict__in=unused))
        rows_erase(Verdict.objects.filter(id__in=unused))


def answer_read(verdict_id: int | None) -> Answer | None:
    return None if verdict_id is None else answers_read([verdict_id])[verdict_id]


def answer_references_check(answer: Answer, candidate: Candidate) -> None:
    study_id, original_id = candidate.study_id, answer.duplicate_of_id
    if answer.exclusion_id and not ExclusionReason.objects.filter(study=study_id, id=answer.exclusion_id).exists():
        raise Refusal("That is not one of this study's reasons for exclusion.")
    if original_id and not Candidate.objects.filter(study=study_id, id=original_id).exclude(id=candidate.id).exists():
        raise Refusal("A duplicate must name another item of this study.")


def label_origins_read(decision_ids: Iterable[int]) -> defaultdict[int, dict[tuple[int, str], str]]:
    """By decision, then by a bug's position and a dimension's key: each origin that is not the decision's own.

    A label that waits for an adjudicator is there as `LabelOrigin.WAITING`.
    """
    origins: defaultdict[int, dict[tuple[int, str], str]] = defaultdict(dict)
    rows = LabelOrigin.objects.filter(decision__in=IdList(decision_ids)).order_by("dimension_id")
    for decision_id, position, key, origin in rows.values_list("decision_id", "position", "dimension__key", "origin"):
        origins[decision_id][position, key] = origin
    return origins


def waiting_keys(origins: dict[tuple[int, str], str], position: int) -> list[str]:
    return [key for (place, key), origin in origins.items() if place == position and origin == LabelOrigin.WAITING]
