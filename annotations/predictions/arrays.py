"""Read whole runs into arrays, for figures that rest on all predictions. Tests compare it with `predictions_read`."""

from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from django.db.models import Case, F, When
from django.db.models.functions import Coalesce, Round
from numpy.typing import NDArray

from annotations.models import PredictionQuerySet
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


def prediction_arrays(study_id: int, wanted: PredictionQuerySet, *, with_probabilities: bool) -> PredictionArrays:
    """Read the valid answers among these rows of one study."""
    wanted = wanted.answered()
    with consistent_read():
        fields = "id", "run_id", "candidate_id", "verdict_id", "verdict__bug_count", "verdict__duplicate_of_id"
        columns = columns_read(wanted, *fields)
        none_applies = Case(When(**{f"{LABEL}value": ""}, then=-F(f"{LABEL}dimension_id")))
        labels = columns_read(wanted, "id", "verdict__bugs__position", Coalesce(f"{LABEL}code_id", none_applies))
        *possible, values = columns_read(
            wanted.filter(probabilities__isnull=False) if with_probabilities else wanted.filter(id=0),
            "id",
            "probabilities__position",
            Coalesce("probabilities__code_id", -F("probabilities__dimension_id")),
            Round(F("probabilities__value") * 10**DECIMALS),
        )
        codebook = codebook_of(study_id)
    order = np.argsort(columns[0])
    ids, run_ids, candidate_ids, verdict_ids, bug_counts, originals = (column[order] for column in columns)
    given, likely = (
        Codes(np.searchsorted(ids, each[0]), each[1], _resolved(each[2], codebook)) for each in (labels, possible)
    )
    likely, values = _joined(likely, values / 10**DECIMALS, bug_counts, codebook)
    return PredictionArrays(
        run_ids,
        candidate_ids,
        verdict_ids,
        bug_counts,
        originals > 0,
        given.where(given.ids != NO_CODE),
        likely,
        values,
        codebook,
    )


def _merges(codebook: Codebook) -> dict[int, int]:
    merged = ((each, code) for each in codebook.dimensions for code in each.codes if code.merged_into_id)
    return {code.id: dimension.resolve(code.id).id for dimension, code in merged}


def _resolved(ids: Column, codebook: Codebook) -> Column:
    if not (merges := _merges(codebook)):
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
    dimensions = {id: codebook.dimension_of(id) for id in set(_merges(codebook).values())}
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
