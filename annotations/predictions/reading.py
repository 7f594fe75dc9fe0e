"""Read predictions as plain values. Blindness is the caller's to check."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

from django.db.models import Q, QuerySet

from annotations.models import Assignment, Confidence, Prediction, Study
from annotations.verdicts.answers import Answer
from annotations.verdicts.storage import answers_read

# Stands where a dimension's key would, for whether the item holds a bug. No dimension can take this key.
INCLUSION = "inclusion"


@dataclass(frozen=True, slots=True)
class Predicted:
    # With its codes as they were given. `resolved` reads it under later merges.
    answer: Answer
    # By the bug's position and the dimension's key.
    confidences: dict[tuple[int, str], float] = field(default_factory=dict)
    reason: str = ""
    verdict_id: int | None = None

    def confidence(self, key: str) -> float | None:
        """The lowest, where the item has several bugs."""
        return min((value for (_, each), value in self.confidences.items() if each == key), default=None)


# By candidate id.
Predictions = dict[int, Predicted]
# Candidate ids, or a query for them. None is all.
Among = Collection[int] | QuerySet[Any, Any] | None


def run_predictions(run_ids: Collection[int], candidate_ids: Among = None) -> dict[int, Predictions]:
    """The valid answers of each run, for all items or only for some."""
    wanted = Prediction.objects.filter(_among(candidate_ids), run__in=run_ids).answered()
    rows = list(wanted.order_by("candidate_id").values_list("id", "run_id", "candidate_id", "verdict_id", "reason"))
    answers = answers_read(row[3] for row in rows)
    confidences: dict[int, dict[tuple[int, str], float]] = defaultdict(dict)
    given = Confidence.objects.filter(prediction__in=wanted)
    for id, position, key, value in given.values_list("prediction_id", "position", "dimension__key", "value"):
        confidences[id][position, key or INCLUSION] = value
    found: dict[int, Predictions] = {run_id: {} for run_id in run_ids}
    for id, run_id, candidate_id, verdict_id, reason in rows:
        found[run_id][candidate_id] = Predicted(answers[verdict_id or 0], confidences[id], reason, verdict_id)
    return found


def member_predictions(study: Study, candidate_ids: Among = None) -> dict[str, Predictions]:
    """What members marked as models last answered in closed rounds, by their names."""
    given = Assignment.objects.counted().filter(
        _among(candidate_ids),
        rater__study=study,
        rater__is_model=True,
        annotation__verdict__isnull=False,
    )
    fields = "rater__name", "candidate_id", "annotation__verdict_id", "annotation__note", "base_decision_id"
    rows = list(given.order_by("round__closed_at", "id").values_list(*fields))
    answers = answers_read(row[2] for row in rows)
    found: dict[str, Predictions] = defaultdict(dict)
    for name, candidate_id, verdict_id, note, is_partial in rows:
        answer, earlier = answers[verdict_id], found[name].get(candidate_id)
        if is_partial and earlier and len(earlier.answer.bugs) == len(answer.bugs):
            answer = answer.added_to(earlier.answer)
        found[name][candidate_id] = Predicted(answer, reason=note)
    return dict(found)


def model_predictions(study: Study, candidate_ids: Among = None) -> dict[str, Predictions]:
    """Each model's current predictions, by its name."""
    names = dict(study.model_runs.filter(is_current=True).values_list("id", "model"))
    found = {names[id]: predictions for id, predictions in run_predictions(names, candidate_ids).items()}
    for name, predictions in member_predictions(study, candidate_ids).items():
        found[f"{name} (member)" if name in found else name] = predictions
    return {name: predictions for name, predictions in found.items() if predictions}


def served_name(name: str) -> str:
    """A local server's model may be named by a path, which holds a user's name."""
    path = PureWindowsPath(name)
    return path.name or name if path.root else name


def tried_ids(study: Study) -> set[int]:
    """The candidates on which a prompt was tried. A later prompt may have been fitted to them, for any model."""
    return set(Prediction.objects.filter(run__study=study, is_trial=True).values_list("candidate_id", flat=True))


def _among(candidate_ids: Among) -> Q:
    return Q() if candidate_ids is None else Q(candidate__in=candidate_ids)
