"""Read what the models say of every candidate, for estimates."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from annotations.models import ModelRun, Prediction, Round, Study
from annotations.predictions.arrays import PredictionArrays, prediction_arrays
from annotations.predictions.in_rounds import models_shown, rounds_showing, shown_ids
from annotations.predictions.reading import CLASSIFIER, DECIMALS, NO_CODE, runs_named, served_name
from bugstudy.analysis.population import ANY_BUG, Predictor

# A model narrows no interval once raters could see its answers for more of the decided items than this.
MOST_SHOWN = 0.1


def predictors_of(study: Study, *, with_classifier: bool = True) -> list[Predictor]:
    """Only totals are made from these, so nothing is hidden from them. The classifier comes last."""
    current = study.model_runs.filter(is_current=True)
    current = current if with_classifier else current.exclude(source=ModelRun.Source.CLASSIFIER)
    if not (current_ids := list(current.values_list("id", flat=True))):
        return []
    arrays = prediction_arrays(study.id, current_ids, with_probabilities=True)
    runs = runs_named(np.unique(arrays.run_ids).tolist())
    member_names = set(study.members.values_list("name", flat=True))
    withdrawn = sorted(Prediction.objects.filter(run__in=current_ids).withdrawn().values_list("run_id", "candidate_id"))
    rows, table, is_label = _outcomes(arrays, runs.get(CLASSIFIER, 0))
    run_ids, often_shown = arrays.run_ids[rows], models_often_shown(study, runs)
    return [
        Predictor(
            # A member's name must not reach an anonymous package.
            "a member that is a model" if name.removesuffix(" (member)") in member_names else served_name(name),
            name == CLASSIFIER,
            np.sort(arrays.candidate_ids[arrays.run_ids == runs[name]]),
            table.compress((run_ids == runs[name]) & is_label, axis=0),
            table.compress((run_ids == runs[name]) & ~is_label, axis=0),
            [id for run_id, id in withdrawn if run_id == runs[name]],
        )
        for name in sorted(runs.keys() - often_shown, key=lambda name: (name == CLASSIFIER, name))
    ]


def models_often_shown(study: Study, models: Collection[str]) -> set[str]:
    """Pick those whose answers raters saw for many decided items. Such a model would seem better than it is."""
    return {
        model
        for model in models_shown(study, models)
        if len(shown_ids(rounds_showing(study, model).filter(state=Round.State.CLOSED)))
        > MOST_SHOWN * study.candidates.decided().count()
    }


def _outcomes(
    arrays: PredictionArrays, classifier_id: int
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.bool_]]:
    """For each code that a model gave or thought possible: its prediction's row, its row for a `Predictor`, and
    whether it is a label. A label with no probability is taken as sure.
    """
    has_bugs, possible = arrays.bug_counts > 0, arrays.possible
    is_bug, of_verdict = has_bugs.astype(float), (possible.ids == NO_CODE) & (possible.positions == 0)
    stated, rows = arrays.probabilities[of_verdict], possible.rows[of_verdict]
    is_bug[rows] = np.where(has_bugs[rows], stated, (1 - stated).round(DECIMALS))
    # The classifier learns from bugs alone, so it says nothing of whether there is one.
    times = np.maximum(arrays.bug_counts, is_bug > 0) * (arrays.run_ids != classifier_id)
    bugs = np.repeat(np.arange(len(times)), times)

    labels, chances = arrays.labels.where(arrays.labels.ids > 0), arrays.probabilities[possible.ids > 0]
    possible = possible.where(possible.ids > 0)
    # The first of a code's rows stands, so a probability goes before a label.
    numbers = np.concatenate([arrays.number_of(possible), arrays.number_of(labels)])
    _, first, places = np.unique(numbers, return_index=True, return_inverse=True)
    is_label = np.zeros(len(first), dtype=bool)
    is_label[places[len(chances) :]] = True

    rows = np.concatenate([bugs, np.concatenate([possible.rows, labels.rows])[first]])
    code_ids = np.concatenate([np.full(len(bugs), ANY_BUG), np.concatenate([possible.ids, labels.ids])[first]])
    chances = np.concatenate([np.ones(len(bugs)), np.concatenate([chances, np.ones(len(labels.ids))])[first]])
    table = np.column_stack([arrays.candidate_ids[rows], code_ids, is_bug[rows] * chances])
    return rows, table, np.concatenate([has_bugs[bugs], is_label])
