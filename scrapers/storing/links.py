"""Links between items: GitHub's closing references, and mentions such as "fixes #12"."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bugstudy.database.batching import batches
from bugstudy.database.bulk import rows_insert
from scrapers.items.hosts import web_url
from scrapers.items.landings import NUMBER
from scrapers.items.records import ItemRecord
from scrapers.items.repositories import REPOSITORY_NAME, repository_find, repository_get_or_create
from scrapers.models import Item, ItemLink, Repository

# Stack traces number their frames "#1", and templates hide examples in comments.
NOT_PROSE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|<!--.*?(?:-->|\Z)|^ *#[0-9]+ +0x", re.DOTALL | re.MULTILINE)
NAME = r"[\w.-]{1,100}/[\w.-]{1,100}"
MENTION = re.compile(
    rf"(?:https?://([^/\s]+)/({NAME})/(issues|pull)/|(?<![\w&/.-])({NAME})?#|(?<![\w/.-])gh-){NUMBER}(?!\w)",
    re.IGNORECASE,
)
CLOSING_WORD = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+\Z", re.IGNORECASE)


def mentions(text: str) -> Iterator[tuple[str, int, str, bool]]:
    """The repository ("" for the text's own), number and likely kind of each, and whether the text closes it."""
    if not any(sign in text for sign in ("#", "://", "GH-", "gh-")):
        return
    prose = NOT_PROSE.sub(" ", text)
    for match in MENTION.finditer(prose):
        host, linked_name, page, name, number = match.groups()
        if not host or host.lower() in ("github.com", web_url().partition("://")[2].lower()):
            closes = page != "pull" and CLOSING_WORD.search(prose, max(match.start() - 20, 0), match.start())
            yield linked_name or name or "", int(number), "pull_request" if page == "pull" else "issue", bool(closes)


def _named_by(record: ItemRecord) -> Iterator[tuple[str, int, str, bool]]:
    for name, number, kind, closes in mentions(f"{record.title}\n\n{record.body}"):
        yield name, number, kind, closes and record.kind != Item.Kind.ISSUE
    for comment in record.comments or ():
        yield from ((name, number, kind, False) for name, number, kind, _ in mentions(comment.body))
    yield from ((name, number, "issue", True) for name, number in record.closes)


def links_store(repository: Repository, stored: Sequence[tuple[Item, ItemRecord]]) -> None:
    """Add the items' links. A target that is not scraped yet becomes a stub."""
    homes: dict[str, Repository | None] = dict.fromkeys(
        ["", *repository.names.values_list("key", flat=True)], repository
    )
    kinds: dict[int, dict[int, str]] = defaultdict(dict)
    closing: dict[tuple[int, int, int], bool] = defaultdict(bool)
    for item, record in stored:
        for name, number, kind, closes in _named_by(record):
            if name not in homes:
                homes[name] = repository_find(name)
            # A passing mention is no reason to take in another repository.
            if not homes[name] and closes and REPOSITORY_NAME.fullmatch(name):
                homes[name] = repository_get_or_create(name=name)
            if (home := homes[name]) and (home.id, number) != (repository.id, item.number):
                kinds[home.id].setdefault(number, kind)
                closing[item.id, home.id, number] |= closes

    target_ids: dict[tuple[int, int | None], int] = {}
    for home_id, kind_by_number in kinds.items():
        for numbers in batches(sorted(kind_by_number)):
            targets = Item.shared.filter(repository=home_id, number__in=numbers)
            ids = dict(targets.values_list("number", "id"))
            if stubs := [(number, kind_by_number[number]) for number in numbers if number not in ids]:
                rows_insert(Item, ["number", "kind"], stubs, skip_existing=True, repository_id=home_id)
                ids = dict(targets.values_list("number", "id"))
            target_ids |= {(home_id, number): item_id for number, item_id in ids.items()}

    links: dict[bool, list[ItemLink]] = {True: [], False: []}
    for (source_id, home_id, number), closes in closing.items():
        kind = ItemLink.Kind.CLOSES if closes else ItemLink.Kind.MENTIONS
        links[closes].append(ItemLink(source_id=source_id, target_id=target_ids[home_id, number], kind=kind))
    ItemLink.objects.bulk_create(links[False], ignore_conflicts=True)
    ItemLink.objects.bulk_create(
        links[True], update_conflicts=True, unique_fields=["source", "target"], update_fields=["kind"]
    )
