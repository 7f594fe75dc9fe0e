"""Changed files, links and measures as data frames, for `bugstudy.load`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

import pandas as pd

from annotations.access.evidence import links_seen, shared_id
from annotations.evidence.measuring.facts import Facts
from annotations.evidence.measuring.placing import left_out
from annotations.evidence.measuring.ready import READY_CODES
from annotations.evidence.measuring.values import Values
from annotations.models import Study
from bugstudy.analysis.codebook import Code, Dimension
from bugstudy.analysis.measures import MEASURES, Measured
from bugstudy.database.bulk import IdList

COUNTS = ["additions", "deletions", "hunks"]
OTHER_END = ["kind", "repository__name", "number", "commit", "title", "created_at", "landed_at"]


def files_frame(study: Study, candidate_ids: Collection[int]) -> pd.DataFrame:
    is_test, is_docs = left_out("tests"), left_out("docs")
    rows = [
        (id, file.path, file.status, file.additions, file.deletions, file.hunks, is_test(file.path), is_docs(file.path))
        for id, files in sorted(Facts(study.id, candidate_ids).files_with_hunks.items())
        for file in files
    ]
    types = {"candidate_id": "Int64", "path": "str", "status": "str"} | dict.fromkeys(COUNTS, "Int64")
    types |= {"is_test": "bool", "is_docs": "bool"}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def links_frame(study: Study, candidate_ids: Collection[int]) -> pd.DataFrame:
    """A link between two candidates has a row for each."""
    candidates = study.candidates.filter(id__in=IdList(candidate_ids))
    ids, rows = dict(candidates.values_list(shared_id("item__"), "id")), []
    relations = {
        "source": {"closes": "closes", "mentions": "mentions"},
        "target": {"closes": "closed by", "mentions": "mentioned in"},
    }
    for own, other in (("source", "target"), ("target", "source")):
        links = links_seen(study).filter(**{f"{own}__in": IdList(ids)}).order_by("id")
        rows += [
            (ids[own_id], relations[own][kind], ids.get(other_id), *item)
            for own_id, kind, other_id, *item in links.values_list(
                f"{own}_id", "kind", f"{other}_id", *(f"{other}__{name}" for name in OTHER_END)
            )
        ]
    columns = ["candidate_id", "relation", "other_candidate_id", "kind", "repository", "number", "commit_hash"]
    frame = pd.DataFrame(rows, columns=[*columns, *OTHER_END[4:]])
    return frame.sort_values("candidate_id", kind="stable", ignore_index=True)


def usual_measures() -> list[Dimension]:
    """All that need no patterns of the study's own. Those named `code_…` leave out tests and docs."""
    codes = defaultdict[str, tuple[Code, ...]](tuple)
    for measure, ready in READY_CODES.items():
        codes[measure] = tuple(Code(id, name, paths="\n".join(ready[name])) for id, name in enumerate(ready, 1))
    whole = [
        Dimension(0, key, each.name, codes[key], kind=each.kind, allows_many=key == "languages", measure=key)
        for key, each in MEASURES.items()
        if key != "component" and not each.field
    ]
    sizes = (each for each in whole if each.kind == "number" and MEASURES[each.measure].reads_files)
    return whole + [replace(each, key=f"code_{each.key}", without="tests\ndocs") for each in sizes]


def measures_frame(
    candidate_ids: Collection[int], dimensions: Iterable[Dimension], read: Callable[[Dimension], Values]
) -> pd.DataFrame:
    """Of two dimensions with one key, the first counts."""
    columns = {"candidate_id": pd.Series(list(candidate_ids), dtype="Int64")}
    for dimension in dimensions:
        if dimension.key not in columns:
            values = read(dimension)
            cells = [_cell(dimension, values.get(id)) for id in candidate_ids]
            columns[dimension.key] = pd.Series(cells, dtype="str" if dimension.kind == "codes" else "float")
    return pd.DataFrame(columns)


def _cell(dimension: Dimension, value: Measured | None) -> str | float | None:
    return "; ".join(map(dimension.path_name, value)) or "None" if isinstance(value, tuple) else value
