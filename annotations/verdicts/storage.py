"""Store answers as verdicts, and read them back."""

from collections.abc import Iterable, Sequence
from operator import itemgetter

from annotations.models import Bug, Candidate, Dimension, ExclusionReason, Label, Verdict
from annotations.verdicts.answers import Answer, BugLabels
from bugstudy.analysis.codebook import Codebook
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList, rows_insert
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


def answers_read(verdict_ids: Iterable[int | None]) -> dict[int, Answer]:
    """The answers by verdict id, with their codes as they were given. Empty ids are passed over."""
    answers = {}
    keys: dict[int, str] = {}
    for batch in batches(sorted({verdict_id for verdict_id in verdict_ids if verdict_id is not None})):
        ids = IdList(batch)
        for verdict_id, count, exclusion_id, duplicate_of_id in Verdict.objects.filter(id__in=ids).values_list(
            "id", "bug_count", "exclusion_id", "duplicate_of_id"
        ):
            bugs: tuple[BugLabels, ...] = ({},) if count == 1 else tuple({} for _ in range(count))
            answers[verdict_id] = Answer(bugs, exclusion_id, duplicate_of_id)
        labels = Label.objects.filter(bug__verdict__in=ids)
        rows = list(labels.values_list("dimension_id", "bug__verdict_id", "bug__position", "code_id", "value"))
        rows.sort(key=itemgetter(0))
        if unknown := set(map(itemgetter(0), rows)) - keys.keys():
            keys.update(Dimension.objects.filter(id__in=unknown).values_list("id", "key"))
        for dimension_id, verdict_id, position, code_id, value in rows:
            bug, key = answers[verdict_id].bugs[position], keys[dimension_id]
            if not code_id:
                bug[key] = value or ()
            else:
                bug[key] = tuple(sorted([*map(int, bug[key]), code_id])) if key in bug else (code_id,)
    return answers


def answer_read(verdict_id: int | None) -> Answer | None:
    return None if verdict_id is None else answers_read([verdict_id])[verdict_id]


def answer_references_check(answer: Answer, candidate: Candidate) -> None:
    study_id, original_id = candidate.study_id, answer.duplicate_of_id
    if answer.exclusion_id and not ExclusionReason.objects.filter(study=study_id, id=answer.exclusion_id).exists():
        raise Refusal("That is not one of this study's reasons for exclusion.")
    if original_id and not Candidate.objects.filter(study=study_id, id=original_id).exclude(id=candidate.id).exists():
        raise Refusal("A duplicate must name another item of this study.")
