"""Read predictions as plain values, whichever source made them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

from django.db.models import F, QuerySet

from annotations.access.blindness import visible_predictions
from annotations.access.viewer import Viewer
from annotations.models import Confidence, ModelRun, Prediction, PredictionQuerySet, Study
from annotations.verdicts.answers import Answer
from annotations.verdicts.storage import answers_read

# Stands where a dimension's key would, for whether the item holds a bug. No dimension can take this key.
INCLUSION = "inclusion"
CLASSIFIER = "the classifier"


@dataclass(frozen=True, slots=True)
class Predicted:
    # With its codes as they were given. `resolved` reads it under later merges.
    answer: Answer
    # By the bug's position and the dimension's key.
    confidences: dict[tuple[int, str], float] = field(default_factory=dict)
    reason: str = ""
    verdict_id: int | None = None
    # As in `Prediction`.
    guesses: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def confidence(self, key: str) -> float | None:
        """The lowest, where the item has several bugs."""
        return min((value for (_, each), value in self.confidences.items() if each == key), default=None)


# By candidate id.
Predictions = dict[int, Predicted]
# Candidate ids, or a query for them. None is all.
Among = Collection[int] | QuerySet[Any, Any] | None


def predictions_read(wanted: PredictionQuerySet) -> defaultdict[int, Predictions]:
    """Read the valid answers among these rows, by run. `visible_predictions` gives the rows that someone may see."""
    fields = "id", "run_id", "candidate_id", "verdict_id", "reason", "guesses"
    rows = list(wanted.answered().order_by("run_id", "candidate_id").values_list(*fields))
    answers = answers_read(row[3] for row in rows)
    confidences: dict[int, dict[tuple[int, str], float]] = defaultdict(dict)
    given = Confidence.objects.filter(prediction__in=wanted)
    for id, position, key, value in given.values_list("prediction_id", "position", "dimension__key", "value"):
        confidences[id][position, key or INCLUSION] = value
    found: defaultdict[int, Predictions] = defaultdict(dict)
    for id, run_id, candidate_id, verdict_id, reason, guesses in rows:
        found[run_id][candidate_id] = Predicted(answers[verdict_id or 0], confidences[id], reason, verdict_id, guesses)
    return found


def model_predictions(
    viewer: Viewer, candidate_ids: Among = None, *, is_asked: bool = False, with_classifier: bool = True
) -> dict[str, Predictions]:
    """Read each model's current predictions that the viewer may see, by the model's name."""
    wanted = visible_predictions(viewer, is_asked=is_asked).current()
    wanted = wanted if candidate_ids is None else wanted.filter(candidate__in=candidate_ids)
    by_run = predictions_read(wanted if with_classifier else wanted.exclude(run__source=ModelRun.Source.CLASSIFIER))
    found: dict[str, Predictions] = {}
    for id, name in (
        ModelRun.objects.filter(id__in=by_run)
        .order_by(F("member").asc(nulls_first=True), "id")
        .values_list("id", "model")
    ):
        found[f"{name} (member)" if name in found else name] = by_run[id]
    return found


def served_name(name: str) -> str:
    """A local server's model may be named by a path, which holds a user's name."""
    path = PureWindowsPath(name)
    return path.name or name if path.root else name


def tried_ids(study: Study) -> set[int]:
    """The candidates on which a prompt was tried. A later prompt may have been fitted to them, for any model."""
    return set(Prediction.objects.filter(run__study=study, is_trial=True).values_list("candidate_id", flat=True))
