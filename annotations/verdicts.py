"""Store answers as verdicts, and read them back."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from annotations.answers import Answer, BugLabels
from annotations.models import Bug, Candidate, ExclusionReason, Label, Verdict
from bugstudy.analysis.codebook import Codebook
from bugstudy.bulk import batches, rows_insert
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
            if isinstance(label, str) or not label:
                labels.append((bug_id, dimension_id, None, label or ""))
            else:
                labels += [(bug_id, dimension_id, code_id, "") for code_id in label]
    rows_insert(Label, ["bug_id", "dimension_id", "code_id", "value"], labels)
    return verdict_ids


def answers_read(verdict_ids: Iterable[int | None]) -> dict[int, Answer]:
    """The answers by verdict id, with their codes as they were given. Empty ids are passed over."""
    answers = {}
    for ids in batches({verdict_id for verdict_id in verdict_ids if verdict_id is not None}):
        bugs: dict[tuple[int, int], BugLabels] = defaultdict(dict)
        labels = Label.objects.filter(bug__verdict__in=ids).order_by("dimension_id", "code_id")
        for verdict_id, position, key, code_id, value in labels.values_list(
            "bug__verdict_id", "bug__position", "dimension__key", "code_id", "value"
        ):
            bug = bugs[verdict_id, position]
            earlier = bug.get(key, ())
            bug[key] = (*earlier, code_id) if code_id and isinstance(earlier, tuple) else value or ()
        for verdict_id, count, exclusion_id, duplicate_of_id in Verdict.objects.filter(id__in=ids).values_list(
            "id", "bug_count", "exclusion_id", "duplicate_of_id"
        ):
            answer_bugs = tuple(bugs[verdict_id, position] for position in range(count))
            answers[verdict_id] = Answer(answer_bugs, exclusion_id, duplicate_of_id)
    return answers


def answer_read(verdict_id: int | None) -> Answer | None:
    return None if verdict_id is None else answers_read([verdict_id])[verdict_id]


def answer_references_check(answer: Answer, candidate: Candidate) -> None:
    study_id, original_id = candidate.study_id, answer.duplicate_of_id
    if answer.exclusion_id and not ExclusionReason.objects.filter(study=study_id, id=answer.exclusion_id).exists():
        raise Refusal("That is not one of this study's reasons for exclusion.")
    if original_id and not Candidate.objects.filter(study=study_id, id=original_id).exclude(id=candidate.id).exists():
        raise Refusal("A duplicate must name another item of this study.")
