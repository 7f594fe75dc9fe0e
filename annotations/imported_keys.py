"""Turn the keys and links that a study imported, such as PIG-123, into the items of a tracker.

A row keeps its id, so its labels, text and history stay. It happens when a project gets the tracker's repository, and
when the owner scrapes that repository with the command.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from annotations.access.evidence import hidden_repositories
from annotations.evidence.allowances import repositories_lock
from annotations.evidence.fixes.choices import choices_follow
from annotations.evidence.sharing import candidates_share
from annotations.merging import candidates_move
from annotations.models import Candidate, FixChoice, Project, Study, study_lock
from bugstudy.database.bulk import IdList
from scrapers.items.references import reference_among
from scrapers.items.repositories import repository_get_or_create
from scrapers.models import SHARED, FormerKey, Item, Repository
from scrapers.registry import Reference
from scrapers.storing.links import item_ids_of


def project_keys_follow(*, instance: Any, action: str, **_: Any) -> None:
    """After the commit, since an import that adds a repository has planned with the rows as they are."""
    if action == "post_add" and isinstance(instance, Project):
        transaction.on_commit(partial(_project_keys_adopt, instance.study_id))


def _project_keys_adopt(study_id: int) -> None:
    names = _names(Repository.objects.filter(projects__study=study_id))
    if found := _references(_loose_rows().filter(held_by=study_id), names):
        _adopt(study_id, found)


def scrape_keys_follow(*, repository: Repository, scope: str, **_: Any) -> None:
    """The owner's scrape serves every study that may see it. A study's own serves only that study."""
    moved = FormerKey.objects.filter(item__repository=repository)
    homes = Repository.objects.filter(Q(id=repository.id) | Q(id__in=moved.values("repository")))
    if not (names := _names(homes)):
        return
    key = ("repository__name", "series", "number")
    existing = {*repository.items.exclude(scraped_at=None).values_list(*key), *moved.values_list(*key)}
    for study in Study.objects.shown().filter(id__in=_loose_rows().values("held_by")):
        if scope not in ("", study.job_scope) or hidden_repositories(study).filter(id=repository.id).exists():
            continue
        rows = _loose_rows().filter(held_by=study.id)
        found = _references(rows, names)
        found = {id: each for id, each in found.items() if (each.repository, each.series, each.number) in existing}
        if found and not study.projects.filter(repositories=repository).exists():
            # A key that two known hosts could have waits for a lead to add one of them to a project.
            found = _references(rows.filter(id__in=IdList(found)), _names(Repository.objects.all()))
            # With the repository in the project, a later import of the same keys finds the issues.
            for project in study.projects.filter(candidates__item__in=IdList(found)).distinct():
                project.repositories.add(repository)
        if found:
            _adopt(study.id, found)


def _loose_rows() -> QuerySet[Item]:
    """Not the placeholders of merged items, nor the several items that an import made of one page."""
    rows = Item.objects.filter(held_by__gt=SHARED, repository=None, kind__in=[Item.Kind.KEY, Item.Kind.LINK])
    return rows.exclude(url__contains="#row-").exclude(url__contains="#merged-")


def _names(repositories: QuerySet[Repository]) -> dict[str, str]:
    """By each present or former name of those that are named by an address, the name today."""
    return dict(repositories.filter(name__contains="://").values_list("names__key", "name"))


def _references(rows: QuerySet[Item], names: Mapping[str, str]) -> dict[int, Reference]:
    """By the id of each row that names an issue or pull request of just one of the repositories."""
    if not names:
        return {}
    found = ((id, reference_among(url, names)) for id, url in rows.order_by("id").values_list("id", "url"))
    return {id: each._replace(repository=names[each.repository or ""]) for id, each in found if each and each.number}


def _shared_ids(references: Iterable[Reference]) -> dict[Reference, int]:
    groups: dict[tuple[str, str], list[Reference]] = defaultdict(list)
    for reference in references:
        groups[reference.repository or "", reference.series].append(reference)
    ids: dict[Reference, int] = {}
    for (name, series), own in sorted(groups.items()):
        repository = repository_get_or_create(name=name)
        repositories_lock([repository.id])
        by_number = item_ids_of(repository.id, series, {each.number or 0: each.kind for each in own})
        ids |= {each: by_number[each.number or 0] for each in own}
    return ids


@transaction.atomic
def _adopt(study_id: int, found: Mapping[int, Reference]) -> None:
    study_lock(Study.objects.get(id=study_id))
    shared_ids = _shared_ids(found.values())
    rows = _loose_rows().filter(id__in=IdList(found)).order_by("id")
    originals = {id: shared_ids[found[id]] for id in rows.values_list("id", flat=True)}
    choices = FixChoice.objects.filter(study=study_id).values_list("report", "item")
    for row_id in originals.keys() & {end for ends in choices for end in ends}:
        choices_follow(kept=Item(id=originals[row_id]), absorbed=Item(id=row_id))
    own = dict(Item.objects.filter(held_by=study_id).exclude(original=None).values_list("original", "id"))
    firsts = {id: original for id, original in originals.items() if own.setdefault(original, id) == id}
    _rows_give_keys(study_id, firsts)
    for row_id in sorted(originals.keys() - firsts.keys()):
        # The study named the item in two ways.
        lasting, spare = Item.objects.get(id=own[originals[row_id]]), Item.objects.get(id=row_id)
        candidates_move(lasting, spare)
        for name in ("title", "body"):
            Item.objects.filter(id=lasting.id, scraped_at=None, **{name: ""}).update(**{name: getattr(spare, name)})
        spare.delete()
    _evidence_share(study_id, [own[original] for original in originals.values()])


def _rows_give_keys(study_id: int, originals: Mapping[int, int]) -> None:
    """Make each row stand in for its shared item. A constraint wants all parts of the key at once."""
    names = ["kind", "repository_id", "series", "number"]
    shared = Item.objects.filter(id__in=IdList(originals.values())).values_list("id", *names)
    keys = {id: dict(zip(names, key, strict=True)) for id, *key in shared}
    rows = [Item(id=id, held_by=study_id, original_id=original, **keys[original]) for id, original in originals.items()]
    Item.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["id"], update_fields=[*names, "url", "original"]
    )


def _evidence_share(study_id: int, row_ids: Collection[int]) -> None:
    """The rule may have selected the same item already."""
    candidates = Candidate.objects.filter(study=study_id, item__in=IdList(row_ids))
    selected = Candidate.objects.filter(study=study_id).values("item")
    for twin in list(candidates.filter(item__original__in=selected).select_related("item__original")):
        assert twin.item.original
        candidates_move(twin.item.original, twin.item)
    candidates_share(candidates)
