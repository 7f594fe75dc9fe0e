"""Links between items: GitHub's closing references, and mentions such as "fixes #12"."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bugstudy.database.batching import batches
from bugstudy.database.bulk import rows_insert
from scrapers.items.mentions import Mention, mentions
from scrapers.items.records import ItemRecord
from scrapers.items.repositories import REPOSITORY_NAME, repository_find, repository_get_or_create
from scrapers.models import Item, ItemLink, Repository

MOST_PHRASES = 5


@dataclass(slots=True)
class _Said:
    """What one item says of another. Only a closing link has an origin."""

    origin: str = ""
    phrases: list[str] = field(default_factory=list)


def _named_by(record: ItemRecord) -> Iterator[tuple[Mention, str]]:
    """Each with the origin of a closing link, or "". The tracker's own word comes last."""
    is_change = record.kind != Item.Kind.ISSUE
    for each in mentions(f"{record.title}\n\n{record.body}"):
        yield (each, ItemLink.Origin.WORDS if each.is_closing else "") if is_change else (each._replace(phrase=""), "")
    for message in record.inner_messages:
        yield from ((each, ItemLink.Origin.WORDS) for each in mentions(message) if each.is_closing)
    for comment in record.comments or ():
        yield from ((each._replace(phrase=""), "") for each in mentions(comment.body))
    yield from ((Mention(name, number, "issue"), ItemLink.Origin.TRACKER) for name, number in record.closes)


def links_store(repository: Repository, stored: Sequence[tuple[Item, ItemRecord]]) -> None:
    """Add the items' links. A target that is not scraped yet becomes a stub."""
    homes: dict[str, Repository | None] = dict.fromkeys(
        ["", *repository.names.values_list("key", flat=True)], repository
    )
    kinds: dict[int, dict[int, str]] = defaultdict(dict)
    found: dict[tuple[int, int, int], _Said] = defaultdict(_Said)
    for item, record in stored:
        for (name, number, kind, _closes, phrase), origin in _named_by(record):
            if name not in homes:
                homes[name] = repository_find(name)
            # A passing mention is no reason to take in another repository.
            if not homes[name] and origin and REPOSITORY_NAME.fullmatch(name):
                homes[name] = repository_get_or_create(name=name)
            if (home := homes[name]) and (home.id, number) != (repository.id, item.number):
                kinds[home.id].setdefault(number, kind)
                said = found[item.id, home.id, number]
                said.origin = str(origin or said.origin)
                said.phrases += [phrase] if phrase and phrase not in said.phrases else []

    target_ids: dict[tuple[int, int | None], int] = {}
    for home_id, kind_by_number in kinds.items():
        for numbers in batches(sorted(kind_by_number)):
            targets = Item.shared.filter(repository=home_id, number__in=numbers)
            ids = dict(targets.values_list("number", "id"))
            if stubs := [(number, kind_by_number[number]) for number in numbers if number not in ids]:
                rows_insert(Item, ["number", "kind"], stubs, skip_existing=True, repository_id=home_id)
                ids = dict(targets.values_list("number", "id"))
            target_ids |= {(home_id, number): item_id for number, item_id in ids.items()}

    ends = {(source_id, target_ids[home_id, number]): said for (source_id, home_id, number), said in found.items()}
    for item, record in stored:
        for name, number in record.closed_by:
            home = homes.get(name) or repository_get_or_create(name=name)
            closer, _ = Item.shared.only("id").get_or_create(
                repository=home, number=number, defaults={"kind": Item.Kind.PULL_REQUEST}
            )
            ends.setdefault((closer.id, item.id), _Said()).origin = ItemLink.Origin.TRACKER.value
    _links_save(ends)


def _links_save(found: dict[tuple[int, int], _Said]) -> None:
    """A link keeps what the other source has said of it."""
    stored = ItemLink.objects.filter(source__in={source_id for source_id, _ in found})
    for source_id, target_id, origin, phrases in stored.values_list("source", "target", "origin", "phrases"):
        if said := found.get((source_id, target_id)):
            said.origin = origin if origin == ItemLink.Origin.TRACKER else said.origin or origin
            said.phrases = list(dict.fromkeys([*said.phrases, *phrases.splitlines()]))
    links = [
        ItemLink(
            source_id=source_id,
            target_id=target_id,
            kind=ItemLink.Kind.CLOSES if said.origin else ItemLink.Kind.MENTIONS,
            origin=said.origin,
            phrases="" if said.origin else "\n".join(said.phrases[:MOST_PHRASES]),
        )
        for (source_id, target_id), said in found.items()
    ]
    ItemLink.objects.bulk_create(
        links, update_conflicts=True, unique_fields=["source", "target"], update_fields=["kind", "origin", "phrases"]
    )
