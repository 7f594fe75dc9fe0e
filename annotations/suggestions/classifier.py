"""Guess a bug's codes from its words and paths.

Linear models, each with its own emphasis, and a forest vote. How much each vote counts is tuned in folds of the
training examples, so it differs by dimension: a stage shows in the paths, and a root cause in what the words mean.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from typing import Any

import numpy as np
from scipy.optimize import nnls
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GroupKFold
from sklearn.svm import LinearSVC

from annotations.suggestions.features import MEANING_BLOCKS, Document, Features, scaled, text_words, word_fragments
from annotations.suggestions.word_vectors import WordVectors

FOLDS = 5
MOST_BUGS_FOR_TUNING = 1000
WORDS = {"title": 0.2, "fragments": 0.2, "text": 0.25, "text fragments": 0.2, "places": 0.05, "path words": 0.1}
WORDS_AND_SHAPE = {block: weight * 0.75 for block, weight in WORDS.items()} | {"shape": 0.25}
MEANING = {block: weight / 2 for block, weight in WORDS_AND_SHAPE.items()} | dict.fromkeys(MEANING_BLOCKS, 0.25)
PATHS = {"path words": 0.8, "title": 0.2}
FOREST_BLOCKS = dict.fromkeys(("title", "places", "path words"), 1.0)
TREES = 100
SMALLEST_REASON = 0.005

# The codes from the top level down to the one that was given.
Path = tuple[int, ...]


@dataclass(frozen=True)
class Example:
    """One decided bug. Those of one `item` share a document, so they must never be on both sides of a fold."""

    item: int
    document: Document
    labels: tuple[Path, ...]

    @property
    def top_codes(self) -> set[int]:
        return {path[0] for path in self.labels}


def folds(items: Sequence[int], seed: int = 0) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    return GroupKFold(min(FOLDS, len(set(items))), shuffle=True, random_state=seed).split(items, groups=items)


class _Voters:
    """The models, trained on the same rows. Each scores every class, roughly from 0 to 1. The last view is of paths."""

    def __init__(self, matrix: Any, classes: np.ndarray, views: list[Any], forest_mask: np.ndarray):
        self.coefficients, self.intercepts = [], []
        models = [*(RidgeClassifier(0.6) for _ in views[:-1]), LinearSVC(C=0.8, random_state=0)]
        for model, view in zip(models, views, strict=True):
            model.fit(matrix @ view, classes)
            # With two classes, scikit-learn keeps only the second one's side.
            signs = np.array([-1, 1]) if len(model.classes_) == 2 else np.ones(len(model.classes_))
            self.coefficients.append(signs[:, None] * (model.coef_ @ view.T) / 2)
            self.intercepts.append((signs * model.intercept_ + 1) / 2)
        self.forest_mask = forest_mask
        self.forest = ExtraTreesClassifier(TREES, random_state=0).fit(matrix[:, forest_mask].sign(), classes)

    def votes(self, matrix: Any) -> np.ndarray:
        """By document, class and model."""
        linear = [matrix @ each.T + shift for each, shift in zip(self.coefficients, self.intercepts, strict=True)]
        return np.stack([*linear, self.forest.predict_proba(matrix[:, self.forest_mask].sign())], axis=-1)


class Classifier:
    """`descriptions` are the codebook's words on every code, and are learnt like one more example of each.

    It needs two top-level codes, and examples of two items.
    """

    def __init__(
        self, examples: Sequence[Example], descriptions: Mapping[Path, Document], vectors: WordVectors | None = None
    ) -> None:
        self.examples = examples
        self.codes = sorted({path[0] for path in descriptions})
        given = [(example, path) for example in examples for path in example.labels]
        paths = [*(path for _, path in given), *descriptions]
        self.features = Features([*(example.document for example, _ in given), *descriptions.values()], vectors)
        matrix, classes = self.features.matrix, np.searchsorted(self.codes, [path[0] for path in paths])

        emphases = [WORDS, WORDS_AND_SHAPE, *([MEANING] if vectors else []), PATHS]
        views = [self.features.view(weights) for weights in emphases]
        is_shared = matrix.getnnz(axis=0) >= min(2, matrix.getnnz(axis=0).max())
        forest_mask = is_shared & (self.features.scales(FOREST_BLOCKS) > 0)
        self._settings = views, forest_mask if forest_mask.any() else is_shared
        self.weights = self._tuned_weights(classes, [example.item for example, _ in given])
        self._voters = _Voters(matrix, classes, *self._settings)
        # The linear models give the reasons even where the forest has the whole vote.
        self._coefficients = np.average(self._voters.coefficients, axis=0, weights=self.weights[:-1] + 1e-6)

        self._word_scales = self.features.scales(WORDS)
        self._leaves = sorted({path for path in paths if len(path) > 1} - {path[:-1] for path in paths})
        if self._leaves:
            is_leaf = np.array([[path == leaf for leaf in self._leaves] for path in paths], dtype=float)
            self._leaf_model = Ridge(0.5).fit(scaled(matrix, self._word_scales), is_leaf)

    def _tuned_weights(self, classes: np.ndarray, items: list[int]) -> np.ndarray:
        """The mix of votes with the least squared error, on examples that the voters had not seen."""
        sample = np.random.default_rng(0).permutation(len(items))[:MOST_BUGS_FOR_TUNING]
        described, matrix = np.arange(len(items), len(classes)), self.features.matrix
        votes, truths = [], []
        for train, test in folds([items[row] for row in sample]):
            rows = np.concatenate([sample[train], described])
            votes.append(_Voters(matrix[rows], classes[rows], *self._settings).votes(matrix[sample[test]]))
            truths.append(np.eye(len(self.codes))[classes[sample[test]]])
        by_model = np.concatenate(votes)
        weights, _ = nnls(by_model.reshape(-1, by_model.shape[-1]), np.concatenate(truths).ravel())
        return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))

    def scores(self, matrix: Any) -> np.ndarray:
        """A row for each document and a column for each of `codes`. `matrix` is from `features.read`."""
        return self._voters.votes(matrix) @ self.weights

    def likeliest_paths(self, matrix: Any) -> list[dict[int, Path]]:
        """For each document: by top-level code, the likeliest leaf under it. Codes with none are left out."""
        if not self._leaves:
            return [{}] * matrix.shape[0]
        scores = self._leaf_model.predict(scaled(matrix, self._word_scales)).reshape(matrix.shape[0], -1)
        return [{self._leaves[column][0]: self._leaves[column] for column in np.argsort(row)} for row in scores]

    def reasons(self, document: Document, row: Any, columns: Iterable[int], most: int = 5) -> list[list[str]]:
        """For each column of the scores: the words and paths that add most to it in the linear models."""
        words_by_fragment = defaultdict(list)
        for word in dict.fromkeys(text_words(document)):
            for fragment in word_fragments(word):
                words_by_fragment[fragment].append(word)
        terms = (self.features.terms[index] for index in row.indices)
        names = [words_by_fragment[term] if block.endswith("fragments") else [term] for block, term in terms]
        reasons = []
        for column in columns:
            gains: dict[str, float] = defaultdict(float)
            for sharers, gain in zip(names, (row.data * self._coefficients[column, row.indices]).tolist(), strict=True):
                for name in sharers:
                    gains[name] += gain / len(sharers)
            reasons.append([name for name in nlargest(most, gains, gains.__getitem__) if gains[name] > SMALLEST_REASON])
        return reasons


@dataclass
class Accuracy:
    """Counts of bugs whose top-level code was guessed by a classifier that had not seen their item."""

    bugs: int = 0
    first: int = 0
    in_first_three: int = 0
    # What always guessing the commonest code of all folds gets right.
    commonest: int = 0

    @property
    def is_telling(self) -> bool:
        """Whether it avoids a fifth of the commonest code's errors. If not, it mostly doubts whatever is uncommon."""
        return 5 * (self.first - self.commonest) >= self.bugs - self.commonest

    def add(self, classifier: Classifier, examples: Sequence[Example]) -> None:
        counts = Counter(code for example in (*classifier.examples, *examples) for code in example.top_codes)
        commonest = max(sorted(counts), key=counts.__getitem__)
        scores = classifier.scores(classifier.features.read([example.document for example in examples]))
        for example, row in zip(examples, scores, strict=True):
            guesses = [classifier.codes[column] for column in np.argsort(-row)[:3]]
            self.bugs += 1
            self.first += guesses[0] in example.top_codes
            self.in_first_three += not example.top_codes.isdisjoint(guesses)
            self.commonest += commonest in example.top_codes


def held_out(
    examples: Sequence[Example], descriptions: Mapping[Path, Document], vectors: WordVectors | None, seed: int = 0
) -> Iterator[tuple[Classifier, list[Example]]]:
    """For each fold: a classifier whose vocabulary, tuning and training all come from the other folds."""
    for train, test in folds([example.item for example in examples], seed):
        classifier = Classifier([examples[index] for index in train], descriptions, vectors)
        yield classifier, [examples[index] for index in test]


def cross_validated(
    examples: Sequence[Example],
    descriptions: Mapping[Path, Document],
    vectors: WordVectors | None = None,
    seed: int = 0,
) -> Accuracy:
    accuracy = Accuracy()
    for classifier, unseen in held_out(examples, descriptions, vectors, seed):
        accuracy.add(classifier, unseen)
    return accuracy
