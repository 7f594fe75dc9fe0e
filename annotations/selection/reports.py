"""Which of a study's items are reports, and which of those have a fix."""

from collections.abc import Collection

from annotations.evidence.fixes.counting import Fix, fixes_of
from annotations.evidence.fixes.stated import CHANGE_KINDS, fix_links
from annotations.models import Study
from bugstudy.database.bulk import IdList
from scrapers.models import Item


def report_fixes(study: Study, item_ids: Collection[int]) -> dict[int, list[Fix]]:
    """The fixes of the reports among these items: of issues, and of other items that are no change and have a fix."""
    others = Item.objects.filter(id__in=IdList(item_ids)).exclude(kind__in=CHANGE_KINDS)
    kinds = dict(others.values_list("id", "kind"))
    fixes = fixes_of(study.id, kinds) if kinds else {}
    return {item_id: own for item_id, own in fixes.items() if own or kinds[item_id] == Item.Kind.ISSUE}


def ids_with_a_linked_fix(study: Study, item_ids: Collection[int]) -> set[int]:
    """Of these items, the reports that have a fix, and the changes that are linked to a report."""
    links = (link for link in fix_links(study.id, "changes", item_ids) if not link.is_to_a_change)
    changes = {link.change_id for link in links if not link.is_rejected and link.report_id != link.change_id}
    return changes | {item_id for item_id, own in report_fixes(study, item_ids).items() if own}
