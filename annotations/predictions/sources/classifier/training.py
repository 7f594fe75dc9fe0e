"""The background job: learn from a study's decisions, and store a suggestion for each item."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
from django.db import transaction

from annotations.models import VERDICT, Assignment, Round, Study, Suggestion, SuggestionSet
from annotations.predictions.sources.classifier.classifier import (
    FOLDS,
    Accuracy,
    Classifier,
    Example,
    Lesson,
    Model,
    held_out,
)
from annotations.predictions.sources.classifier.material import documents_of, examples_of, lessons_of
from annotations.predictions.sources.classifier.services import FEWEST_ITEMS
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answers_read
from bugstudy.database.batching import batches
from bugstudy.database.bulk import rows_insert
from bugstudy.errors import Refusal
from bugstudy.jobs.runner import Run

MOST_ITEMS_LEARNT = 5000
MOST_OTHER_ITEMS = 20_000
GUESSES = 3


def train(run: Run) -> dict[str, Any]:
    training = _Training(Study.objects.get(id=run.arguments["study_id"]), run)
    training.learn()
    training.save()
    return {"items": len(training.suggestions)}


class _Training:
    def __init__(self, study: Study, run: Run) -> None:
        self.study, self.run, self.steps = study, run, 0
        in_open_rounds = Assignment.objects.filter(round__study=study, round__state=Round.State.OPEN)
        # An item that is being rated again must not teach: its neighbours' suggestions would give its decision away.
        decided = study.candidates.decided().exclude(id__in=in_open_rounds.values("candidate_id"))
        newest = decided.with_bugs().order_by("-decision_id")[:MOST_ITEMS_LEARNT]
        learnt = sorted(newest.values_list("id", "decision_id", VERDICT))
        # Those that raters will meet first come first, in case there are too many.
        waiting = in_open_rounds.filter(annotation=None).order_by("-round__shows_suggestions", "position")
        others = [
            *waiting.values_list("candidate_id", flat=True)[:MOST_OTHER_ITEMS],
            *study.candidates.filter(is_selected=True).order_by("-id").values_list("id", flat=True)[:MOST_OTHER_ITEMS],
        ]
        self.documents = documents_of({id for id, _, _ in learnt} | set(list(dict.fromkeys(others))[:MOST_OTHER_ITEMS]))
        self.suggestions = {id: Suggestion(candidate_id=id) for id in self.documents}
        answers = answers_read(verdict_id for _, _, verdict_id in learnt)
        self.answers = {id: answers[verdict_id] for id, _, verdict_id in learnt if id in self.documents}
        for id, decision_id, _ in learnt:
            if id in self.documents:
                self.suggestions[id].learnt_from_id = decision_id
        self.accuracy: dict[str, dict[str, int]] = {}

    def learn(self) -> None:
        learnable = [
            (dimension, examples)
            for dimension in codebook_of(self.study).dimensions
            if not dimension.is_retired and _are_enough(examples := examples_of(dimension, self.answers))
        ]
        if not learnable:
            raise Refusal(
                f"There is too little to learn from. A dimension needs {FEWEST_ITEMS} decided items outside open "
                "rounds, with two or more codes among them. Imported items need a scrape first, for their text."
            )
        self.run.report(done=0, total=len(learnable) * (FOLDS + 1), message="Reading the items.")
        classifier, lessons = lessons_of(learnable, self.documents)
        for dimension, _ in learnable:
            self.run.report(message=f"Learning {dimension.name}.")
            self._learn_dimension(dimension.key, classifier, lessons[dimension.key])
        decided = sorted({item for lesson in lessons.values() for item in lesson.bugs})
        for id, similar in classifier.most_similar(self.documents, among=decided).items():
            self.suggestions[id].similar = similar

    def _learn_dimension(self, key: str, classifier: Classifier, lesson: Lesson) -> None:
        accuracy = Accuracy()
        doubts: dict[int, float] = {}
        for model, unseen in held_out(classifier, lesson.targets, lesson.descriptions):
            accuracy.add(lesson, model, unseen)
            doubts |= self._guess(key, lesson, model, unseen)
        self.accuracy[key] = asdict(accuracy)
        for id, doubt in doubts.items():
            if accuracy.is_telling and doubt > (suggestion := self.suggestions[id]).doubt:
                suggestion.doubt, suggestion.doubted_dimension = doubt, key
        model = classifier.fit({**lesson.targets, **lesson.descriptions})
        self._guess(key, lesson, model, self.documents.keys() - lesson.bugs.keys())

    def _guess(self, key: str, lesson: Lesson, model: Model, ids: Iterable[int]) -> dict[int, float]:
        """Return, for each decided item, how much higher than its own code another scores."""
        doubts = {}
        for batch in batches(sorted(ids), 1000):
            all_scores = model.scores(batch)
            scores, codes = all_scores[:, : len(lesson.codes)], lesson.likeliest_codes(all_scores)
            for columns in np.argsort(-scores)[:, :GUESSES].T:
                for row, (id, reasons) in enumerate(zip(batch, model.reasons(batch, columns), strict=True)):
                    code, score = int(codes[row, columns[row]]), round(float(scores[row, columns[row]]), 3)
                    guesses = self.suggestions[id].guesses.setdefault(key, [])
                    guesses.append({"code": code, "score": score, "reasons": reasons})
            for id, own in zip(batch, scores, strict=True):
                if id in lesson.bugs:
                    doubts[id] = float(own.max() - own[lesson.targets[id][: len(own)] > 0].max())
        self.steps += 1
        self.run.report(done=self.steps)
        return doubts

    def save(self) -> None:
        # Encoded first, since raters wait for the transaction.
        rows = [
            (
                id,
                json.dumps(each.guesses),
                json.dumps(each.similar),
                each.learnt_from_id,
                each.doubt,
                each.doubted_dimension,
            )
            for id, each in self.suggestions.items()
        ]
        fields = ["candidate_id", "guesses", "similar", "learnt_from_id", "doubt", "doubted_dimension"]
        with transaction.atomic():
            self.run.report(message="Done.")
            SuggestionSet.objects.filter(study=self.study).delete()
            suggestion_set = SuggestionSet.objects.create(study=self.study, accuracy=self.accuracy)
            # A renamed repository can merge items away while the classifier learns.
            remaining = set(self.study.candidates.values_list("id", flat=True))
            rows_insert(Suggestion, fields, (row for row in rows if row[0] in remaining), set_id=suggestion_set.id)


def _are_enough(examples: list[Example]) -> bool:
    codes = {code for example in examples for code in example.top_codes}
    return len({example.item for example in examples}) >= FEWEST_ITEMS and len(codes) > 1
