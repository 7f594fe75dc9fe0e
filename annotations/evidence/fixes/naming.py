"""Name the changes of fixes, for people and for files."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from annotations.evidence.fixes.counting import Fix, fixes_of
from bugstudy.database.bulk import IdList
from scrapers.items.references import Reference, reference_find
from scrapers.models import Item, item_link, item_reference

KEY = ("kind", "repository__name", "number", "commit", "url")


class NamedFix(NamedTuple):
    reference: str
    url: str
    origin: str
    # The commits before and after the change. Empty where they are unknown.
    base_commit: str
    commit: str


def address_of(reference: Reference) -> str:
    """What `reference_find` reads back as the same item."""
    if not reference.repository:
        return reference.url
    return str(reference) if reference.number else f"{reference.repository}@{reference.commit}"


def named_as_given(fix: Fix) -> NamedFix:
    """For a change with no evidence that the study may read."""
    reference = reference_find(fix.link.address) or Reference("key", url=fix.link.address)
    return NamedFix(str(reference), item_link(*reference), fix.link.origin, "", reference.commit)


def fixes_named(study_id: int, item_ids: Collection[int]) -> dict[int, list[NamedFix]]:
    """`fixes_of`, with each change's name and commits."""
    fixes = fixes_of(study_id, item_ids)
    items = Item.objects.filter(id__in=IdList(fix.item_id for own in fixes.values() for fix in own if fix.item_id))
    rows = {id: row for id, *row in items.values_list("id", "base_commit", *KEY)}

    def named(fix: Fix) -> NamedFix:
        if not fix.item_id:
            return named_as_given(fix)
        base_commit, *key = rows[fix.item_id]
        return NamedFix(item_reference(*key[1:]), item_link(*key), fix.link.origin, base_commit, key[3])

    return {item_id: list(map(named, own)) for item_id, own in fixes.items()}


def fixes_text(fixes: Iterable[NamedFix]) -> str:
    """A cell that `import_labels --fix` reads back."""
    return " ".join(fix.url or fix.reference for fix in fixes)
