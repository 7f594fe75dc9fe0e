"""Learn from the sample what the models' answers say about people's labels.

Whatever is learnt, the sample's errors are added back, so no bias remains. A useless model gets a slope near 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bugstudy.analysis.survey.weights import Floats, Mask, Weights

# With fewer drawn items, the slopes would be mostly noise.
FEWEST_TO_LEARN_FROM = 20
PENALTIES = (3, 10, 30, 100, 300)
MOST_CLUES = 200
# In standard errors.
LARGEST_FAIR_GAP = 3.5


@dataclass(frozen=True, eq=False)
class Answers:
    """One predictor's answers in one dimension. Rows are candidates, and columns are top-level codes."""

    name: str
    is_classifier: bool
    is_answered: Mask
    labels: Floats
    # The probability of each code, or the confidence in each label where that is all that the model gave.
    confident: Floats
    # Among the unanswered. Raters find duplicates only in what is drawn, so these say nothing of its fairness.
    is_withdrawn: Mask

    @cached_property
    def _has_label(self) -> Mask:
        return self.labels @ np.ones(self.labels.shape[1]) > 0

    def is_fair(self, weights: Weights) -> bool:
        """Whether it answered the drawn items as often as the others. If not, the sample cannot correct it."""
        rows = weights.sample[~self.is_withdrawn[weights.sample]]
        frame = weights.covered & ~weights.counted & ~self.is_withdrawn
        if not len(rows):
            return False
        weight = weights.weight[rows]
        for given in (self.is_answered, self._has_label):
            rate = np.divide(np.count_nonzero(given & frame), np.count_nonzero(frame))
            in_sample = weight @ given[rows] / weight.sum()
            if abs(in_sample - rate) > LARGEST_FAIR_GAP * np.sqrt(rate * (1 - rate) / weights.even_size) + 1e-9:
                return False
        return True

    def filled(self, values: Floats) -> Floats:
        """An item with no answer is taken to be an average one."""
        if self.is_answered.all():
            return values
        return np.where(self.is_answered[:, None], values, self.is_answered @ values / self.is_answered.sum())


class _Sample:
    """The drawn items, with their weights as a regression takes them."""

    def __init__(self, weights: Weights) -> None:
        self.rows = weights.sample
        self.share = weights.weight[self.rows] / weights.weight[self.rows].sum()
        self.root = np.sqrt(self.share * len(self.rows))[:, None]

    def mean(self, values: Floats) -> Floats:
        return self.share @ values[self.rows]

    def scaled(self, values: Floats) -> Floats:
        """Take the drawn items' rows, less their mean and by their weights."""
        return self.root * (values[self.rows] - self.mean(values))


class Clues:
    """The models' answers in every dimension. A root cause says something of the symptom."""

    def __init__(self, answers: Sequence[Answers], weights: Weights) -> None:
        self.weights, sample = weights, _Sample(weights)
        self._given = np.hstack([each.filled(each.confident) for each in answers])
        self._used = np.argsort(-self._given[sample.rows].var(axis=0), kind="stable")[:MOST_CLUES]
        self._mean = sample.mean(self._given)
        self._left, self._sizes, self._right = np.linalg.svd(
            sample.scaled(self._given)[:, self._used], full_matrices=False
        )

    def fitted(self, errors: Floats, leverage: Floats) -> tuple[Floats, Floats]:
        """Learn what the models confuse with what, with the ridge penalty that best predicts each item from the others.

        Gives the error to expect of each candidate, and what that adds to each drawn item's leverage.
        """
        left, sizes = self._left, self._sizes
        projected, squares = left.T @ errors, left**2

        def loss(penalty: float) -> float:
            kept = sizes**2 / (sizes**2 + penalty)
            return float(
                (((errors - left @ (kept[:, None] * projected)) / _left(leverage + squares @ kept)) ** 2).sum()
            )

        penalty = min((np.inf, *PENALTIES), key=loss)
        shrunk = sizes / (sizes**2 + penalty)
        coefficients = np.zeros((len(self._mean), errors.shape[1]))
        coefficients[self._used] = self._right.T @ (shrunk[:, None] * projected)
        return self._given @ coefficients - self._mean @ coefficients, squares @ (sizes * shrunk)


def expected_bugs(truth: Floats, weights: Weights, own: Sequence[Answers], clues: Clues | None) -> Floats:
    """For each candidate and code, the number of bugs to expect. A drawn item's leaves its own label out.

    `own` are the answers in this dimension.
    """
    sample = _Sample(weights)
    rows = sample.rows
    # One slope for all codes, so that a rare code borrows from the others and the shares still add up.
    signals = [each.filled(values) for each in own for values in (each.labels, each.confident)]
    design = np.stack([sample.scaled(signal).ravel() for signal in signals], axis=1)
    slopes = np.linalg.lstsq(design, sample.scaled(truth).ravel(), rcond=1e-6)[0]
    expected = np.zeros(truth.shape)
    for slope, signal in zip(slopes, signals, strict=True):
        expected += slope * signal
    expected += sample.mean(truth) - sample.mean(expected)
    errors, leverage = truth[rows] - expected[rows], sample.share + len(signals) / truth[rows].size

    if clues:
        more, more_leverage = clues.fitted(sample.root * errors, leverage)
        expected += more
        errors, leverage = truth[rows] - expected[rows], leverage + more_leverage
    expected[rows] = truth[rows] - errors / _left(leverage)
    return expected


def _left(leverage: Floats) -> Floats:
    return np.maximum(1 - leverage, 0.1)[:, None]
