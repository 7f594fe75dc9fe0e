"""Read a study's decided bugs, in a number of queries that does not grow with them."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date
from typing import Any

from django.db.models import Count, F, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from annotations.access import decided_items
from annotations.judgements.current_codebook import codebook_of
from annotations.models import VERDICT, Candidate, CandidateQuerySet, Snapshot, Study, study_moment
from annotations.studies.notices import study_caveat, study_notices
from bugstudy.analysis.codebook import Codebook
from bugstudy.analysis.dataset import Bug, Dataset, Project
from bugstudy.analysis.table import Table
from bugstudy.analysis.tables import all_tables
from bugstudy.errors import Refusal
from scrapers.models import ChangedFile, Item

CANDIDATE_NOUNS = {"pull_request": "pull requests", "issue": "issues", "commit": "commits"}


def study_tables(study: Study, *, extended: bool = False, **scope: Any) -> dict[str, Table]:
    """Every table, by id. `scope` is as for `study_dataset`."""
    return all_tables(study_dataset(study, **scope), extended=extended)


def study_dataset(
    study: Study,
    *,
    snapshot: str = "",
    projects: Collection[str] = (),
    since: date | None = None,
    until: date | None = None,
) -> Dataset:
    """The current decisions, or those of a named snapshot, for some or all projects and days."""
    decided = decided_items(study)
    caveat, provenance = study_caveat(study), study_notices(study)
    if snapshot:
        saved = snapshot_get(study, snapshot)
        bugs = _bugs(study, saved.entries.all(), "decision__candidate__")
        codebook, study_projects = Codebook.from_json(saved.codebook), list(map(_saved_project, saved.collection))
        provenance.append(f'As of the snapshot "{saved.name}" of {saved.created_at:%Y-%m-%d}.')
    else:
        # The bugs come first: codes are never deleted, so a codebook read later has all that they use.
        bugs = _bugs(study, decided, "")
        codebook, study_projects = codebook_of(study), projects_of(study)
    kinds = study.selection.get("kinds") or []
    noun = CANDIDATE_NOUNS.get(kinds[0], "candidates") if len(kinds) == 1 else "candidates"
    dataset = Dataset(
        codebook, tuple(study_projects), bugs, noun, caveat, tuple(provenance), is_synthetic=study.is_synthetic
    )
    return dataset.filtered(projects=projects, since=since, until=until)


def snapshot_get(study: Study, name: str) -> Snapshot:
    snapshots = dict(study.snapshots.order_by("id").values_list("name", "id"))
    if name not in snapshots:
        hint = f"The snapshots are: {', '.join(snapshots)}." if snapshots else "This study has none."
        raise Refusal(f"There is no snapshot {name[:100]!r}. {hint}")
    return study.snapshots.get(id=snapshots[name])


def projects_of(study: Study) -> list[Project]:
    def counted(candidates: CandidateQuerySet) -> Coalesce:
        own = candidates.filter(project=OuterRef("id")).values("project")
        return Coalesce(Subquery(own.annotate(count=Count("id")).values("count")), 0)

    candidates = Candidate.objects.all()
    projects = study.projects.annotate(
        matches=counted(candidates.filter(matched__isnull=False)), undecided=counted(candidates.selected().undecided())
    )
    return [
        Project(each.id, each.name, each.since, each.until, each.matches if each.selected_at else None, each.undecided)
        for each in projects
    ]


def _saved_project(fields: dict[str, Any]) -> Project:
    return Project(**fields | {key: date.fromisoformat(fields[key]) for key in ("since", "until") if fields[key]})


def _bugs(study: Study, decided: QuerySet[Any], to_candidate: str) -> tuple[Bug, ...]:
    """`decided` are candidates or snapshot entries. One query reads all labels, so no write can come between them."""
    labels: dict[tuple[int, int, int, int, int], dict[int, tuple[int, ...]]] = defaultdict(dict)
    to_bug = f"{VERDICT}__bugs__"
    for candidate_id, position, item_id, project_id, decision_id, dimension_id, code_id, value in decided.values_list(
        f"{to_candidate}id",
        f"{to_bug}position",
        f"{to_candidate}item_id",
        "project_id",
        "decision_id",
        *(f"{to_bug}labels__{field}" for field in ("dimension_id", "code_id", "value")),
    ).iterator():
        if position is not None:
            bug = labels[candidate_id, position, item_id, project_id, decision_id]
            if dimension_id and not value:
                bug[dimension_id] = (*bug.get(dimension_id, ()), code_id) if code_id else ()

    item_ids = decided.values(f"{to_candidate}item_id")
    days, sizes = _days(study, item_ids), _changed_lines(item_ids)
    return tuple(Bug(*key[:4], labels[key], days.get(key[2]), sizes.get(key[2])) for key in sorted(labels))


def _days(study: Study, item_ids: QuerySet[Any, Any]) -> dict[int, date]:
    return {
        id: at.date() for id, at in Item.objects.filter(id__in=item_ids).values_list("id", study_moment(study)) if at
    }


def _changed_lines(item_ids: QuerySet[Any, Any]) -> dict[int, int]:
    """Files with no line counts, as binary ones, add nothing."""
    files = ChangedFile.objects.filter(item__in=item_ids).exclude(additions=None).exclude(deletions=None)
    return dict(files.values_list("item_id").annotate(lines=Sum(F("additions") + F("deletions"))))
