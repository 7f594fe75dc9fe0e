"""Read predictions as plain values, whichever source made them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import PureWindowsPath
from typing import Any

from django.db.models import F, QuerySet

from annotations.access.blindness import visible_predictions
from annotations.access.viewer import Viewer
from annotations.models import ModelRun, Prediction, PredictionQuerySet, Probability, Study
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answers_read
from bugstudy.analysis.codebook import Codebook, Dimension
from bugstudy.database.bulk import IdList, raw_rows
from bugstudy.database.transactions import read_once

# Stands where a dimension's key would, for whether the item holds a bug. No dimension can take this key.
INCLUSION = "inclusion"
CLASSIFIER = "the classifier"
# Stands where a code's id would, for what is no code: "none applies", a plain value, or the verdict.
NO_CODE = 0
# A probability that is worked out from others is rounded to this many places.
DECIMALS = 12

# A bug's position, and a dimension's key or `INCLUSION`.
Place = tuple[int, str]
# For each place, the probabilities by code id.
Probabilities = dict[Place, dict[int, float]]


@dataclass(frozen=True, slots=True)
class Predicted:
    """One model's answer for one item. `prediction_of` in probabilities.py makes one from unchecked numbers."""

    # With its codes as they were given. `resolved` reads it under later merges.
    answer: Answer
    probabilities: Probabilities = field(default_factory=dict)
    reason: str = ""
    verdict_id: int | None = None
    # The keys of the dimensions whose probabilities only order the codes, and give no confidence.
    only_ranked: frozenset[str] = frozenset()

    @property
    def confidences(self) -> dict[Place, float]:
        """The probability of each label that was given, and of the verdict. A label of several codes has the lowest."""
        return {
            place: min(given[id] for id in outcomes)
            for place, given in self.probabilities.items()
            if place[1] not in self.only_ranked
            and (outcomes := outcomes_of(self.answer, place))
            and all(id in given for id in outcomes)
        }

    def confidence(self, key: str) -> float | None:
        """The lowest, where the item has several bugs."""
        return min((value for (_, each), value in self.confidences.items() if each == key), default=None)

    @property
    def bug_probability(self) -> float | None:
        """The probability that the item holds a bug, if the model gave one."""
        if (given := self.probabilities.get((0, INCLUSION))) is None:
            return None
        return given[NO_CODE] if self.answer.bugs else round(1 - given[NO_CODE], DECIMALS)

    def resolved(self, codebook: Codebook) -> "Predicted":
        """The same prediction under the codes that its own were merged into."""
        if not codebook.merges:
            return self
        probabilities = {
            (position, key): given if key == INCLUSION else _merged(codebook.by_key[key], given)
            for (position, key), given in self.probabilities.items()
        }
        return replace(self, answer=self.answer.resolved(codebook), probabilities=probabilities)


def outcomes_of(answer: Answer, place: Place) -> tuple[int, ...]:
    """The ids under which the probability of what the answer says in this place is kept. None for a blank."""
    position, key = place
    if key == INCLUSION:
        return (NO_CODE,) if position == 0 else ()
    if position >= len(answer.bugs) or (label := answer.bugs[position].get(key)) is None:
        return ()
    return label if label and isinstance(label, tuple) else (NO_CODE,)


def _merged(dimension: Dimension, given: dict[int, float]) -> dict[int, float]:
    merged: dict[int, float] = {}
    for code_id, value in given.items():
        id = code_id and dimension.resolve(code_id).id
        merged[id] = probability_merged(dimension, value, merged[id]) if id in merged else value
    return merged


def probability_merged(dimension: Dimension, first: float, second: float) -> float:
    """Merged codes add up. Where a bug can have both, all that is known is that the higher is a lower bound."""
    return max(first, second) if dimension.allows_many else min(round(first + second, DECIMALS), 1)


# By candidate id.
Predictions = dict[int, Predicted]
# Candidate ids, or a query for them. None is all.
Among = Collection[int] | QuerySet[Any, Any] | None


def predictions_read(wanted: PredictionQuerySet, *, with_probabilities: bool = True) -> defaultdict[int, Predictions]:
    """Read the valid answers among these rows, by run. `visible_predictions` gives the rows that someone may see."""
    fields = "id", "run_id", "candidate_id", "verdict_id", "reason"
    rows = sorted(wanted.answered().values_list(*fields), key=itemgetter(1, 2))
    answers = answers_read(row[3] for row in rows)
    probabilities: dict[int, Probabilities] = defaultdict(dict)
    only_ranked: dict[int, frozenset[str]] = defaultdict(frozenset)
    given = Probability.objects.filter(prediction__in=IdList(row[0] for row in rows if with_probabilities)).order_by(
        "id"
    )
    for id, position, key, code_id, value, only_ranks in raw_rows(
        given.values_list("prediction_id", "position", "dimension__key", "code_id", "value", "only_ranks")
    ):
        probabilities[id].setdefault((position, key or INCLUSION), {})[code_id or NO_CODE] = value
        if only_ranks:
            only_ranked[id] |= {key}
    found: defaultdict[int, Predictions] = defaultdict(dict)
    for id, run_id, candidate_id, verdict_id, reason in rows:
        answer = answers[verdict_id or 0]
        found[run_id][candidate_id] = Predicted(answer, probabilities[id], reason, verdict_id, only_ranked[id])
    return found


def predictions_resolved(predictions: Predictions, codebook: Codebook) -> Predictions:
    """Read these predictions under the codebook's merges."""
    return {id: each.resolved(codebook) for id, each in predictions.items()}


def model_predictions(
    viewer: Viewer,
    candidate_ids: Among = None,
    *,
    is_asked: bool = False,
    with_classifier: bool = True,
    with_probabilities: bool = True,
) -> dict[str, Predictions]:
    """Read each model's current predictions that the viewer may see, by the model's name, after merges of codes."""
    wanted = visible_predictions(viewer, is_asked=is_asked).current()
    wanted = wanted if candidate_ids is None else wanted.filter(candidate__in=candidate_ids)
    wanted = wanted if with_classifier else wanted.exclude(run__source=ModelRun.Source.CLASSIFIER)
    by_run = predictions_read(wanted, with_probabilities=with_probabilities)
    codebook = codebook_of(viewer.study) if by_run else Codebook(())
    return {name: predictions_resolved(by_run[id], codebook) for name, id in runs_named(by_run).items()}


def runs_named(run_ids: Collection[int]) -> dict[str, int]:
    """Give the ids of current runs by their models' names. A member may have the name of another model."""
    found: dict[str, int] = {}
    runs = ModelRun.objects.filter(id__in=run_ids).order_by(F("member").asc(nulls_first=True), "id")
    for id, name in runs.values_list("id", "model"):
        found[f"{name} (member)" if name in found else name] = id
    return found


def served_name(name: str) -> str:
    """A local server's model may be named by a path, which holds a user's name."""
    path = PureWindowsPath(name)
    return path.name or name if path.root else name


@read_once
def tried_ids(study: Study) -> frozenset[int]:
    """The candidates on which a prompt was tried. A later prompt may have been fitted to them, for any model."""
    return frozenset(Prediction.objects.filter(run__study=study, is_trial=True).values_list("candidate_id", flat=True))
