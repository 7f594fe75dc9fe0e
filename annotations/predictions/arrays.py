"""Read whole runs into arrays, for figures that rest on all predictions. Tests compare it with `predictions_read`."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from itertools import groupby
from typing import NamedTuple

import numpy as np
from django.db.models import Case, F, When
from django.db.models.functions import Coalesce, Round
from numpy.typing import NDArray

from annotations.models import Prediction, PredictionQuerySet
from annotations.predictions.kept import kept
from annotations.predictions.reading import DECIMALS, NO_CODE, probability_merged
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.analysis.codebook import Codebook
from bugstudy.database.columns import Column, columns_read
from bugstudy.database.transactions import already_read, consistent_read

LABEL = "verdict__bugs__labels__"
NO_ROWS = np.zeros(0, dtype=np.int64)


class Codes(NamedTuple):
    """Codes that bugs were given, or could have. Each array has a value for every such code."""

    # The prediction's place in `PredictionArrays`, and the bug's in the prediction.
    rows: Column
    positions: Column
    # After merges. With no code, it is the dimension's id negated, or 0 for the verdict.
    ids: Column

    def where(self, wanted: NDArray[np.bool_] | Column) -> "Codes":
        return Codes(*(column[wanted] for column in self))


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


class _Answered(NamedTuple):
    """A run's valid answers, in the order of their ids."""

    run_id: int
    ids: Column
    candidate_ids: Column
    # It changes with the set of answers. An answer may be withdrawn, but is never changed.
    key: str

    @property
    def predictions(self) -> PredictionQuerySet:
        return Prediction.objects.filter(run=self.run_id).answered()

    def with_rows(self, columns: list[Column]) -> list[Column]:
        """Replace the ids of predictions, in the first column, by their places among these."""
        return [np.searchsorted(self.ids, columns[0]), *columns[1:]]


def prediction_arrays(study_id: int, run_ids: Collection[int], *, with_probabilities: bool) -> PredictionArrays:
    """Read the valid answers of some of a study's runs."""
    with consistent_read():
        runs, codebook = _answered(run_ids), codebook_of(study_id)
        _, verdict_ids, bug_counts, originals = _of_runs(_verdicts_read, runs, width=4)
        labels = _of_runs(_labels_read, runs, width=3)
        *possible, values = _of_runs(_probabilities_read, runs if with_probabilities else [], width=4)
    given, likely = (Codes(rows, positions, _resolved(ids, codebook)) for rows, positions, ids in (labels, possible))
    likely, chances = _joined(likely, values / 10**DECIMALS, bug_counts, codebook)
    return PredictionArrays(
        np.concatenate([NO_ROWS, *(np.full(len(run.ids), run.run_id) for run in runs)]),
        np.concatenate([NO_ROWS, *(run.candidate_ids for run in runs)]),
        verdict_ids,
        bug_counts,
        originals > 0,
        given.where(given.ids != NO_CODE),
        likely,
        chances,
        codebook,
    )


def record_of(run_ids: Collection[int]) -> list[tuple[int, str, bytes]]:
    """Give a short value that changes whenever these runs' arrays do, other than through the codebook."""
    return [(run.run_id, run.key, sha256(run.candidate_ids.tobytes()).digest()) for run in _answered(run_ids)]


def _answered(run_ids: Collection[int]) -> list[_Answered]:
    """Those of the runs that have a valid answer."""
    known: dict[int, _Answered | None] = already_read(_answered)
    if unread := set(run_ids) - known.keys():
        known |= dict.fromkeys(unread) | {run.run_id: run for run in _answered_read(unread)}
    return [run for id in sorted(set(run_ids)) if (run := known[id])]


def _answered_read(run_ids: Collection[int]) -> Iterator[_Answered]:
    """Read which answers of each run are valid. The two long queries need only an index."""
    predictions = Prediction.objects.filter(run__in=run_ids)
    ids, runs, candidate_ids = _by_first(columns_read(predictions, "id", "run_id", "candidate_id"))
    is_answered = ~np.isin(ids, columns_read(predictions.filter(verdict=None), "id")[0])
    own = {id: rows for id in run_ids if len(rows := np.flatnonzero(is_answered & (runs == id)))}
    last = Prediction.objects.filter(id__in=[int(ids[rows[-1]]) for rows in own.values()])
    # The time of the last answer tells apart the rows that got the same ids after a rollback or a restore.
    for id, moment in last.values_list("run_id", "created_at"):
        key = f"{moment.isoformat()}:{sha256(ids[own[id]].tobytes()).hexdigest()}"
        yield _Answered(id, ids[own[id]], candidate_ids[own[id]], key)


def _by_first(columns: list[Column]) -> list[Column]:
    order = np.argsort(columns[0], kind="stable")
    return [column[order] for column in columns]


def _verdicts_read(run: _Answered) -> list[Column]:
    fields = "id", "verdict_id", "verdict__bug_count", "verdict__duplicate_of_id"
    return run.with_rows(_by_first(columns_read(run.predictions, *fields)))


def _labels_read(run: _Answered) -> list[Column]:
    none_applies = Case(When(**{f"{LABEL}value": ""}, then=-F(f"{LABEL}dimension_id")))
    code_id = Coalesce(f"{LABEL}code_id", none_applies)
    return run.with_rows(columns_read(run.predictions, "id", "verdict__bugs__position", code_id))


def _probabilities_read(run: _Answered) -> list[Column]:
    columns = columns_read(
        run.predictions.filter(probabilities__isnull=False),
        "id",
        "probabilities__position",
        Coalesce("probabilities__code_id", -F("probabilities__dimension_id")),
        Round(F("probabilities__value") * 10**DECIMALS),
    )
    return run.with_rows(columns)


def _of_runs(read: Callable[[_Answered], list[Column]], runs: list[_Answered], *, width: int) -> list[Column]:
    """Join the runs' columns, with the rows numbered through. Each process reads those of an unchanged run once."""
    parts, start = [[NO_ROWS] * width], 0
    for run in runs:
        own = kept(f"{read.__name__}:{run.run_id}", run.key, partial(read, run))
        parts.append([own[0] + start, *own[1:]])
        start += len(run.ids)
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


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
