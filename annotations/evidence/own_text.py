"""Read the titles and descriptions that a study imported for items that also have scraped evidence.

They stay on the study's own row when its candidate moves to the shared item. Where that row has since become a copy
of the evidence, they are in `KeptText`.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Left

from annotations.models import KeptText
from bugstudy.database.bulk import IdList
from scrapers.models import Item


class OwnText(NamedTuple):
    """A part is empty where the study brought none."""

    title: str = ""
    body: str = ""


def _stores(study_id: int) -> list[QuerySet[Any]]:
    """Rows with `title` and `body`. `beside` is the id of the scraped item that they belong to."""
    rows = Item.objects.filter(held_by=study_id, scraped_at=None, original__scraped_at__isnull=False)
    kept = KeptText.objects.filter(item__held_by=study_id)
    return [
        rows.annotate(beside=F("original_id")),
        kept.annotate(beside=F("item_id")),
        kept.annotate(beside=F("item__original_id")).exclude(item__original=None),
    ]


def own_texts(study_id: int, item_ids: Iterable[int], *, longest_body: int | None = None) -> dict[int, OwnText]:
    """By the id of a candidate's item. An item without evidence is absent, since it holds the study's text itself."""
    ids, body = IdList(item_ids), F("body") if longest_body is None else Left("body", max(longest_body, 1))
    first, *others = (
        rows.filter(beside__in=ids).annotate(text=body).values_list("beside", "title", "text")
        for rows in _stores(study_id)
    )
    return {id: OwnText(title, text) for id, title, text in first.union(*others, all=True) if title or text}


def holds_own_text(study_id: int) -> bool:
    """Say whether `own_texts` could find anything in this study."""
    return any(rows.exists() for rows in _stores(study_id))


def own_titles(study_id: int, item_ids: Iterable[int]) -> dict[int, str]:
    return {id: text.title for id, text in own_texts(study_id, item_ids, longest_body=1).items() if text.title}


def own_text_rows(study_id: int, item_id: int) -> QuerySet[Any]:
    """The row that holds the item's text, for reading a long one in parts. It may be missing."""
    holders = [rows.filter(beside=item_id) for rows in _stores(study_id)]
    return next((rows for rows in holders if rows.exists()), holders[0])


def has_own_text(study_id: int, condition: Q, path: str = "item_id") -> Q:
    """That the study's text beside the item at `path` meets a condition on its `title` and `body`."""
    found = (Q((f"{path}__in", rows.filter(condition).values("beside"))) for rows in _stores(study_id))
    return Q(*found, _connector=Q.OR)


def texts_keep(own_rows: Iterable[Item]) -> None:
    """Save the text of rows that are about to become copies of the evidence."""
    kept = (KeptText(item=row, title=row.title, body=row.body) for row in own_rows if not row.scraped_at)
    KeptText.objects.bulk_create([each for each in kept if each.title or each.body])
