"""Scraped items as plain data."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import fields
from datetime import datetime
from typing import Any

from django.db.models import F, Prefetch

from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList
from scrapers.items.records import CommentRecord, FileRecord
from scrapers.models import ChangedFile, Comment, FormerKey, Item, ItemLink, Repository
from scrapers.registry import Reference

ITEM_FIELDS = ("kind", "number", "title", "body", "author", "state", "labels")
ITEM_FIELDS_OF_TIME = ("created_at", "updated_at", "closed_at", "landed_at")
FILE_FIELDS = [field.name for field in fields(FileRecord) if field.name != "header"]
BATCH = 200
NOT_FETCHED = "Not fetched yet. Select the item in a study, or scrape with --patches or --git."


def items_exported(repository: Repository) -> Iterator[dict[str, Any]]:
    """By number, then the commits by date. Stubs hold no evidence and are left out."""
    items = repository.items.exclude(scraped_at=None).order_by(
        F("number").asc(nulls_last=True), "series", "landed_at", "id"
    )
    links = ItemLink.objects.select_related("target__repository").defer("target__body").order_by("target_id")
    # Lists in attributes of their own spare Django a queryset for each item.
    parts = (
        Prefetch("comments", Comment.objects.order_by(F("created_at").asc(nulls_last=True), "id"), "comment_list"),
        Prefetch("links_out", links, "link_list"),
        Prefetch("former_keys", FormerKey.objects.select_related("repository").order_by("id"), "key_list"),
        *(
            Prefetch(name, Item.objects.select_related("repository").defer("body"))
            for name in ("backport_of", "part_of")
        ),
    )
    for batch in batches(items.prefetch_related(*parts).iterator(chunk_size=BATCH), BATCH):
        files = _files_of(item.id for item in batch)
        yield from (_exported(repository, item, files[item.id]) for item in batch)


def _exported(repository: Repository, item: Any, files: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "repository": repository.name,
        **{name: _plain(item, name) for name in (*ITEM_FIELDS, *ITEM_FIELDS_OF_TIME)},
        "commit": item.commit or None,
        "base_branch": item.base_branch or None,
        "backport_of": item.backport_of and str(item.backport_of),
        "part_of": item.part_of and str(item.part_of),
        "url": item.link,
        "files": files,
        "comments": [{f.name: _plain(each, f.name) for f in fields(CommentRecord)} for each in item.comment_list],
        "links": _links(item.link_list),
        "reference": str(item),
        "former_keys": [str(Reference(item.kind, key.repository.name, key.number)) for key in item.key_list],
        "fields": item.fields,
        "markup": item.markup or "markdown",
        "is_private": item.is_private,
        "withheld": item.withheld,
    }


def _links(links: list[ItemLink]) -> list[dict[str, str]]:
    """A key is listed once, though it has a link of its own beside the one to its issue."""
    kinds = {str(link.target): link.kind for link in links}
    return [{"kind": kind, "target": target} for target, kind in kinds.items()]


def _files_of(item_ids: Iterable[int]) -> defaultdict[int, list[dict[str, Any]]]:
    files = defaultdict(list)
    for row in ChangedFile.objects.filter(item__in=IdList(item_ids)).order_by("id").values("item_id", *FILE_FIELDS):
        if row["patch"] is None and not row["patch_note"]:
            row["patch_note"] = NOT_FETCHED
        files[row.pop("item_id")].append(row)
    return files


def _plain(row: Item | Comment, name: str) -> Any:
    value = getattr(row, name)
    return f"{value:%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, datetime) else value
