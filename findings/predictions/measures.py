"""One side's labels against another's, in one dimension, at the top level."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from annotations.predictions.differences import top_codes
from annotations.predictions.reading import INCLUSION, Predictions
from annotations.verdicts.answers import Answer
from bugstudy.analysis.agreement import Estimate, cohen_kappa
from bugstudy.analysis.codebook import Codebook
from bugstudy.analysis.inference import share_interval

# Top-level code ids. None of them is "none applies" and, for inclusion, "excluded".
Category = frozenset[int]
HOLDS_A_BUG = 1
# Where each band of confidence begins.
BANDS = [0, 0.5, 0.6, 0.7, 0.8, 0.9]


@dataclass(frozen=True)
class CodeScore:
    name: str
    decided: int
    predicted: int
    both: int
    total: int

    @property
    def precision(self) -> float | None:
        return self.both / self.predicted if self.predicted else None

    @property
    def recall(self) -> float | None:
        return self.both / self.decided if self.decided else None

    @property
    def decided_share(self) -> float:
        return self.decided / self.total

    @property
    def predicted_share(self) -> float:
        return self.predicted / self.total


@dataclass(frozen=True)
class Band:
    low: float
    high: float
    n: int
    confidence: float
    accuracy: float


class Pairs:
    """As in the people's kappa, a dimension is compared on the items in which both sides see one bug."""

    def __init__(
        self,
        codebook: Codebook,
        key: str,
        reference: Mapping[int, Answer],
        given: Predictions,
        unanswered: Container[int] = (),
    ) -> None:
        self.key, self.dimension = key, codebook.by_key.get(key)
        self.name = self.dimension.name if self.dimension else "Inclusion"
        self.reference, self.given = reference, given
        categories = {
            id: (first, self._category(given[id].answer) if id in given else None)
            for id, answer in reference.items()
            if (id in given or id in unanswered) and (first := self._category(answer)) is not None
        }
        self.by_item = {id: (first, second) for id, (first, second) in categories.items() if second is not None}
        # The model excluded them, saw several bugs in them, gave no label here, or gave no valid answer.
        self.left_out = len(categories) - len(self.by_item)
        self.n = len(self.by_item)
        self.right = sum(first == second for first, second in self.by_item.values())

    def _category(self, answer: Answer) -> Category | None:
        if not self.dimension:
            # A model sees one item at a time, and so cannot know a duplicate.
            return None if answer.duplicate_of_id else frozenset([HOLDS_A_BUG] if answer.bugs else [])
        label = answer.bugs[0].get(self.key) if len(answer.bugs) == 1 else None
        return top_codes(self.dimension, label) if isinstance(label, tuple) else None

    def category_name(self, category: Category) -> str:
        if not self.dimension:
            return "Included" if category else "Excluded"
        names = sorted(self.dimension.by_id[id].name for id in category if id in self.dimension.by_id)
        return "; ".join(names) or self.dimension.none_name or "None"

    @property
    def is_telling(self) -> bool:
        """Inclusion says nothing where nobody excluded anything."""
        return bool(self.n) and (self.key != INCLUSION or not all(map(all, self.by_item.values())))

    @cached_property
    def kappa(self) -> Estimate:
        return cohen_kappa(self.by_item.values())

    @property
    def accuracy(self) -> float:
        return self.right / self.n

    @cached_property
    def accuracy_interval(self) -> tuple[float, float]:
        low, high = share_interval(self.right, self.n)
        return low / 100, high / 100

    def code_scores(self) -> list[CodeScore]:
        """The people's commonest code first."""

        def parts(category: Category) -> set[Category]:
            return {frozenset([id]) for id in category} or {category}

        pairs = [(parts(first), parts(second)) for first, second in self.by_item.values()]
        decided = Counter(code for first, _ in pairs for code in first)
        predicted = Counter(code for _, second in pairs for code in second)
        both = Counter(code for first, second in pairs for code in first & second)
        scores = [
            CodeScore(self.category_name(code), decided[code], predicted[code], both[code], self.n)
            for code in decided | predicted
        ]
        return sorted(scores, key=lambda score: (-score.decided, score.name))

    @cached_property
    def bands(self) -> list[Band]:
        """How often the model was right, by how sure it said it was."""
        outcomes = defaultdict(list)
        for id in self.by_item:
            if (confidence := self.given[id].confidence(self.key)) is not None:
                outcomes[bisect_right(BANDS, confidence) - 1].append((confidence, self._is_right_as_given(id)))
        return [
            Band(BANDS[place], [*BANDS, 1][place + 1], len(found), *map(fmean, zip(*found, strict=True)))
            for place, found in sorted(outcomes.items())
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
        return fmean(gaps, [band.n for band in self.bands]) if gaps else None
