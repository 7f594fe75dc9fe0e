"""Count each fix once: of an original and its backports, one item stands for all."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any

from django.db.models import QuerySet

from annotations.access.evidence import items_seen
from annotations.models import Candidate, Study
from annotations.selection.use import candidates_in_use
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList
from scrapers.models import Item

UNDATED = datetime.max.replace(tzinfo=UTC)


class Backports:
    """`moments_within` gives the dates of those of some items that the study's kinds, state and windows hold."""

    def __init__(
        self,
        study: Study,
        repository_ids: list[int],
        moments_within: Callable[[Iterable[int]], dict[int, datetime | None]],
    ) -> None:
        # Items whose fix another item stands for.
        self.repeat_ids: set[int] = set()
        # Backports that stand for their fix.
        self.stand_in_ids: set[int] = set()
        # Items of one fix that all stay selected whatever the rule says.
        self.doubles: list[list[int]] = []
        items = items_seen(study).filter(repository__in=repository_ids)
        originals, wholes = _links(items, "backport_of"), _links(items, "part_of")
        self._study, self._item_ids = study, {*originals, *originals.values(), *wholes, *wholes.values()}
        self._held_ids = held_ids = _held_item_ids(study, self._item_ids)
        # Pull requests of which the study already holds a commit.
        self.represented_ids = {wholes[part_id] for part_id in wholes.keys() & held_ids}
        self.doubles += [[part, whole] for part, whole in wholes.items() if {part, whole} <= held_ids]
        counted_ids = held_ids | self.represented_ids
        fixes = defaultdict[int, set[int]](set)
        for backport_id, original_id in originals.items():
            fixes[original_id] |= {backport_id, original_id}
        moments: dict[int, datetime | None] = {}
        for ids in batches({*originals, *fixes}):
            moments |= moments_within(ids)

        def precedence(item_id: int) -> tuple[bool, bool, datetime, int]:
            """Work that was done comes first, then the original, then the earliest backport."""
            return item_id not in counted_ids, item_id in originals, moments.get(item_id) or UNDATED, item_id

        for fix in fixes.values():
            # An original that is outside the window is treated like one that is not scraped. Otherwise the count would
            # depend on what other studies happen to have scraped.
            if members := sorted((each for each in fix if each in moments or each in counted_ids), key=precedence):
                self.repeat_ids.update(members[1:])
                if members[0] in originals:
                    self.stand_in_ids.add(members[0])
                if len(held := [each for each in members if each in held_ids]) > 1:
                    self.doubles.append(held)

    def is_up_to_date(self) -> bool:
        """Whether people still work on the same ones of these items."""
        return self._held_ids == _held_item_ids(self._study, self._item_ids)


def _links(items: QuerySet[Item], field: str) -> dict[int, Any]:
    """Few items have one, and the field's index finds those. With `items` alone, SQLite would read every item."""
    linked = Item.objects.filter(**{f"{field}__gt": 0}).values_list("id", flat=True)
    return dict(items.filter(id__in=ids).values_list("id", field)) if (ids := IdList(linked)).ids else {}


def _held_item_ids(study: Study, item_ids: set[int]) -> set[int]:
    """Those that are selected, and that no rule can drop. One without a bug may have been excluded as a backport."""
    if not item_ids:
        return set()
    selected = study.candidates.selected().filter(item__in=IdList(item_ids))
    rows = list(selected.exclude(id__in=selected.without_bugs()).values_list("id", "item_id", "origin", "reason"))
    in_use_ids = candidates_in_use(study, [row[0] for row in rows]).by_people
    return {
        item_id for id, item_id, origin, reason in rows if id in in_use_ids or reason or origin != Candidate.Origin.RULE
    }
