"""Read a study's decided bugs, in a number of queries that does not grow with them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import date
from functools import cache
from typing import Any, NamedTuple

from django.db.models import F, QuerySet, Sum

from annotations.access.blindness import decided_items
from annotations.evidence.measuring.values import Measurer, Values, thawed
from annotations.models import VERDICT, CandidateQuerySet, Snapshot, Study, study_moment
from annotations.studies.notices import provenance_sentences, study_caveat, study_notices
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.analysis.codebook import Codebook, Dimension
from bugstudy.analysis.dataset import Bug, Dataset
from bugstudy.analysis.population import Population
from bugstudy.analysis.table import Table
from bugstudy.analysis.tables import all_tables
from bugstudy.errors import Refusal
from findings.tables.collection import project_from_json, projects_of
from findings.tables.context import context_of, dataset_fields
from findings.tables.population import as_shown, population_of
from scrapers.models import ChangedFile

# An item's date and the number of lines that its fix changes.
Measurements = tuple[date | None, int | None]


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
    if snapshot:
        dataset = _saved_dataset(study, snapshot_get(study, snapshot))
        projects = _names_then(study, dataset, projects)
    else:
        dataset = _current_dataset(study, decided)
    return dataset.filtered(projects=projects, since=since, until=until)


def _current_dataset(study: Study, decided: CandidateQuerySet) -> Dataset:
    # The bugs come first: codes are never deleted, so a codebook read later has all that they use.
    labels = _labels(decided, "")
    bugs, codebook = _bugs(labels, measurements_of(study, decided)), codebook_of(study, with_measured=True)
    fields = dataset_fields(context_of(study, codebook))
    return Dataset(
        codebook,
        tuple(projects_of(study, ((bug.project_id, bug.day) for bug in bugs))),
        bugs,
        caveat=study_caveat(study),
        provenance=tuple(filter(None, [*study_notices(study), fields["label_changes"]])),
        is_synthetic=study.is_synthetic,
        population=as_shown(study, population_of(study)),
        read_measured=Measurer(study.id, {bug.candidate_id for bug in bugs}),
        **fields,
    )


def _saved_dataset(study: Study, saved: Snapshot) -> Dataset:
    entries, fields = saved.entries.all(), dataset_fields(saved.context)
    measurements = {row[0]: row[1:] for row in entries.values_list("decision__candidate_id", "day", "changed_lines")}
    caveat = study_caveat(study, saved.name)
    models = study.members.filter(is_model=True).values_list("name", flat=True) if caveat else ()
    notices = provenance_sentences(is_synthetic=study.is_synthetic, model_names=models, credit=saved.context["credit"])
    notices += [fields["label_changes"], f'As of the snapshot "{saved.name}" of {saved.created_at:%Y-%m-%d}.']
    return Dataset(
        Codebook.from_json(saved.codebook),
        tuple(map(project_from_json, saved.collection)),
        _bugs(_labels(entries, "decision__candidate__"), measurements),
        caveat=caveat,
        provenance=tuple(filter(None, notices)),
        is_synthetic=study.is_synthetic,
        population=as_shown(study, Population.from_json(saved.population) if saved.population else None),
        read_measured=_saved_values(saved),
        as_of=saved.created_at,
        scope=(f"snapshot {saved.name}",),
        **fields,
    )


def _saved_values(saved: Snapshot) -> Callable[[Dimension], Values]:
    kept = cache(lambda: list(saved.entries.values_list("decision__candidate_id", "measured")))
    return cache(
        lambda dimension: {id: thawed(dimension, each[dimension.key]) for id, each in kept() if dimension.key in each}
    )


def _names_then(study: Study, saved: Dataset, names: Collection[str]) -> list[str]:
    """A project answers to its name in the snapshot and, where no other had that, to today's."""
    then = {project.id: project.name for project in saved.projects}
    renamed = {name: then[id] for id, name in study.projects.values_list("id", "name") if id in then} if names else {}
    return [name if name in then.values() else renamed.get(name, name) for name in names]


def snapshot_get(study: Study, name: str) -> Snapshot:
    snapshots = dict(study.snapshots.order_by("id").values_list("name", "id"))
    if name not in snapshots:
        hint = f"The snapshots are: {', '.join(snapshots)}." if snapshots else "This study has none."
        raise Refusal(f"There is no snapshot {name[:100]!r}. {hint}")
    return study.snapshots.get(id=snapshots[name])


Place = tuple[int, int, int, int, int]


class Labels(NamedTuple):
    """Each by the bug's place, and then by the dimension's id."""

    codes: dict[Place, dict[int, tuple[int, ...]]]
    numbers: dict[Place, dict[int, float]]


def _labels(decided: QuerySet[Any], to_candidate: str) -> Labels:
    """`decided` are candidates or snapshot entries. One query reads all labels, so no write can come between them."""
    labels = Labels(defaultdict(dict), defaultdict(dict))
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
            bug = labels.codes[place := (candidate_id, position, item_id, project_id, decision_id)]
            if dimension_id and not value:
                bug[dimension_id] = (*bug.get(dimension_id, ()), code_id) if code_id else ()
            elif value:
                # Text that looks like a number does no harm: only dimensions of numbers are read from here.
                with suppress(ValueError):
                    labels.numbers[place][dimension_id] = float(value)
    return labels


def _bugs(labels: Labels, measurements: Mapping[int, Measurements]) -> tuple[Bug, ...]:
    codes, numbers = labels
    return tuple(
        Bug(*key[:4], codes[key], *measurements.get(key[0], (None, None)), numbers[key]) for key in sorted(codes)
    )


def measurements_of(study: Study, candidates: CandidateQuerySet) -> dict[int, Measurements]:
    """By candidate id. Files with no line counts, as binary ones, add nothing."""
    files = ChangedFile.objects.filter(item__in=candidates.values("item_id"))
    sizes = dict(files.values_list("item_id").annotate(lines=Sum(F("additions") + F("deletions"))))
    rows = candidates.values_list("id", "item_id", study_moment(study, "item__"))
    return {id: (moment and moment.date(), sizes.get(item_id)) for id, item_id, moment in rows}
