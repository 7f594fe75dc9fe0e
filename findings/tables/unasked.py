"""Find the decided bugs that were never asked a dimension. Such a bug is not one without the code."""

from collections import defaultdict
from collections.abc import Sequence

from annotations.models import Annotation, Assignment, Decision, Round, Study
from bugstudy.analysis.codebook import Dimension
from bugstudy.analysis.dataset import Bug, Dataset


def unasked_ids(study: Study, dataset: Dataset) -> dict[str, list[int]]:
    """Give the ids of their items, by the dimension's key. A blank that someone was asked for is an answer."""
    lacking = {each: ids for each in dataset.codebook.labelled.dimensions if (ids := _lacking(dataset, each))}
    if not lacking:
        return {}
    asked = _asked_by_imports(study)
    for dimension in (each for each in lacking if each.is_optional):
        asked[dimension.id] |= _asked_in_rounds(study, dimension)
    return {each.key: sorted(ids) for each in lacking if (ids := lacking[each] - asked[each.id])}


def _lacking(dataset: Dataset, dimension: Dimension) -> set[int]:
    if dimension.kind == "text" or (dimension.is_retired and not dataset.has_values(dimension)):
        return set()
    bugs: Sequence[Bug] = dataset.bugs
    if dimension.only_under_id:
        bugs = dataset.matching(f"code:{dimension.only_under_id}")
    id = dimension.id
    answered = {bug.candidate_id for bug in bugs if id in bug.labels or id in bug.texts or id in bug.waiting}
    return {bug.candidate_id for bug in bugs} - answered


def _asked_by_imports(study: Study) -> defaultdict[int, set[int]]:
    """A file that first brought an item's labels asked it each dimension that it has a label in, for any item."""
    asked = defaultdict[int, set[int]](set)
    decisions = Decision.objects.filter(candidate__study=study, revision=1)
    ratings = Annotation.objects.filter(assignment__round__study=study)
    for rows, to_candidate in ((decisions, "candidate_id"), (ratings, "assignment__candidate_id")):
        imported = rows.filter(source_import__isnull=False, source_import__undone_at=None)
        items = defaultdict(set)
        for import_id, candidate_id in imported.values_list("source_import_id", to_candidate):
            items[import_id].add(candidate_id)
        columns = imported.values_list("source_import_id", "verdict__bugs__labels__dimension_id").distinct()
        for import_id, dimension_id in columns if items else ():
            asked[dimension_id] |= items[import_id]
    return asked


def _asked_in_rounds(study: Study, dimension: Dimension) -> set[int]:
    """Only an optional dimension can be asked in a round and left blank."""
    rounds = study.rounds.filter(state=Round.State.CLOSED, is_imported=False)
    asking = [
        id
        for id, only, codebook in rounds.values_list("id", "only_dimensions", "codebook")
        if (dimension.key in only if only else any(each["id"] == dimension.id for each in codebook or ()))
    ]
    rated = Assignment.objects.counted().filter(round__in=asking, annotation__isnull=False)
    return set(rated.values_list("candidate_id", flat=True))
