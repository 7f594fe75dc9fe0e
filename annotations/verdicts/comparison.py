"""Answers in words, alone and side by side."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from annotations.models import Candidate, Study
from annotations.verdicts.answers import Answer, BugLabels, dimension_applies, label_text, matching_order
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answers_read


@dataclass(frozen=True)
class Row:
    name: str
    cells: list[str]
    differs: bool
    bug_number: int = 0


class AnswerReader:
    """Reads these verdicts under today's codebook."""

    def __init__(self, study: Study, verdict_ids: Iterable[int | None]) -> None:
        self.study, self.codebook = study, codebook_of(study)
        self.answers = {key: answer.resolved(self.codebook) for key, answer in answers_read(verdict_ids).items()}

    @cached_property
    def _exclusions(self) -> dict[int, str]:
        return dict(self.study.exclusion_reasons.values_list("id", "name"))

    @cached_property
    def _originals(self) -> dict[int, Candidate]:
        ids = {answer.duplicate_of_id for answer in self.answers.values() if answer.duplicate_of_id}
        return Candidate.objects.select_related("item__repository").defer("item__body").in_bulk(ids)

    def headline(self, answer: Answer) -> str:
        if answer.exclusion_id:
            return f"Excluded: {self._exclusions[answer.exclusion_id]}"
        if answer.duplicate_of_id:
            return f"Duplicate of {self._originals[answer.duplicate_of_id].item}"
        return "1 bug" if len(answer.bugs) == 1 else f"{len(answer.bugs)} bugs"

    def labels(self, bug: BugLabels) -> list[tuple[str, str]]:
        dimensions = self.codebook.dimensions
        return [(each.name, label_text(each, bug[each.key])) for each in dimensions if each.key in bug]

    def lines(self, verdict_id: int | None) -> list[str]:
        """One line a bug."""
        if verdict_id is None:
            return ["Retracted"]
        answer = self.answers[verdict_id]
        lines = [" · ".join(text for _, text in self.labels(bug)) or "A bug, with no labels" for bug in answer.bugs]
        return lines or [self.headline(answer)]

    def without_stray_labels(self, answer: Answer) -> Answer:
        """Leave out labels that no longer apply, as after a change to the code that they depended on."""
        bugs = [dict(bug) for bug in answer.bugs]
        for bug in bugs:
            while stray := [key for key in bug if not dimension_applies(self.codebook, self.codebook.by_key[key], bug)]:
                del bug[stray[0]]
        return replace(answer, bugs=tuple(bugs))

    def rows(self, answers: Sequence[Answer]) -> list[Row]:
        """`answers` have been through `aligned`."""
        headlines = [self.headline(answer) for answer in answers]
        rows = [Row("Verdict", headlines, len(set(headlines)) > 1)]
        most = max((len(answer.bugs) for answer in answers), default=0)
        for position in range(most):
            bugs = [answer.bugs[position] if position < len(answer.bugs) else {} for answer in answers]
            for dimension in self.codebook.dimensions:
                labels = [bug.get(dimension.key) for bug in bugs]
                if any(label is not None for label in labels):
                    cells = ["" if label is None else label_text(dimension, label) for label in labels]
                    rows.append(Row(dimension.name, cells, len(set(labels)) > 1, position + 1 if most > 1 else 0))
        return rows


def aligned(answers: Sequence[Answer]) -> list[Answer]:
    """Put the bugs that are most alike in the same place, so that a mere difference in order is not marked."""
    if not answers:
        return []
    fewest = min((answer for answer in answers if answer.bugs), key=lambda answer: len(answer.bugs), default=answers[0])
    return [
        replace(answer, bugs=tuple(answer.bugs[index] for index in matching_order(fewest.bugs, answer.bugs)))
        for answer in answers
    ]


def common_part(answers: Sequence[Answer]) -> Answer:
    """Where a third answer starts from: the labels on which all who found a bug agree."""
    with_bugs = [answer.bugs for answer in answers if answer.bugs]
    shared = [
        {key: label for key, label in bugs[0].items() if all(bug.get(key) == label for bug in bugs)}
        for bugs in zip(*with_bugs, strict=False)
    ]
    return Answer(tuple(shared))
