"""What the SQL views gave when a snapshot was taken, for `bugstudy.load`."""

from typing import Any

import pandas as pd

from annotations.models import VERDICT, Snapshot
from annotations.verdicts.storage import label_origins_read
from bugstudy.analysis.codebook import Dimension
from bugstudy.analysis.dataset import Dataset

DECISION = ["candidate_id", "project", "status", "bug_count", "exclusion", "decided_by"]
NAMES = ["top_code", "code", "path"]


def saved_items(saved: Snapshot, dataset: Dataset, today: pd.DataFrame) -> pd.DataFrame:
    """Those that were decided then. Their titles and dates are today's."""
    projects = {project.id: project.name for project in dataset.projects}
    verdict = (f"{VERDICT}__{name}" for name in ("bug_count", "duplicate_of_id", "exclusion__name"))
    rows = [
        (
            id,
            projects[project_id],
            "included" if bugs else "duplicate" if original else "excluded",
            bugs,
            reason,
            origin,
        )
        for id, project_id, origin, bugs, original, reason in saved.entries.values_list(
            "decision__candidate_id", "project_id", "decision__origin", *verdict
        )
    ]
    then = pd.DataFrame(rows, columns=DECISION)
    return today.drop(columns=DECISION[1:]).merge(then, on="candidate_id")[today.columns]


def saved_bugs(dataset: Dataset, items: pd.DataFrame) -> pd.DataFrame:
    rows = [(f"{bug.candidate_id}-{bug.position + 1}", bug.candidate_id, bug.position + 1) for bug in dataset.bugs]
    bugs = pd.DataFrame(rows, columns=["bug_id", "candidate_id", "bug_number"]).astype({"candidate_id": "Int64"})
    return bugs.merge(items[["candidate_id", "project", "repository", "number", "title", "landed_at"]])


def saved_labels(saved: Snapshot, dataset: Dataset) -> pd.DataFrame:
    decisions = {
        row[0]: row[1:]
        for row in saved.entries.values_list("decision__candidate_id", "decision_id", "decision__origin")
    }
    origins = label_origins_read(id for id, _ in decisions.values())
    projects, rows = {project.id: project.name for project in dataset.projects}, list[tuple[Any, ...]]()
    for bug in dataset.bugs:
        for id, label in (*bug.labels.items(), *bug.texts.items()):
            dimension, value = dataset.codebook.by_id[id], label if isinstance(label, str) else None
            place = f"{bug.candidate_id}-{bug.position + 1}", bug.candidate_id, projects[bug.project_id], dimension.key
            code_ids = label if label and isinstance(label, tuple) else [None]
            decision_id, usual = decisions[bug.candidate_id]
            origin = origins[decision_id].get((bug.position, dimension.key), usual)
            rows += [(*place, *_names(dimension, code_id), value, not label, origin) for code_id in code_ids]
    columns = ["bug_id", "candidate_id", "project", "dimension", *NAMES, "value", "is_none", "origin"]
    return pd.DataFrame(rows, columns=columns).drop_duplicates()


def saved_codes(dataset: Dataset) -> pd.DataFrame:
    rows = [
        (dimension.key, code.id, code.name, code.state, code.definition, *_names(dimension, code.id))
        for dimension in dataset.codebook.dimensions
        for code in dimension.codes
    ]
    return pd.DataFrame(rows, columns=["dimension", "code_id", "name", "state", "definition", *NAMES])


def _names(dimension: Dimension, code_id: int | None) -> list[str | None]:
    if not code_id:
        return [None] * len(NAMES)
    path = dimension.path(code_id)
    return [path[0].name, path[-1].name, dimension.path_name(code_id)]
