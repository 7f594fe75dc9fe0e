"""One side's labels against another's, in one dimension, at the top level."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from annotations.predictions.differences import top_codes
from annotations.predictions.reading import INCLUSION, Predictions
from annotations.verdicts.answers import Answer
from bugstudy.analysis.agreement import Estimate, cohen_kappa, weighted_cohen_kappa
from bugstudy.analysis.codebook import Codebook, Dimension
from bugstudy.analysis.survey.estimator import Estimator, ItemShare
from bugstudy.errors import Refusal

# Top-level code ids. None of them is "none applies" and, for inclusion, "excluded".
Category = frozenset[int]
HOLDS_A_BUG = 1
INCLUSION_NAME = "Inclusion"
FAILED: Category = frozenset([-1])
# Where each band of confidence begins.
BANDS = [0, 0.5, 0.6, 0.7, 0.8, 0.9]


@dataclass(frozen=True)
class CodeScore:
    name: str
    decided: int
    predicted: int
    # With the sample's weights.
    precision: float | None
    recall: float | None
    decided_share: float
    predicted_share: float


@dataclass(frozen=True)
class Band:
    low: float
    high: float
    n: int
    confidence: float
    accuracy: float
    # How many items its own stand for.
    weight: float


def compared_dimensions(codebook: Codebook) -> list[Dimension]:
    return [each for each in codebook.dimensions if each.kind == "codes" and not each.is_retired]


class Pairs:
    """As in the people's kappa, a dimension is compared on the items in which both sides see one bug."""

    def __init__(
        self,
        codebook: Codebook,
        key: str,
        reference: Mapping[int, Answer],
        given: Predictions,
        unanswered: Container[int] = (),
        estimator: Estimator | None = None,
    ) -> None:
        """`unanswered` are the items that got no valid answer. With no estimator, there is no sample to weigh by."""
        self.estimator = estimator
        self.key, self.dimension = key, codebook.by_key.get(key)
        self.name = self.dimension.name if self.dimension else INCLUSION_NAME
        self.reference, self.given = reference, given
        self._categories: dict[tuple[int, ...], Category] = {}
        self.by_item: dict[int, tuple[Category, Category]] = {}
        # The model excluded them, saw several bugs in them, or gave no label here.
        self.left_out = 0
        for id, answer in reference.items():
            if (id in given or id in unanswered) and (first := self._category(answer)) is not None:
                if (second := self._category(given[id].answer) if id in given else FAILED) is None:
                    self.left_out += 1
                else:
                    self.by_item[id] = first, second
        self.n = len(self.by_item)
        self.failed = sum(second == FAILED for _, second in self.by_item.values())
        self.right = sum(first == second for first, second in self.by_item.values())

    def _category(self, answer: Answer) -> Category | None:
        if not self.dimension:
            # A model sees one item at a time, and so cannot know a duplicate.
            return None if answer.duplicate_of_id else frozenset([HOLDS_A_BUG] if answer.bugs else [])
        label = answer.bugs[0].get(self.key) if len(answer.bugs) == 1 else None
        if not isinstance(label, tuple):
            return None
        if label not in self._categories:
            self._categories[label] = top_codes(self.dimension, label)
        return self._categories[label]

    def category_name(self, category: Category) -> str:
        if category == FAILED:
            return "No valid answer"
        if not self.dimension:
            return "Included" if category else "Excluded"
        names = sorted(self.dimension.by_id[id].name for id in category if id in self.dimension.by_id)
        return "; ".join(names) or self.dimension.none_name or "None"

    @property
    def is_telling(self) -> bool:
        """Not where the model gave no label in the dimension at all, nor for inclusion if nobody excluded anything."""
        return self.n > self.failed and (self.key != INCLUSION or not all(map(all, self.by_item.values())))

    @cached_property
    def _weighed(self) -> ItemShare | str:
        """The share that it got right, or the reason why these items speak only of themselves."""
        if not self.estimator:
            return ""
        right = [id for id, (first, second) in self.by_item.items() if first == second]
        coded = [f"coded:{self.dimension.id}"] if self.dimension else []
        try:
            return self.estimator.of_items(right, self.by_item, *coded)
        except Refusal as refusal:
            return str(refusal)

    @property
    def refusal(self) -> str:
        return self._weighed if isinstance(self._weighed, str) else ""

    @property
    def is_weighted(self) -> bool:
        return not isinstance(self._weighed, str) and self._weighed.weights is not None

    @cached_property
    def weights(self) -> dict[int, float]:
        return (None if isinstance(self._weighed, str) else self._weighed.weights) or dict.fromkeys(self.by_item, 1)

    @cached_property
    def kappa(self) -> Estimate:
        if self.is_weighted:
            return weighted_cohen_kappa(list(self.by_item.values()), [self.weights[id] for id in self.by_item])
        kappa = cohen_kappa(self.by_item.values())
        return replace(kappa, se=None, ci_low=None, ci_high=None) if self.refusal else kappa

    @property
    def accuracy(self) -> float:
        return self.right / self.n if isinstance(self._weighed, str) else self._weighed.share.fraction

    @property
    def accuracy_interval(self) -> tuple[float, float] | None:
        if isinstance(self._weighed, str):
            return None
        share = self._weighed.share
        low, high = share.estimate_interval() if self.is_weighted else share.interval()
        return low / 100, high / 100

    def code_scores(self) -> list[CodeScore]:
        """The people's commonest code first."""

        def parts(category: Category) -> set[Category]:
            return {frozenset([id]) for id in category} or {category}

        sides = defaultdict[Category, tuple[set[int], set[int]]](lambda: (set(), set()))
        for id, pair in self.by_item.items():
            for side, category in enumerate(pair):
                for code in parts(category):
                    sides[code][side].add(id)

        def share(ids: Collection[int], among: Collection[int]) -> float | None:
            total = sum(self.weights[id] for id in among)
            return sum(self.weights[id] for id in ids) / total if total else None

        scores = [
            CodeScore(
                self.category_name(code),
                len(decided),
                len(predicted),
                share(decided & predicted, predicted),
                share(decided & predicted, decided),
                share(decided, self.by_item) or 0,
                share(predicted, self.by_item) or 0,
            )
            for code, (decided, predicted) in sides.items()
        ]
        return sorted(scores, key=lambda score: (-score.decided, score.name))

    @cached_property
    def bands(self) -> list[Band]:
        """How often the model was right, by how sure it said it was."""
        outcomes = defaultdict(list)
        for id in (id for id in self.by_item if id in self.given and self.weights[id]):
            if (confidence := self.given[id].confidence(self.key)) is not None:
                outcome = confidence, self._is_right_as_given(id), self.weights[id]
                outcomes[bisect_right(BANDS, confidence) - 1].append(outcome)
        return [
            Band(BANDS[at], [*BANDS, 1][at + 1], len(found), fmean(sure, weights), fmean(right, weights), sum(weights))
            for at, found in sorted(outcomes.items())
            for sure, right, weights in [zip(*found, strict=True)]
        ]

    def _is_right_as_given(self, id: int) -> bool:
        """A confidence is in the code that the model gave, so this goes as deep as both sides went."""
        first, second = self.by_item[id]
        if not (dimension := self.dimension) or first != second:
            return first == second
        labels = (answer.bugs[0][self.key] for answer in (self.reference[id], self.given[id].answer))
        ours, theirs = ([dimension.path(int(code_id)) for code_id in label] for label in labels)
        return all(
            any(path[: len(other)] == other[: len(path)] for other in others)
            for paths, others in ((ours, theirs), (theirs, ours))
            for path in paths
        )

    @property
    def calibration_error(self) -> float | None:
        """The mean gap between confidence and accuracy, over the bands, weighted by their items."""
        gaps = [abs(band.confidence - band.accuracy) for band in self.bands]
        return fmean(gaps, [band.weight for band in self.bands]) if gaps else None
