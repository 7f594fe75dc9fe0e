"""The background job: learn from a study's decisions, and store a suggestion for each item."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
from django.db import transaction

from annotations.judgements.current_codebook import codebook_of
from annotations.judgements.verdicts import answers_read
from annotations.models import VERDICT, Assignment, Round, Study, Suggestion, SuggestionSet
from annotations.suggestions.classifier import FOLDS, Accuracy, Classifier, Example, held_out
from annotations.suggestions.features import most_similar
from annotations.suggestions.material import descriptions_of, documents_of, examples_of, word_vectors_of
from annotations.suggestions.services import FEWEST_ITEMS
from annotations.suggestions.word_vectors import WordVectors
from bugstudy.analysis.codebook import Dimension
from bugstudy.database.batching import batches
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
        lessons = [
            (dimension, examples)
            for dimension in codebook_of(self.study).dimensions
            if not dimension.is_retired
            and _are_enough(examples := examples_of(dimension, self.answers, self.documents))
        ]
        if not lessons:
            raise Refusal(
                f"There is too little to learn from. A dimension needs {FEWEST_ITEMS} decided items outside open "
                "rounds, with two or more codes among them. Imported items need a scrape first, for their text."
            )
        self.run.report(done=0, total=len(lessons) * (FOLDS + 1), message="Learning the projects' words.")
        vectors = word_vectors_of(self.study, without=self.answers)
        for dimension, examples in lessons:
            self._learn_dimension(dimension, examples, vectors)
        for id, similar in most_similar(self.documents, among=list(self.answers)).items():
            self.suggestions[id].similar = similar

    def _learn_dimension(self, dimension: Dimension, examples: list[Example], vectors: WordVectors | None) -> None:
        descriptions, accuracy = descriptions_of(dimension, examples), Accuracy()
        self.run.report(message=f"Learning {dimension.name}.")
        doubts: dict[int, float] = {}
        for classifier, unseen in held_out(examples, descriptions, vectors):
            accuracy.add(classifier, unseen)
            doubts |= self._guess(dimension, classifier, {example.item for example in unseen}, unseen)
        self.accuracy[dimension.key] = asdict(accuracy)
        for id, doubt in doubts.items():
            if accuracy.is_telling and doubt > (suggestion := self.suggestions[id]).doubt:
                suggestion.doubt, suggestion.doubted_dimension = doubt, dimension.key
        others = self.documents.keys() - {example.item for example in examples}
        self._guess(dimension, Classifier(examples, descriptions, vectors), others, [])

    def _guess(
        self, dimension: Dimension, classifier: Classifier, ids: Iterable[int], decided: list[Example]
    ) -> dict[int, float]:
        """Return, for each decided item, how much higher than its own code another scores."""
        doubts = {}
        decided_codes: dict[int, set[int]] = defaultdict(set)
        for example in decided:
            decided_codes[example.item] |= example.top_codes
        for batch in batches(sorted(ids), 1000):
            matrix = classifier.features.read([self.documents[id] for id in batch])
            rows = zip(batch, matrix, classifier.scores(matrix), classifier.likeliest_paths(matrix), strict=True)
            for id, row, scores, paths in rows:
                suggestion, best = self.suggestions[id], np.argsort(-scores)[:GUESSES]
                reasons = classifier.reasons(self.documents[id], row, best)
                suggestion.guesses[dimension.key] = [
                    {"code": paths.get(code, (code,))[-1], "score": round(float(scores[column]), 3), "reasons": words}
                    for column, words in zip(best, reasons, strict=True)
                    for code in [classifier.codes[column]]
                ]
                if id in decided_codes:
                    doubts[id] = float(scores.max() - max(scores[classifier.codes.index(c)] for c in decided_codes[id]))
        self.steps += 1
        self.run.report(done=self.steps)
        return doubts

    @transaction.atomic
    def save(self) -> None:
        self.run.report(message="Done.")
        SuggestionSet.objects.filter(study=self.study).delete()
        suggestion_set = SuggestionSet.objects.create(study=self.study, accuracy=self.accuracy)
        # A renamed repository can merge items away while the classifier learns.
        remaining = set(self.study.candidates.values_list("id", flat=True))
        for suggestion in self.suggestions.values():
            suggestion.set = suggestion_set
        Suggestion.objects.bulk_create((each for id, each in self.suggestions.items() if id in remaining), 1000)


def _are_enough(examples: list[Example]) -> bool:
    codes = {code for example in examples for code in example.top_codes}
    return len({example.item for example in examples}) >= FEWEST_ITEMS and len(codes) > 1
