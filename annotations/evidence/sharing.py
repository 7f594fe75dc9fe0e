"""Move candidates between a study's own rows and the shared items, as scrapes and the owner change what it sees."""

from collections.abc import Collection, Sequence
from itertools import starmap
from typing import Any

from django.db.models import OuterRef, QuerySet

from annotations.access.evidence import PRIVATE_HINT, allowed_repositories, hidden_repositories, may_read
from annotations.evidence.own_text import texts_keep
from annotations.models import Candidate, Study
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList, rows_insert, rows_update
from bugstudy.errors import Forbidden
from scrapers.models import SHARED, ChangedFile, Comment, Item, Repository

SEES_ITS_ITEM = may_read(OuterRef("study"), "item__")
SEES_ITS_ORIGINAL = may_read(OuterRef("study"), "item__original__")
NOT_EVIDENCE = {"id", "number", "held_by"}
BARE_FIELDS = ["original_id", "repository_id", "kind", "series", "number", "commit"]


def candidates_share(candidates: QuerySet[Candidate]) -> None:
    """Give them the shared evidence, where there is some that they may see. Their own rows keep their text."""
    ready = candidates.filter(SEES_ITS_ORIGINAL, item__original__scraped_at__isnull=False)
    rows_update(Candidate, "item_id", list(ready.values_list("id", "item__original")))


def candidates_withdraw(repository: Repository, *, keep_evidence: bool) -> None:
    """Give rows of their own to the studies that may no longer see the repository."""
    _withdraw(Candidate.objects.filter(item__repository=repository), keep_evidence=keep_evidence)


def candidates_realign(candidates: QuerySet[Candidate]) -> None:
    """Give each the row that its study may see now. Its item may have been looked up in an earlier transaction."""
    _withdraw(candidates, keep_evidence=False)
    candidates_share(candidates)


def restriction_follow(*, item_ids: Collection[int], **_: Any) -> None:
    """Take items that have turned private from the studies that are not allowed them. Those keep no copy."""
    _withdraw(Candidate.objects.filter(item__in=IdList(item_ids)), keep_evidence=False)


def _withdraw(candidates: QuerySet[Candidate], *, keep_evidence: bool) -> None:
    barred = candidates.filter(item__held_by=SHARED).exclude(SEES_ITS_ITEM)
    for batch in batches(list(barred.values_list("id", "study_id", "item_id")), 100):
        shared = Item.objects.in_bulk({item_id for _, _, item_id in batch})
        own = {(row.held_by, row.original_id): row for row in Item.objects.filter(original__in=shared)}
        pairs = [(study_id, shared[item_id]) for _, study_id, item_id in batch]
        rows = [own.get((study_id, item.id)) or bare_copy(study_id, item) for study_id, item in pairs]
        Item.objects.bulk_create([row for row in rows if not row.id])
        if keep_evidence:
            _evidence_copy([(row, item) for row, (_, item) in zip(rows, pairs, strict=True) if item.scraped_at])
        rows_update(Candidate, "item_id", ((place[0], row.id) for place, row in zip(batch, rows, strict=True)))


def _bare_values(id: int, repository_id: int | None, kind: str, series: str, number: int | None, commit: str) -> Any:
    """The `BARE_FIELDS` of a study's own row for the shared item with this id and key."""
    return id, repository_id, kind, series, number, "" if number else commit


def bare_copy(study_id: int, item: Item) -> Item:
    """A row of the study's own for a shared item, with its key alone. It is not saved yet."""
    values = _bare_values(item.id, *(getattr(item, name) for name in BARE_FIELDS[1:]))
    return Item(held_by=study_id, **dict(zip(BARE_FIELDS, values, strict=True)))


def bare_copies_create(study_id: int, shared: QuerySet[Item]) -> None:
    """Store such a row for each of these. The caller holds a transaction."""
    keys = list(shared.values_list("id", *BARE_FIELDS[1:]))
    rows_insert(Item, BARE_FIELDS, starmap(_bare_values, keys), held_by=study_id)


def _evidence_copy(pairs: list[tuple[Item, Item]]) -> None:
    names = [
        field.name for field in Item._meta.concrete_fields if not field.is_relation and field.name not in NOT_EVIDENCE
    ]
    texts_keep(own for own, _ in pairs)
    for own, shared in pairs:
        Item.objects.filter(id=own.id).update(**{name: getattr(shared, name) for name in names})
        public: Any
        for public in (ChangedFile.objects.all(), Comment.objects.filter(is_private=False)):
            public.filter(item=own).delete()
            parts = list(public.filter(item=shared).order_by("id"))
            for part in parts:
                part.id, part.item_id = None, own.id
            public.bulk_create(parts)


def scrape_follow(*, items: Sequence[Item], **_: Any) -> None:
    own_ids = list(Item.objects.filter(original__in=IdList(item.id for item in items)).values_list("id", flat=True))
    if own_ids:
        candidates_share(Candidate.objects.filter(item__in=IdList(own_ids)))


def _study_of(scope: str) -> Study | None:
    return next((study for study in Study.objects.only("id") if study.job_scope == scope), None) if scope else None


def reads_private_items(*, repository: Repository, scope: str, **_: Any) -> bool:
    return allowed_repositories(_study_of(scope)).filter(id=repository.id).exists()


def privacy_follow(*, repository: Repository, privacy_before: str, scope: str, **_: Any) -> None:
    study = _study_of(scope)
    if study and hidden_repositories(study).filter(id=repository.id).exists():
        raise Forbidden(f"This study may not read {repository}. {PRIVATE_HINT}")
    if privacy_before != Repository.Privacy.PUBLIC:
        candidates_share(Candidate.objects.filter(item__original__repository=repository))
    elif repository.privacy != Repository.Privacy.PUBLIC:
        # Nothing private is stored yet. What raters have read until now was public, and stays with them.
        candidates_withdraw(repository, keep_evidence=True)
