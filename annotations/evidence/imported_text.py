"""The titles, text, dates and paths that imports bring. They go on the study's own rows, and never on evidence."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import Case, Exists, OuterRef, QuerySet, When

from annotations.evidence.allowances import allowances_take_back
from annotations.evidence.lookup import items_get_or_create
from annotations.evidence.sharing import bare_copies_create
from annotations.models import Candidate, Import, KeptText, Overwritten
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList, rows_insert, rows_update
from scrapers.models import ChangedFile, Item
from scrapers.registry import Reference

ONLY_THE_PATH = "The imported file names this path, but has no diff."
RENAMED = " → "


class ImportedText(NamedTuple):
    """What a file says of an item. An empty part leaves what the study has."""

    title: str = ""
    body: str = ""
    landed_at: datetime | None = None
    # A renamed file is `old → new`, as trackers show it.
    paths: Sequence[str] = ()


PARTS = ImportedText._fields
# The parts as `Overwritten` keeps them. None is a part that stays as it is.
Texts = Sequence[str | None]


@transaction.atomic
def items_import(
    record: Import, references: Collection[Reference], brought_of: Callable[[Reference], ImportedText]
) -> dict[Reference, int]:
    """The ids of the items, whose references are unified. What the file says replaces what earlier imports said."""
    # A new row gets its text as it is made, since text is most of a large file. Its other parts wait here.
    new: dict[Reference, tuple[Texts, Texts]] = {}

    def text_of(reference: Reference) -> tuple[str, str]:
        brought = brought_of(reference)
        texts = _texts(brought)
        new[reference] = tuple(text and "" for text in texts), (None, None, *texts[2:])
        return brought.title, brought.body

    item_ids = items_get_or_create(record.study, list(references), keep_urls=True, text_of=text_of)
    ids = dict(zip(references, item_ids, strict=True))
    blanks = ((ids[reference], *before) for reference, (before, _) in new.items() if "" in before)
    rows_insert(Overwritten, ["item_id", *PARTS], blanks, source_import_id=record.id)
    _write({ids[reference]: rest for reference, (_, rest) in new.items() if any(rest)})
    items_fill(record, ((ids[reference], brought_of(reference)) for reference in ids if reference not in new))
    return ids


@transaction.atomic
def items_fill(record: Import, brought: Iterable[tuple[int, ImportedText]]) -> None:
    """The same for items that are known by their ids."""
    for batch in batches(((item_id, _texts(each)) for item_id, each in brought if any(each)), 1000):
        own_ids = _own_row_ids(record.study_id, [item_id for item_id, _ in batch])
        given = {own_ids[item_id]: texts for item_id, texts in batch}
        before = _read(_own_rows(record, given), with_paths=any(texts[-1] for texts in given.values()))
        overwritten = (
            (item_id, *(None if new is None else old for old, new in zip(texts, given[item_id], strict=True)))
            for item_id, texts in before.items()
        )
        rows_insert(Overwritten, ["item_id", *PARTS], overwritten, source_import_id=record.id)
        _write({item_id: given[item_id] for item_id in before})


def _own_row_ids(study_id: int, item_ids: list[int]) -> dict[int, int]:
    """By each item's id. A shared item gets a row of the study's own beside it."""
    shared = Item.shared.filter(id__in=IdList(item_ids))
    own = Item.objects.filter(held_by=study_id, original__in=shared)
    bare_copies_create(study_id, shared.exclude(id__in=own.values("original")))
    return {id: id for id in item_ids} | {shared_id or id: id for shared_id, id in own.values_list("original", "id")}


def items_corrected(record: Import) -> int:
    """How many items the import changed in any part. Ask before another import is made."""
    count = 0
    for batch in batches(record.overwritten.values_list("item", *PARTS).iterator(1000), 1000):
        rows = _own_rows(record, (row[0] for row in batch))
        now = _read(rows, with_paths=any(row[-1] is not None for row in batch))
        # An export gives the evidence's text where the study has none. Importing it again changes nothing.
        beside = Candidate.objects.filter(study=record.study_id, item=OuterRef("original"))
        evidence = _read(rows.filter(scraped_at__isnull=False), with_paths=False, path="")
        evidence |= _read(rows.filter(Exists(beside)), with_paths=False, path="original__")
        for id, *before in batch:
            shown = evidence.get(id)
            parts = zip(before, now[id], shown[:2] if shown else ["", "", "", ""], strict=False)
            count += any(old is not None and (old or scraped) != new for old, new, scraped in parts)
    return count


@transaction.atomic
def items_take_back(record: Import) -> None:
    """Leave each part as it would be had the import never been made, whatever came after it."""
    for item_ids in batches(set(record.overwritten.values_list("item_id", flat=True)), 1000):
        restored: dict[int, list[str | None]] = defaultdict(lambda: [None] * len(PARTS))
        history = Overwritten.objects.filter(item__in=IdList(item_ids), source_import__gte=record.id).order_by("id")
        for row_id, import_id, item_id, *texts in list(history.values_list("id", "source_import", "item", *PARTS)):
            for place, text in enumerate(texts):
                earlier = restored[item_id][place]
                if import_id == record.id:
                    restored[item_id][place] = text if earlier is None else earlier
                elif text is not None and earlier is not None:
                    # The later import's word stands. Undoing that one must not bring this one's back.
                    Overwritten.objects.filter(id=row_id).update(**{PARTS[place]: earlier})
                    restored[item_id][place] = None
        _write({id: restored[id] for id in _own_rows(record, item_ids).values_list("id", flat=True)})
    record.overwritten.all().delete()
    allowances_take_back(record)


def _own_rows(record: Import, item_ids: Iterable[int]) -> QuerySet[Item]:
    return Item.objects.filter(id__in=IdList(item_ids), held_by=record.study_id)


def _texts(brought: ImportedText) -> Texts:
    moment = brought.landed_at.isoformat() if brought.landed_at else None
    return brought.title or None, brought.body or None, moment, "\n".join(brought.paths) or None


def _read(items: QuerySet[Item], *, with_paths: bool, path: str | None = None) -> dict[int, Texts]:
    """What imports have said of these rows. With `path`, the title and body are those of the item at that path."""
    texts: list[Any] = [
        Case(When(scraped_at=None, then=name), default=f"kept_text__{name}") if path is None else path + name
        for name in ("title", "body")
    ]
    paths = defaultdict(list)
    if with_paths:
        files = ChangedFile.objects.filter(item__in=items).order_by("id")
        for item_id, old, new in files.values_list("item", "previous_filename", "filename"):
            paths[item_id].append(f"{old}{RENAMED}{new}" if old else new)
    return {
        item_id: (title or "", body or "", moment.isoformat() if moment else "", "\n".join(paths.get(item_id, ())))
        for item_id, title, body, moment in items.values_list("id", *texts, "landed_at")
    }


def _write(texts_by_item: dict[int, Texts] | dict[int, list[str | None]]) -> None:
    with_evidence = Item.objects.filter(id__in=IdList(texts_by_item), scraped_at__isnull=False)
    apart = set(with_evidence.values_list("id", flat=True))
    for item_id in apart:
        given = {name: text for name, text in zip(PARTS[:2], texts_by_item[item_id], strict=False) if text is not None}
        KeptText.objects.update_or_create(item_id=item_id, defaults=given)

    def part(name: str) -> list[tuple[int, Any]]:
        place = PARTS.index(name)
        return [
            (id, texts[place]) for id, texts in texts_by_item.items() if texts[place] is not None and id not in apart
        ]

    rows_update(Item, "title", part("title"))
    rows_update(Item, "body", part("body"))
    dates, stored = part("landed_at"), connection.ops.adapt_datetimefield_value
    rows_update(Item, "landed_at", ((id, stored(datetime.fromisoformat(text))) for id, text in dates if text))
    if undated := [item_id for item_id, text in dates if not text]:
        Item.objects.filter(id__in=IdList(undated)).update(landed_at=None)
    if paths := part("paths"):
        ChangedFile.objects.filter(item__in=IdList(item_id for item_id, _ in paths)).delete()
        files = (
            (item_id, new, old, "renamed" if old else "changed")
            for item_id, text in paths
            for new, old in dict(path.rpartition(RENAMED)[::-2] for path in text.split("\n") if path).items()
        )
        rows_insert(
            ChangedFile, ["item_id", "filename", "previous_filename", "status"], files, patch_note=ONLY_THE_PATH
        )
