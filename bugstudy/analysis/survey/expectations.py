"""What the models and the classifier, corrected on the sample, expect of each candidate."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bugstudy.analysis.codebook import Dimension
from bugstudy.analysis.population import ANY_BUG, Predictor
from bugstudy.analysis.survey.account import Account
from bugstudy.analysis.survey.correction import FEWEST_TO_LEARN_FROM, Answers, Clues, expected_bugs
from bugstudy.analysis.survey.weights import Floats, Weights


class Expectations:
    def __init__(self, account: Account) -> None:
        self.account, self.frame = account, account.frame
        self._expected: dict[int | None, Floats | None] = {}
        self._fairness: dict[tuple[Answers, Weights], bool] = {}
        self._latest_clues: Clues | None = None

    def own_shares(self, dimension: Dimension) -> tuple[str, dict[str, float]] | None:
        """What the model that answered most would give by itself, for each top-level code. It is not corrected."""
        part = self.frame.part() & ~self.frame.design.is_removed
        given = [each for each in self._answers[dimension.id] if each.labels[part].any()]
        if not given:
            return None
        best = max(given, key=lambda each: (not each.is_classifier, each.is_answered[part].sum()))
        labels = best.labels[part]
        base = labels.any(axis=1).sum() if dimension.allows_many else labels.sum()
        shares = labels.sum(axis=0) / base
        return best.name, {f"code:{code_id}": float(shares[at]) for code_id, at in self._columns(dimension.id).items()}

    def names(self, dimension: Dimension | None) -> list[str]:
        """Name the predictors that a dimension's expectations rest on."""
        return [each.name for each in self._fair[dimension.id if dimension else None]]

    def expected(self, dimension: Dimension | None, weights: Weights) -> Floats | None:
        """A column for each top-level code, and a last one for the bugs that have any. None where no model can help."""
        key = dimension.id if dimension else None
        if not weights.strata or (expected := self._fitted(key)) is None or not self._are_fair(key, weights):
            return None
        return expected

    def _are_fair(self, key: int | None, weights: Weights) -> bool:
        """A model may have answered all of the study evenly, and still only the drawn items of one year."""
        return all(self._is_fair(each, weights) for each in (*self._fair[key], *self._clues))

    def _is_fair(self, answers: Answers, weights: Weights) -> bool:
        if (answers, weights) not in self._fairness:
            self._fairness[answers, weights] = answers.is_fair(weights)
        return self._fairness[answers, weights]

    def _fitted(self, key: int | None) -> Floats | None:
        if key not in self._expected:
            self._expected[key] = None
            coded, weights = (f"coded:{key}",) if key else (), self._all
            for phase in self.account.phases(*coded):
                weights = phase.weights(weights)
            if self._fair.get(key) and len(weights.sample) >= FEWEST_TO_LEARN_FROM:
                cells = [(f"code:{code_id}",) if key else () for code_id in self._columns(key)]
                truth = np.column_stack(list(map(self.frame.per_item, cells)))
                expected = expected_bugs(truth, weights, self._fair[key], self._clues_under(weights))
                # Less than 1 where a bug can have several codes.
                per_label = weights.weight @ self.frame.per_item(coded) / max(weights.weight @ truth.sum(axis=1), 1e-9)
                self._expected[key] = np.column_stack([expected, per_label * expected.sum(axis=1)])
        return self._expected[key]

    def _clues_under(self, weights: Weights) -> Clues | None:
        """Dimensions that were asked of the same items share these. Only the latest are kept, as they are large."""
        if self._clues and not (self._latest_clues and self._latest_clues.weights is weights):
            self._latest_clues = Clues(self._clues, weights)
        return self._latest_clues

    def _columns(self, key: int | None) -> dict[int, int]:
        codes = [code.id for code in self.frame.whole.codebook.by_id[key].children()] if key else [ANY_BUG]
        return {code_id: column for column, code_id in enumerate(codes)}

    @cached_property
    def _all(self) -> Weights:
        return self.frame.design.weights(np.ones(len(self.frame.ids), dtype=bool))

    @cached_property
    def _answers(self) -> dict[int | None, list[Answers]]:
        """By the dimension's id, or None for whether there is a bug."""
        found: dict[int | None, list[Answers]] = {key: [] for key in self._places}
        for predictor in self.frame.population.predictors:
            for key, answers in self._answers_of(predictor):
                found[key].append(answers)
        return found

    @cached_property
    def _places(self) -> dict[int | None, dict[int, int]]:
        """By the same keys: the column in which each code counts, whatever its level."""
        places: dict[int | None, dict[int, int]] = {None: self._columns(None)}
        for dimension in self.frame.whole.coded_dimensions:
            columns = self._columns(dimension.id)
            places[dimension.id] = {id: columns[top] for id, top in dimension.top_ids.items() if top in columns}
        return places

    def _answers_of(self, predictor: Predictor) -> Iterator[tuple[int | None, Answers]]:
        candidate_ids, code_ids, chances, is_label = predictor.table.T
        rows, size = self.frame.rows(candidate_ids.astype(np.int64)), len(self.frame.ids)
        distinct, code_places = np.unique(code_ids.astype(np.int64), return_inverse=True)
        is_answered, is_withdrawn = map(self.frame.among, (predictor.answered_ids, predictor.withdrawn_ids))
        for key, places in self._places.items():
            columns = np.array([places.get(id, -1) for id in distinct.tolist()], dtype=np.int64)[code_places]
            if not len(own := np.flatnonzero((columns >= 0) & (rows >= 0))):
                continue
            width = len(self._columns(key))
            cells = rows[own] * width + columns[own]
            labels, confident = (
                np.asarray(np.bincount(cells, values[own], size * width), dtype=float).reshape(size, width)
                for values in (is_label, chances)
            )
            if predictor.is_classifier:
                # Earlier snapshots list all its guesses as labels. Its label is the likeliest.
                labels = (labels > 0) * (confident == confident.max(axis=1, keepdims=True)).astype(float)
            yield key, Answers(predictor.name, predictor.is_classifier, is_answered, labels, confident, is_withdrawn)

    @cached_property
    def _fair(self) -> dict[int | None, list[Answers]]:
        can_learn = len(self._all.sample) >= FEWEST_TO_LEARN_FROM
        return {
            key: [each for each in answers if can_learn and self._is_fair(each, self._all)]
            for key, answers in self._answers.items()
        }

    @cached_property
    def _clues(self) -> list[Answers]:
        return [each for answers in self._fair.values() for each in answers if not each.is_classifier]
