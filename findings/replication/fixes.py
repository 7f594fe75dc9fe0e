"""Items' fixes in a package's records: their links, and their commits."""

from collections.abc import Mapping
from typing import Any

from annotations.evidence.fixes.choices import GivenLink, links_give
from annotations.evidence.fixes.counting import changes_linked
from annotations.evidence.fixes.naming import NamedFix, addresses_of, fixes_named
from annotations.evidence.fixes.stated import linked_item_ids
from annotations.evidence.measuring.facts import Facts
from annotations.models import FixOrigin, Study
from bugstudy.database.batching import batches
from bugstudy.database.transactions import short_transaction
from scrapers.items.references import reference_parse


def link_records(study: Study) -> list[dict[str, Any]]:
    """Every link that counts or was rejected, so that a copy has the same fixes before it scrapes anything."""
    linked = changes_linked(study.id, linked_item_ids(study.id))
    kept = [
        (item_id, fix)
        for item_id, own in sorted(linked.items())
        for fix in own
        if fix.link.is_rejected or not (fix.surplus or (fix.link.origin == FixOrigin.OWN and len(own) == 1))
    ]
    return [
        {"item_id": item_id, "address": address, "origin": fix.link.origin, "is_fix": not fix.link.is_rejected}
        for (item_id, fix), address in zip(kept, addresses_of([fix for _, fix in kept]), strict=True)
    ]


def commit_records(study: Study) -> dict[int, list[list[str]]]:
    """By the id of each item with a bug, its `NamedFix`es. A package's word stands until the item is scraped."""
    item_ids = dict(study.candidates.with_bugs().values_list("id", "item_id"))
    named = fixes_named(study.id, list(item_ids.values()))
    carried = {
        item_ids[id]: facts["fixes"] for id, facts in Facts(study.id, item_ids).carried.items() if "fixes" in facts
    }
    return {item_id: list(map(list, own)) for item_id, own in named.items()} | carried


def fixes_add(study: Study, records: dict[str, Any]) -> None:
    records["fix_links"], commits = link_records(study), commit_records(study)
    for item in records["items"]:
        item["facts"] |= {"fixes": commits[item["id"]]} if commits.get(item["id"]) else {}


def links_load(study: Study, records: dict[str, Any], item_ids: Mapping[int, int]) -> None:
    """`item_ids` are the new ids by the package's. Raises ValueError or TypeError for a damaged one."""
    fixes = (NamedFix(*fix) for item in records["items"] for fix in item.get("facts", {}).get("fixes", ()))
    if not all(isinstance(text, str) for fix in fixes for text in fix):
        raise ValueError("an item's fixes are not text")
    links = [
        GivenLink(
            item_ids[row["item_id"]], reference_parse(row["address"]), FixOrigin(row["origin"]), row["is_fix"] is True
        )
        for row in records["fix_links"]
    ]
    for batch in batches(links, 1000):
        with short_transaction():
            links_give(study, batch)
