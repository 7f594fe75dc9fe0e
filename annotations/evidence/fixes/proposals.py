"""Point out what a person may want to correct: likely fixes of a report, and reports that share a fix."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Q

from annotations.access.evidence import items_seen, links_seen
from annotations.evidence.fixes.counting import Fix, fixes_of
from annotations.evidence.fixes.stated import CHANGE_KINDS, reports_of
from bugstudy.database.bulk import IdList
from scrapers.items.mentions import phrase_of
from scrapers.models import Item

MOST_PROPOSED, MOST_COMPARED = 5, 300
AT_ONCE, NEAR = timedelta(hours=1), timedelta(days=7)
EMPTY_WORDS = {"the", "and", "for", "with", "when", "not", "from", "fix", "fixes", "bug", "does", "error", "issue"}


class Proposal(NamedTuple):
    item: Item
    reasons: list[str]


def fixes_proposed(study_id: int, report: Item, *, apart_from: Collection[int] = ()) -> list[Proposal]:
    """Landed changes that may have fixed a report, the likeliest first. None counts until someone adds it."""
    report_id, links = report.original_id or report.id, links_seen(study_id)
    naming = set(links.filter(target=report_id).values_list("source", flat=True))
    named = set(links.filter(source=report_id).values_list("target", flat=True))
    landed = items_seen(study_id).filter(kind__in=CHANGE_KINDS, landed_at__isnull=False, backport_of=None, part_of=None)
    landed = landed.exclude(id__in=IdList([report.id, *apart_from])).select_related("repository").defer("body")
    if report.created_at:
        landed = landed.filter(landed_at__gte=report.created_at)
    changes = list(landed.filter(id__in=IdList(naming | named))[:MOST_COMPARED])
    if report.closed_at and report.repository_id:
        near = Q(
            repository=report.repository_id, landed_at__range=(report.closed_at - NEAR, report.closed_at + AT_ONCE)
        )
        changes += landed.filter(near).exclude(id__in=IdList(naming | named)).order_by("-landed_at")[:MOST_COMPARED]
    words, scored = _words(report.title), []
    for change in changes:
        shared = words & _words(change.title)
        gap = abs(change.landed_at - report.closed_at) if change.landed_at and report.closed_at else NEAR
        signs = {
            "it mentions the report": 2 * (change.id in naming),
            "the report's discussion mentions it": 2 * (change.id in named),
            "it landed within an hour of the report's closing": 2 * (gap <= AT_ONCE),
            f"both titles have {', '.join(sorted(shared))}": min(len(shared), 3) if len(shared) > 1 else 0,
        }
        if score := sum(signs.values()):
            scored.append((-score, gap, change.id, Proposal(change, [sign for sign in signs if signs[sign]])))
    return [row[-1] for row in sorted(scored)[:MOST_PROPOSED]]


def _words(title: str) -> set[str]:
    return {word for word in phrase_of(title).split() if len(word) > 2} - EMPTY_WORDS


def reports_sharing(study_id: int, report_id: int, fixes: Iterable[Fix]) -> list[int]:
    """The other reports that one of a report's fixes also fixes. Ids are shared ones."""
    change_ids = {fix.link.change_id for fix in fixes}
    others = {each for ids in reports_of(study_id, change_ids).values() for each in ids} - {report_id}
    theirs = fixes_of(study_id, others) if others else {}
    return sorted(id for id, own in theirs.items() if any(fix.link.change_id in change_ids for fix in own))


def groups_sharing(fixes: Mapping[int, list[Fix]]) -> list[list[int]]:
    """From the fixes of some items, the groups of those items that have a change in common."""
    holders = defaultdict(list)
    for item_id, own in sorted(fixes.items()):
        for fix in own:
            holders[fix.link.change_id].append(item_id)
    return [list(group) for group in sorted({tuple(ids) for ids in holders.values() if len(ids) > 1})]
