"""Read a study's decided bugs, in a number of queries that does not grow with them."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from datetime import date
from functools import cache
from typing import Any

from annotations.access.blindness import decided_items, is_blind_to_a_screen, require_snapshot
from annotations.access.log import reading_note
from annotations.access.viewer import Owner, Viewer, member_of
from annotations.evidence.measuring.values import Measurer, Values, thawed
from annotations.models import VERDICT, CandidateQuerySet, LabelView, Snapshot, Study, day_of, study_day
from annotations.studies.notices import provenance_sentences, study_caveat, study_notices
from annotations.verdicts.answers import Answer, BugLabels
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answers_read, label_origins_read, waiting_keys
from bugstudy.analysis.codebook import Codebook, Dimension
from bugstudy.analysis.dataset import Bug, Dataset
from bugstudy.analysis.population import Population
from bugstudy.analysis.table import Table
from bugstudy.analysis.tables import all_tables
from bugstudy.errors import Forbidden, Refusal
from findings.tables.collection import project_from_json, projects_of
from findings.tables.context import context_of, dataset_fields
from findings.tables.population import hides_models, population_of
from findings.tables.turns import TurnReader, turns_saved


def study_tables(study: Study, *, extended: bool = False, **scope: Any) -> dict[str, Table]:
    """Every table, by id. `scope` is as for `study_dataset`. It reads as the installation's owner."""
    return all_tables(study_dataset(Owner(study), **scope), extended=extended)


def study_dataset(
    viewer: Viewer,
    *,
    snapshot: str = "",
    projects: Collection[str] = (),
    since: date | None = None,
    until: date | None = None,
) -> Dataset:
    """The current decisions, or those of a named snapshot, for some or all projects and days."""
    decided, study = decided_items(viewer), viewer.study
    if snapshot:
        require_snapshot(viewer, saved := snapshot_get(study, snapshot))
        dataset = _saved_dataset(study, saved)
        projects = _names_then(study, dataset, projects)
    else:
        dataset = _current_dataset(study, decided)
    if since or until:
        # A few days may hold a single item.
        if (member := member_of(viewer)) and is_blind_to_a_screen(member):
            raise Forbidden(
                "Figures for some days could tell which items a model included. They are hidden while you rate."
            )
        reading_note(viewer, LabelView.Extent.EVERYTHING)
    if dataset.population and hides_models(viewer, is_cut_by_date=bool(since or until)):
        dataset = replace(dataset, population=replace(dataset.population, read_predictors=tuple))
    return dataset.filtered(projects=projects, since=since, until=until)


def _current_dataset(study: Study, decided: CandidateQuerySet) -> Dataset:
    # The decisions come first: codes are never deleted, so a codebook read later has all that they use.
    rows = list(decided.values_list("id", "item_id", "project_id", VERDICT, "decision_id", study_day(study, "item__")))
    codebook = codebook_of(study, with_measured=True)
    answers = answers_read(row[3] for row in rows)
    measurer = Measurer(study.id, [row[0] for row in rows if answers[row[3]].bugs])
    bugs = _bugs([(*row[:-1], day_of(row[-1])) for row in rows], answers, codebook)
    fields = dataset_fields(context_of(study, codebook))
    dataset = Dataset(
        codebook,
        tuple(projects_of(study, ((bug.project_id, bug.day) for bug in bugs))),
        bugs,
        caveat=study_caveat(study),
        provenance=tuple(filter(None, [*study_notices(study), fields["label_changes"]])),
        is_synthetic=study.is_synthetic,
        read_measured=measurer,
        read_changed_lines=measurer.changed_lines,
        read_turns=TurnReader(study),
        **fields,
    )
    return replace(dataset, population=population_of(study, dataset))


def _saved_dataset(study: Study, saved: Snapshot) -> Dataset:
    entries, fields = saved.entries.all(), dataset_fields(saved.context)
    sized = entries.exclude(changed_lines=None).values_list("decision__candidate_id", "changed_lines")
    caveat = study_caveat(study, saved.name)
    models = study.members.filter(is_model=True).values_list("name", flat=True) if caveat else ()
    notices = provenance_sentences(is_synthetic=study.is_synthetic, model_names=models, credit=saved.context["credit"])
    notices += [fields["label_changes"], f'As of the snapshot "{saved.name}" of {saved.created_at:%Y-%m-%d}.']
    ids = "decision__candidate_id", "decision__candidate__item_id", "project_id", VERDICT, "decision_id"
    rows = list(entries.values_list(*ids, "day"))
    return Dataset(
        codebook := Codebook.from_json(saved.codebook),
        tuple(map(project_from_json, saved.collection)),
        _bugs(rows, answers_read(row[3] for row in rows), codebook),
        caveat=caveat,
        provenance=tuple(filter(None, notices)),
        is_synthetic=study.is_synthetic,
        population=Population.from_json(saved.population) if saved.population else None,
        read_measured=_saved_values(saved),
        read_changed_lines=cache(lambda: dict(sized)),
        read_turns=turns_saved(saved),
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


def _bugs(rows: list[Any], answers: Mapping[int, Answer], codebook: Codebook) -> tuple[Bug, ...]:
    """Make bugs from rows with the ids of a candidate and of its item, project, verdict and decision, and its day."""
    origins, bugs = label_origins_read(row[4] for row in rows), list[Bug]()
    # Alike answers are one object, so each is converted once.
    converted: dict[int, list[Any]] = {}
    for candidate_id, item_id, project_id, verdict_id, decision_id, day in sorted(rows):
        if id(answer := answers[verdict_id]) not in converted:
            converted[id(answer)] = [_by_kind(labels, codebook) for labels in answer.bugs]
        for position, (codes, numbers, texts) in enumerate(converted[id(answer)]):
            waiting = frozenset(codebook.by_key[key].id for key in waiting_keys(origins[decision_id], position))
            bugs.append(Bug(candidate_id, position, item_id, project_id, codes, day, numbers, texts, waiting))
    return tuple(bugs)


def _by_kind(labels: BugLabels, codebook: Codebook) -> tuple[dict[int, Any], ...]:
    """Split a bug's labels into its codes, its numbers and all its plain values, each by the dimension's id."""
    by_id = {codebook.by_key[key].id: label for key, label in labels.items()}
    texts = {id: label for id, label in by_id.items() if isinstance(label, str)}
    numbers = {id: float(text) for id, text in texts.items() if codebook.by_id[id].kind == "number"}
    return {id: label for id, label in by_id.items() if id not in texts}, numbers, texts
