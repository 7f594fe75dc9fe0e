"""Read whole runs into arrays, for figures that rest on all predictions. Tests compare it with `predictions_read`."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from django.core.cache import caches
from django.db.models import Case, F, When
from django.db.models.functions import Coalesce, Round
from numpy.typing import NDArray

from annotations.models import Prediction, PredictionQuerySet
from annotations.predictions.reading import DECIMALS, NO_CODE, probability_merged
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.analysis.codebook import Codebook
from bugstudy.database.columns import Column, columns_read
from bugstudy.database.transactions import consistent_read

LABEL = "verdict__bugs__labels__"


class Codes(NamedTuple):
    """Codes that bugs were given, or could have. Each array has a value for every such code."""

    # The prediction's place in `PredictionArrays`, and the bug's in the prediction.
    rows: Column
    positions: Column
    # After merges. With no code, it is the dimension's id negated, or 0 for the verdict.
    ids: Column

    def where(self, kept: NDArray[np.bool_] | Column) -> "Codes":
        return Codes(*(column[kept] for column in self))


@dataclass(frozen=True)
class PredictionArrays:
    """The first arrays have a value for each valid answer."""

    run_ids: Column
    candidate_ids: Column
    verdict_ids: Column
    bug_counts: Column
    is_duplicate: NDArray[np.bool_]
    # Plain values are left out. Two codes that were merged are there twice.
    labels: Codes
    # The codes that have a probability, each once for a bug, and their probabilities.
    possible: Codes
    probabilities: NDArray[np.float64]
    codebook: Codebook

    def number_of(self, codes: Codes) -> Column:
        """Give each code of each bug a number of its own. Only for ids above 0."""
        return _numbered(codes, self.bug_counts, self.codebook)


def prediction_arrays(study_id: int, run_ids: Collection[int], *, with_probabilities: bool) -> PredictionArrays:
    """Read the valid answers of some of a study's runs."""
    with consistent_read():
        ids, runs, candidate_ids = _answered_read(run_ids)
        keys = _keys(ids, runs)
        verdicts, labels = _cached(_verdicts_read, keys), _cached(_labels_read, keys)
        *possible, values = _cached(_probabilities_read, keys if with_probabilities else {})
        codebook = codebook_of(study_id)
    _, verdict_ids, bug_counts, originals = _by_first(verdicts)
    given, likely = (
        Codes(np.searchsorted(ids, each[0]), each[1], _resolved(each[2], codebook)) for each in (labels, possible)
    )
    given, (likely, chances) = (
        given.where(given.ids != NO_CODE),
        _joined(likely, values / 10**DECIMALS, bug_counts, codebook),
    )
    return PredictionArrays(
        runs, candidate_ids, verdict_ids, bug_counts, originals > 0, given, likely, chances, codebook
    )


def _by_first(columns: list[Column]) -> list[Column]:
    order = np.argsort(columns[0], kind="stable")
    return [column[order] for column in columns]


def _answered(run_ids: Collection[int]) -> PredictionQuerySet:
    return Prediction.objects.filter(run__in=run_ids).answered()


def _answered_read(run_ids: Collection[int]) -> list[Column]:
    """Read the ids of the predictions, their runs and their candidates. Both queries need only an index."""
    predictions = Prediction.objects.filter(run__in=run_ids)
    columns = _by_first(columns_read(predictions, "id", "run_id", "candidate_id"))
    is_answered = ~np.isin(columns[0], columns_read(predictions.filter(verdict=None), "id")[0])
    return [column[is_answered] for column in columns]


def _verdicts_read(run_ids: Collection[int]) -> list[Column]:
    return columns_read(_answered(run_ids), "id", "verdict_id", "verdict__bug_count", "verdict__duplicate_of_id")


def _labels_read(run_ids: Collection[int]) -> list[Column]:
    none_applies = Case(When(**{f"{LABEL}value": ""}, then=-F(f"{LABEL}dimension_id")))
    return columns_read(_answered(run_ids), "id", "verdict__bugs__position", Coalesce(f"{LABEL}code_id", none_applies))


def _probabilities_read(run_ids: Collection[int]) -> list[Column]:
    return columns_read(
        _answered(run_ids).filter(probabilities__isnull=False),
        "id",
        "probabilities__position",
        Coalesce("probabilities__code_id", -F("probabilities__dimension_id")),
        Round(F("probabilities__value") * 10**DECIMALS),
    )


def _keys(ids: Column, run_ids: Column) -> dict[int, str]:
    """For each run, a key that changes with its record. An answer may be withdrawn, but is never changed.

    The time of the last answer tells apart the rows that got the same ids after a rollback or a restore.
    """
    own = {id: run_ids == id for id in np.unique(run_ids).tolist()}
    last = Prediction.objects.filter(id__in=[int(ids[rows].max()) for rows in own.values()])
    return {
        id: f"{moment.isoformat()}:{sha256(ids[own[id]].tobytes()).hexdigest()}"
        for id, moment in last.order_by("run_id").values_list("run_id", "created_at")
    }


def _cached(read: Callable[[Collection[int]], list[Column]], keys: dict[int, str]) -> list[Column]:
    """Join the columns of the runs. Each process reads those of an unchanged run once."""
    runs: list[Any] = [
        caches["runs"].get_or_set(f"{read.__name__}:{key}", partial(read, [id])) for id, key in keys.items()
    ]
    return [np.concatenate(parts) for parts in zip(*runs or [read([0])], strict=True)]


def _resolved(ids: Column, codebook: Codebook) -> Column:
    if not (merges := codebook.merges):
        return ids
    distinct, places = np.unique(ids, return_inverse=True)
    return np.array([merges.get(id, id) for id in distinct.tolist()], dtype=np.int64)[places]


def _numbered(codes: Codes, bug_counts: Column, codebook: Codebook) -> Column:
    highest = max((code.id for dimension in codebook.dimensions for code in dimension.codes), default=0)
    return (codes.rows * bug_counts.max(initial=1) + codes.positions) * (highest + 1) + codes.ids


def _joined(
    codes: Codes, values: NDArray[np.float64], bug_counts: Column, codebook: Codebook
) -> tuple[Codes, NDArray[np.float64]]:
    """Give a bug's codes that were merged one probability. What is said of a bug that the answer lacks is dropped."""
    is_kept = codes.positions < np.maximum(bug_counts, 1)[codes.rows]
    dimensions = {id: codebook.dimension_of(id) for id in set(codebook.merges.values())}
    places = np.flatnonzero(is_kept & np.isin(codes.ids, list(dimensions)))
    numbers = _numbered(codes.where(places), bug_counts, codebook)
    _, groups, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
    repeated = sorted(zip(groups[sizes[groups] > 1].tolist(), places[sizes[groups] > 1].tolist(), strict=True))
    for _, group in groupby(repeated, key=lambda pair: pair[0]):
        first, *others = (place for _, place in group)
        for other in others:
            values[first] = probability_merged(dimensions[int(codes.ids[first])], values[first], values[other])
            is_kept[other] = False
    return codes.where(is_kept), values[is_kept]
