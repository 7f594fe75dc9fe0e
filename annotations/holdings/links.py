"""An item's links, as one study sees them."""

from django.db import connection

from annotations.holdings.visibility import may_see_sql
from scrapers.models import Item

# Written out, because a rater waits for it. Where the study has its own row for the other end, that is what it reads.
LINKS = f"""
    SELECT COALESCE((
            SELECT own.id FROM scrapers_item own JOIN annotations_candidate candidate ON candidate.item_id = own.id
            WHERE own.original_id = other.id AND own.held_by = %(study)s LIMIT 1
        ), other.id), link.kind, link.target_id = %(item)s
    FROM scrapers_itemlink link
    JOIN scrapers_item other ON other.id = link.source_id + link.target_id - %(item)s
    JOIN scrapers_repository theirs ON theirs.id = other.repository_id
    JOIN scrapers_repository ours ON ours.id = %(repository)s
    WHERE (link.source_id = %(item)s OR link.target_id = %(item)s) AND link.source_id <> link.target_id
        AND {may_see_sql("ours")} AND {may_see_sql("theirs")}
        AND (NOT other.is_only_named OR EXISTS (
            SELECT 1 FROM annotations_candidate WHERE study_id = %(study)s AND item_id = other.id
        ))
    ORDER BY link.kind, link.id LIMIT %(limit)s
"""


def linked_items(study_id: int, item: Item, *, limit: int = 2**31 - 1) -> list[tuple[int, str, bool]]:
    """The id of each, the link's kind, and whether it leads to this item. Closing links come first."""
    values = {"study": study_id, "item": item.original_id or item.id, "repository": item.repository_id, "limit": limit}
    with connection.cursor() as cursor:
        cursor.execute(LINKS, values)
        return [(other_id, kind, bool(is_incoming)) for other_id, kind, is_incoming in cursor.fetchall()]
