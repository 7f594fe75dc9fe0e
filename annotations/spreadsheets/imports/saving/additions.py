"""Give a study the codes, projects, items and raters that a plan needs. The caller holds a transaction."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from annotations.codebooks.additions import code_add, dimension_add
from annotations.evidence.imported_text import items_import
from annotations.models import Candidate, Code, CodebookChange, Dimension, Import, Member, Project, Study
from annotations.spreadsheets.changes import earlier_changes
from annotations.spreadsheets.imports.codes import DraftDimension
from annotations.spreadsheets.imports.names import listed, loose_key
from annotations.spreadsheets.imports.plans import DECIDED, Plan
from annotations.studies.services import project_add
from annotations.text import name_checked
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList, rows_insert, rows_update
from bugstudy.database.erasing import rows_erase, rows_unused
from scrapers.items.references import repository_in
from scrapers.items.repositories import repository_find
from scrapers.models import Item
from scrapers.registry import Reference

SCALE_STEP = re.compile(r"-?[0-9]+(\.[0-9]+)?")
# The project in kiln#7, kiln@ab12cd3 and KILN-7.
KEY_PROJECT = re.compile(r"([^#@]{1,200})[#@]|([A-Za-z][A-Za-z0-9_]+)-[0-9]+(?![-0-9])")


def codes_save(study: Study, plan: Plan, member: Member | None, filename: str) -> None:
    changes = plan.report.changes
    for draft in plan.draft.dimensions.values():
        dimension = _dimension_saved(study, draft)
        if draft.is_new:
            changes.setdefault("dimensions", []).append(dimension.id)
        elif draft.allows_many != draft.dimension.allows_many:
            changes.setdefault("several", []).append(dimension.id)
        new_nodes = [node for node in draft.root.below() if node.is_new]
        if all(SCALE_STEP.fullmatch(node.name) and node.parent is draft.root for node in new_nodes):
            new_nodes.sort(key=lambda node: float(node.name))
        for node in new_nodes:
            parent = Code.objects.get(id=node.parent.id) if node.parent and node.parent.id else None
            if undone := dimension.codes.named(node.name, parent):
                dimension.codes.filter(id=undone.id).update(state=Code.State.ACTIVE, name=node.best_name)
            node.id = (undone or code_add(dimension=dimension, name=node.best_name, parent=parent)).id
            changes.setdefault("codes", []).append(node.id)
        if draft.is_new or new_nodes:
            names = plan.report.new_codes[dimension.name] = [node.path_name for node in new_nodes]
            summary = f"The import of {filename} added to {dimension.name}: {listed(names) or 'the field itself'}."
            entry = CodebookChange.objects.create(study=study, member=member, action="import", summary=summary)
            changes.setdefault("log", []).append(entry.id)


def _dimension_saved(study: Study, draft: DraftDimension) -> Dimension:
    given = draft.dimension
    shape = {"kind": given.kind, "allows_many": draft.allows_many, "none_name": given.none_name}
    stored = study.dimensions.filter(key=given.key, measure="")
    if draft.is_new and not stored.update(**shape, is_retired=False):
        return dimension_add(study=study, key=given.key, name=given.name, is_optional=given.kind != "codes", **shape)
    stored.update(allows_many=draft.allows_many)
    return stored.get()


def items_save(record: Import, plan: Plan) -> dict[Reference, int]:
    ids = items_import(record, plan.items, plan.imported_text)
    lacking = Item.objects.filter(id__in=IdList(ids.values()), scraped_at=None, repository__isnull=False)
    plan.report.without_evidence = lacking.count()
    return ids


class Projects:
    """An item belongs to the project that its row names, or that holds its repository, or that is named for that."""

    def __init__(self, study: Study, plan: Plan) -> None:
        self.study, self.plan = study, plan
        self.by_name = {loose_key(project.name): project for project in study.projects.all()}
        self.found: dict[tuple[str, str], int] = {}

    def id_for(self, reference: Reference) -> int:
        source, is_repository = (reference.repository, True) if reference.repository else _source(reference.url)
        key = self.plan.items[reference].project, source
        if key not in self.found:
            self.found[key] = self._project(*key, is_repository=is_repository).id
        return self.found[key]

    def _project(self, name: str, source: str, *, is_repository: bool) -> Project:
        repository = repository_find(source) if is_repository else None
        holder = self.study.projects.filter(repositories=repository).first() if repository else None
        if holder and not name:
            return holder
        name = name or source
        project = self.study.projects.filter(name=name).first() or self.by_name.get(loose_key(name))
        if project is None:
            project = self.by_name[loose_key(name)] = project_add(study=self.study, name=name)
            self.plan.report.new_projects.append(project.name)
            self.plan.report.changes.setdefault("projects", []).append(project.id)
        if repository and (not holder or project.name in self.plan.report.new_projects):
            project.repositories.add(repository)
            self.plan.report.changes.setdefault("repositories", []).append([project.id, repository.id])
        return project


def _source(url: str) -> tuple[str, bool]:
    """The name of a project for a link or key, and whether that is a repository's."""
    if url.lower().startswith(("http://", "https://")):
        if repository := repository_in(url):
            return repository, True
        with suppress(ValueError):
            return (urlsplit(url).hostname or "Other").removeprefix("www.")[:200], False
    found = KEY_PROJECT.match(url)
    return (found[1] or found[2] if found else "Other"), False


