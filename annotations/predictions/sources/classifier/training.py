"""The background job: learn from a study's decisions, and store a prediction for each item."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from django.db import transaction

from annotations.models import VERDICT, Assignment, ModelRun, Prediction, Round, Study
from annotations.predictions.reading import CLASSIFIER, Predicted, Probabilities
from annotations.predictions.sources.classifier.classifier import (
    FOLDS,
    Accuracy,
    Classifier,
    Example,
    Lesson,
    Model,
    as_probabilities,
    held_out,
)
from annotations.predictions.sources.classifier.material import documents_of, examples_of, lessons_of
from annotations.predictions.sources.classifier.services import FEWEST_ITEMS
from annotations.predictions.storing import predictions_erase, predictions_store, run_offer
from annotations.verdicts.answers import Answer, BugLabels
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answers_read, verdicts_create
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
    return {"items": len(training.probabilities)}


class _Training:
    def __init__(self, study: Study, run: Run) -> None:
        self.study, self.run, self.steps, self.codebook = study, run, 0, codebook_of(study)
        in_open_rounds = Assignment.objects.filter(round__study=study, round__state=Round.State.OPEN)
        # An item that is being rated again must not teach: its neighbours' suggestions would give its decision away.
        decided = study.candidates.decided().exclude(id__in=in_open_rounds.values("candidate_id"))
        newest = decided.with_bugs().order_by("-decision_id")[:MOST_ITEMS_LEARNT]
        learnt = sorted(newest.values_list("id", VERDICT))
        # Those that raters will meet first come first, in case there are too many.
        waiting = in_open_rounds.filter(annotation=None).order_by(
            "-round__shows_suggestions", "round__shown_model", "position"
        )
        others = [
            *waiting.values_list("candidate_id", flat=True)[:MOST_OTHER_ITEMS],
            *study.candidates.filter(is_selected=True).order_by("-id").values_list("id", flat=True)[:MOST_OTHER_ITEMS],
        ]
        self.documents = documents_of({id for id, _ in learnt} | set(list(dict.fromkeys(others))[:MOST_OTHER_ITEMS]))
        # By candidate id. The likeliest code comes first.
        self.probabilities: dict[int, Probabilities] = defaultdict(dict)
        self.words: dict[int, dict[str, list[list[str]]]] = defaultdict(dict)
        self.similar: dict[int, list[int]] = {}
        answers = answers_read(verdict_id for _, verdict_id in learnt)
        self.answers = {id: answers[verdict_id] for id, verdict_id in learnt if id in self.documents}
        self.accuracy: dict[str, Accuracy] = {}

    def learn(self) -> None:
        learnable = [
            (dimension, examples)
            for dimension in self.codebook.dimensions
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
        self.similar = classifier.most_similar(self.documents, among=decided)

    def _learn_dimension(self, key: str, classifier: Classifier, lesson: Lesson) -> None:
        self.accuracy[key] = Accuracy()
        for model, unseen in held_out(classifier, lesson.targets, lesson.descriptions):
            self.accuracy[key].add(lesson, model, unseen)
            self._guess(key, lesson, model, unseen)
        model = classifier.fit({**lesson.targets, **lesson.descriptions})
        self._guess(key, lesson, model, self.documents.keys() - lesson.bugs.keys())

    def _guess(self, key: str, lesson: Lesson, model: Model, ids: Iterable[int]) -> None:
        for batch in batches(sorted(ids), 1000):
            all_scores = model.scores(batch)
            scores, codes = all_scores[:, : len(lesson.codes)], lesson.likeliest_codes(all_scores)
            chances = as_probabilities(scores, allows_many=self.codebook.by_key[key].allows_many)
            for columns in np.argsort(-scores)[:, :GUESSES].T:
                for row, (id, reasons) in enumerate(zip(batch, model.reasons(batch, columns), strict=True)):
                    code, score = int(codes[row, columns[row]]), round(float(chances[row, columns[row]]), 3)
                    self.probabilities[id].setdefault((0, key), {})[code] = score
                    self.words[id].setdefault(key, []).append(reasons)
        self.steps += 1
        self.run.report(done=self.steps)

    def _predicted(self, probabilities: Probabilities) -> Predicted:
        """Take each dimension's first guess. It has no confidence where only the commonest code is ever guessed."""
        firsts = {key: next(iter(given)) for (_, key), given in probabilities.items()}
        bug: BugLabels = {key: (code,) if code else () for key, code in firsts.items()}
        only_ranked = frozenset(key for key in firsts if not self.accuracy[key].is_telling)
        return Predicted(Answer((bug,)), probabilities, only_ranked=only_ranked)

    def save(self) -> None:
        predicted = {id: self._predicted(given) for id, given in self.probabilities.items()}
        # Many items get the same answer, and share its verdict.
        keys = {id: str(each.answer) for id, each in predicted.items()}
        distinct = {keys[id]: each.answer for id, each in predicted.items()}
        accuracy = {key: asdict(each) for key, each in self.accuracy.items()}
        further: dict[str, Any] = {
            "similar": {id: json.dumps(self.similar[id]) for id in predicted},
            "words": {id: json.dumps(self.words[id]) for id in predicted},
            "was_learnt": {id: id in self.answers for id in predicted},
        }
        with transaction.atomic():
            self.run.report(message="Done.")
            earlier = self.study.model_runs.filter(source=ModelRun.Source.CLASSIFIER)
            predictions_erase(Prediction.objects.filter(run__in=earlier))
            choice = earlier.values_list("choice", flat=True).first() or ""
            earlier.delete()
            run = self.study.model_runs.create(
                model=CLASSIFIER, source=ModelRun.Source.CLASSIFIER, accuracy=accuracy, choice=choice
            )
            run_offer(run)
            codebook = codebook_of(self.study)
            verdict_ids = dict(zip(distinct, verdicts_create(list(distinct.values()), codebook), strict=True))
            # A renamed repository can merge items away while the classifier learns.
            remaining = predicted.keys() & set(self.study.candidates.values_list("id", flat=True))
            kept = {id: replace(predicted[id], verdict_id=verdict_ids[keys[id]]) for id in sorted(remaining)}
            predictions_store(run, kept, codebook, **further)


def _are_enough(examples: list[Example]) -> bool:
    codes = {code for example in examples for code in example.top_codes}
    return len({example.item for example in examples}) >= FEWEST_ITEMS and len(codes) > 1
