"""Compare the latest runs with each other, on the study's items outside open rounds."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef

from annotations.access.blindness import require_figures
from annotations.access.viewer import Viewer
from annotations.models import ModelRun, Prediction
from annotations.models.predictions import ids_in_open_rounds
from annotations.predictions.arrays import PredictionArrays, prediction_arrays, record_of
from annotations.predictions.kept import kept
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.analysis.agreement import Estimate, cohen_kappa
from bugstudy.analysis.codebook import Dimension
from bugstudy.database.columns import Column, columns_read
from bugstudy.database.transactions import consistent_read
from findings.predictions.measures import INCLUSION_NAME, compared_dimensions

MOST_RUNS_COMPARED = 6
NO_CATEGORY = -1


class Side(NamedTuple):
    model: str
    # None for a member marked as a model, who has only one run.
    run_id: int | None = None

    def __str__(self) -> str:
        return f"{self.model} (run {self.run_id})" if self.run_id else self.model


@dataclass(frozen=True)
class RunPair:
    first: Side
    second: Side
    # Of the dimension.
    name: str
    kappa: Estimate


@consistent_read()
def between_runs(viewer: Viewer) -> list[RunPair]:
    """The items and categories are those of `Pairs`, which tests compare this with."""
    study = require_figures(viewer)
    runs = study.model_runs.filter(Exists(Prediction.objects.filter(run=OuterRef("id"), is_trial=False)))
    latest = runs.exclude(source=ModelRun.Source.CLASSIFIER).order_by("-is_current", "-id")[:MOST_RUNS_COMPARED]
    sides = {
        id: Side(model, None if member else id) for id, model, member in latest.values_list("id", "model", "member")
    }
    if len(sides) < 2:
        return []
    [shared_ids] = columns_read(study.candidates.selected().exclude(id__in=ids_in_open_rounds()), "id")
    record = sides, record_of(sides), shared_ids.tobytes(), codebook_of(study)
    return kept(f"between_runs:{study.id}", record, lambda: list(_pairs(study.id, sides, shared_ids)))


def _pairs(study_id: int, sides: dict[int, Side], shared_ids: Column) -> Iterator[RunPair]:
    arrays = prediction_arrays(study_id, sides, with_probabilities=False)
    is_shared = np.isin(arrays.candidate_ids, shared_ids)
    rows = {id: np.flatnonzero(is_shared & (arrays.run_ids == id)) for id in sides}
    categories = [(each.name, _categories(arrays, each)) for each in compared_dimensions(arrays.codebook)]
    # A model sees one item at a time, and so cannot know a duplicate.
    inclusion = np.where(arrays.is_duplicate, NO_CATEGORY, arrays.bug_counts > 0)
    for first, second in combinations(sorted(sides), 2):
        ours, theirs = _same_items(arrays, rows[first], rows[second])
        for name, category in [*categories, (INCLUSION_NAME, inclusion)]:
            cells = _cells(category[ours], category[theirs])
            if cells and (category is not inclusion or cells.keys() != {(1, 1)}):
                yield RunPair(sides[first], sides[second], name, cohen_kappa(cells))


def _same_items(arrays: PredictionArrays, ours: Column, theirs: Column) -> tuple[Column, Column]:
    """Pair the two runs' rows. An answer that one import carried over from another is one answer, and is left out."""
    ours = ours[~np.isin(arrays.verdict_ids[ours], arrays.verdict_ids[theirs])]
    ids = arrays.candidate_ids
    _, our_places, their_places = np.intersect1d(ids[ours], ids[theirs], assume_unique=True, return_indices=True)
    return ours[our_places], theirs[their_places]


def _categories(arrays: PredictionArrays, dimension: Dimension) -> Column:
    """Number each answer by the top-level codes of its one bug."""
    tops = dimension.top_ids
    bits = {top: 1 << place for place, top in enumerate(set(tops.values()))}
    labels = arrays.labels.where(np.isin(arrays.labels.ids, [*tops, -dimension.id]))
    labels = labels.where(arrays.bug_counts[labels.rows] == 1)
    distinct, places = np.unique(labels.ids, return_inverse=True)
    # Python's integers have room for any number of codes.
    sets = np.zeros(len(arrays.run_ids), dtype=np.int64 if len(bits) < 63 else object)
    given = np.array([bits[tops[id]] if id > 0 else 0 for id in distinct.tolist()], dtype=sets.dtype)
    np.bitwise_or.at(sets, labels.rows, given[places])
    categories = np.full(len(sets), NO_CATEGORY)
    categories[labels.rows] = np.unique(sets[labels.rows], return_inverse=True)[1]
    return categories


def _cells(first: Column, second: Column) -> Counter[tuple[int, int]]:
    """Count the items with each pair of categories."""
    are_known, base = (first != NO_CATEGORY) & (second != NO_CATEGORY), int(second.max(initial=0)) + 1
    cells, counts = np.unique(first[are_known] * base + second[are_known], return_counts=True)
    return Counter({divmod(cell, base): count for cell, count in zip(cells.tolist(), counts.tolist(), strict=True)})