def candidates_save(
    study: Study, plan: Plan, item_ids: dict[Reference, int]
) -> tuple[dict[Reference, int], dict[Reference, int]]:
    """The ids of those that the study had, and of the new ones."""
    projects = Projects(study, plan)
    names = dict(study.projects.values_list("id", "name"))
    stored: dict[int, list[Any]] = {}
    for batch in batches(item_ids.values()):
        rows = Candidate.objects.filter(study=study, item__in=IdList(batch)).select_for_update(no_key=True)
        for item_id, *row in rows.values_list(
            "item_id", "id", "project_id", "origin", "is_selected", "is_undone", "reason"
        ):
            stored[item_id] = row
    ids, new, returning, moves = {}, [], [], {}
    for reference, facts in plan.items.items():
        if item_ids[reference] not in stored:
            new.append(reference)
            continue
        candidate_id, project_id, origin, is_selected, is_undone, reason = stored[item_ids[reference]]
        ids[reference] = candidate_id
        if not is_selected and (is_undone or not reason) and origin != Candidate.Origin.RECALL:
            returning.append(candidate_id)
            moves[candidate_id] = projects.id_for(reference)
            continue
        if not is_selected:
            message = "the item was taken out of the study in the app. Its labels count once it is put back."
            plan.warnings.add(message, facts.place)
        if facts.project and origin != Candidate.Origin.IMPORT:
            if loose_key(facts.project) != loose_key(names[project_id]):
                plan.warnings.add(f"the item stays in its project, which is not {facts.project!r}.", facts.place)
        elif facts.project and projects.id_for(reference) != project_id:
            moves[candidate_id] = projects.id_for(reference)
            plan.report.changes.setdefault("moves", []).append([candidate_id, project_id, names[project_id]])
            plan.warnings.add(f"the item moves from another project to {facts.project!r}.", facts.place)
    rows_update(Candidate, "project_id", moves.items())
    for batch in batches(returning):
        Candidate.objects.filter(id__in=IdList(batch)).update(
            is_selected=True, is_undone=False, reason="", origin=Candidate.Origin.IMPORT
        )
    plan.report.changes["returned"] = returning
    places = [(item_ids[reference], projects.id_for(reference)) for reference in new]
    new_ids = rows_insert(Candidate, ["item_id", "project_id"], places, study_id=study.id, origin="import")
    if moves:
        plan.report.changes["emptied"] = projects_prune(study)
    return ids, dict(zip(new, new_ids, strict=True))


def projects_prune(study: Study) -> list[list[int]]:
    """Remove the projects that imports made and have left empty. Each would be a column of zeros in every table.

    Return the id of each with those of its repositories.
    """
    in_use = study.candidates.exclude(is_undone=True).values("project_id")
    empty = list(study.projects.filter(id__in=earlier_changes(study, "projects")).exclude(id__in=in_use))
    other = study.projects.exclude(id__in=[project.id for project in empty]).first()
    emptied = [[project.id, *project.repositories.values_list("id", flat=True)] for project in empty]
    for project in empty:
        if other:
            project.candidates.update(project=other)
        project.repositories.clear()
        rows_erase(rows_unused(study.projects.filter(id=project.id)))
    return emptied


def raters_save(study: Study, plan: Plan) -> dict[str, int]:
    """Imported raters have no account, and are never taken for a member who has one."""
    members = {loose_key(member.name): member for member in study.members.all()}
    ids: dict[str, int] = {}
    for given in sorted(plan.verdicts.keys() - {DECIDED}):
        name = given
        while (member := members.get(loose_key(name))) and (member.user_id or member.id in ids.values()):
            name = name_checked(f"{name} (imported)", "A rater's name")
        if name != given:
            plan.warnings.add(f"The study has a member {given!r} with an account, so the file's rater is {name!r}.")
        if member is None:
            member = study.members.create(name=name, is_rater=True, is_model=given in plan.model_raters)
            members[loose_key(name)] = member
        elif member.has_left:
            study.members.filter(id=member.id).update(has_left=False)
        ids[given] = member.id
    return ids
