"""Read the links between reports and changes that hold for a study, before any is counted.

The queries are written out, because a rater waits for them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, Literal, NamedTuple

from django.db import connection

from annotations.access.blindness import waiting_fix_choices
from annotations.access.evidence import hidden_items, links_seen, links_stated
from annotations.evidence.links import IS_PAIRED_IN_THE_STUDY
from annotations.models import FixOrigin
from bugstudy.database.bulk import IdList
from scrapers.models import Item, Repository

CHANGE_KINDS = (Item.Kind.PULL_REQUEST, Item.Kind.COMMIT)
_IS_PAIRED = IS_PAIRED_IN_THE_STUDY.format(source_repository="ours.id", target_repository="theirs.id", study="%s")
SCRAPED = f"""
    SELECT link.id, link.target_id, link.source_id, link.kind, link.origin, link.phrases, source.repository_id,
        target.kind = 'pull_request' AND (target.scraped_at IS NOT NULL OR link.kind <> 'closes'),
        source.is_only_named OR source.is_private OR target.is_private
            OR ours.privacy <> theirs.privacy OR ours.privacy <> '{Repository.Privacy.PUBLIC}'
    FROM scrapers_itemlink link
    JOIN scrapers_item source ON source.id = link.source_id
    JOIN scrapers_item target ON target.id = link.target_id
    JOIN scrapers_repository ours ON ours.id = source.repository_id
    JOIN scrapers_repository theirs ON theirs.id = target.repository_id
    WHERE link.{{end}}_id IN {{ids}} AND source.kind <> 'issue' AND (link.kind = 'closes' OR link.phrases <> '')
        AND (link.{{end}}_id = link.source_id OR {_IS_PAIRED})
    ORDER BY link.id
"""
CHOSEN = f"""
    SELECT choice.id, choice.member_id, choice.report_id, choice.item_id, choice.origin, choice.is_fix, choice.address,
        CASE WHEN other.is_private OR repository.privacy <> '{Repository.Privacy.PUBLIC}' THEN other.id END
    FROM annotations_fixchoice choice
    JOIN scrapers_item other ON other.id = choice.{{other}}_id
    LEFT JOIN scrapers_repository repository ON repository.id = other.repository_id
    WHERE choice.{{end}}_id IN {{ids}} AND choice.study_id = %s
    ORDER BY choice.id
"""
LINKED = """
    SELECT item.id FROM annotations_candidate candidate JOIN scrapers_item item ON item.id = candidate.item_id
    WHERE candidate.study_id = %s AND (
        EXISTS (SELECT 1 FROM scrapers_itemlink WHERE target_id = COALESCE(item.original_id, item.id))
        OR EXISTS (SELECT 1 FROM annotations_fixchoice WHERE report_id = COALESCE(item.original_id, item.id))
    )
"""
PHRASES = """
    SELECT held.repository_id, phrase.text FROM annotations_fixphrase phrase
    JOIN annotations_project project ON project.id = phrase.project_id
    JOIN annotations_project_repositories held ON held.project_id = project.id
    WHERE project.study_id = %s ORDER BY phrase.id
"""


class FixLink(NamedTuple):
    """Its ends are ids as `shared_id` gives them."""

    report_id: int
    change_id: int
    origin: str
    # For a link by a project's phrase, that phrase.
    phrase: str = ""
    # For a link that the study chose, the change as it was named.
    address: str = ""
    is_rejected: bool = False
    # Whether the study may read the end that was not asked for.
    is_seen: bool = True
    # What it closes is a pull request, such as one that it replaces.
    is_to_a_change: bool = False


def rows_among(sql: str, ids: Iterable[int], *others: Any, **names: str) -> list[tuple[Any, ...]]:
    """Run a query whose `{ids}` comes before its other parameters."""
    listed = IdList(ids)
    place, values = listed.as_sqlite() if connection.vendor == "sqlite" else (f"({listed.sql})", [])
    with connection.cursor() as cursor:
        cursor.execute(sql.format(ids=place, **names), [*values, *others])
        return list(cursor.fetchall())


def phrase_among(wanted: Iterable[str], phrases: str) -> str:
    """The first of the wanted phrases in which one of a link's `phrases` ends, or ""."""
    return next((each for each in wanted for own in phrases.splitlines() if f" {own}".endswith(f" {each}")), "")


def fix_links(
    study_id: int, of: Literal["reports", "changes"], ids: Collection[int], *, member_id: int | None = None
) -> list[FixLink]:
    """The links of some reports or changes. What the study has chosen for a pair replaces what was scraped.

    A rater's choices in an open round are left out, unless they are those of `member_id`.
    """
    if not ids:
        return []
    scraped = {link[:2]: link for link in _scraped(study_id, of, ids)}
    end, other = ("report", "item") if of == "reports" else ("item", "report")
    chosen = rows_among(CHOSEN, ids, study_id, end=end, other=other)
    if hidden_ids := {row[-1] for row in chosen if row[-1]}:
        hidden_ids = set(hidden_items(study_id).filter(id__in=IdList(hidden_ids)).values_list("id", flat=True))
    if waiting_ids := {row[0] for row in chosen if row[1] not in (None, member_id)}:
        waiting_ids = set(waiting_fix_choices(study_id).filter(id__in=IdList(waiting_ids)).values_list("id", flat=True))
    links: dict[tuple[int, int], FixLink | None] = dict(scraped)
    for id, _, report_id, change_id, origin, is_fix, address, private_id in chosen:
        if origin == FixOrigin.IMPORT and not is_fix:
            # A file only takes back what an earlier one said.
            links[report_id, change_id] = scraped.get((report_id, change_id))
        elif id not in waiting_ids:
            link = FixLink(report_id, change_id, origin, "", address, not is_fix, private_id not in hidden_ids)
            links[report_id, change_id] = link
    return [link for link in links.values() if link]


def linked_item_ids(study_id: int) -> list[int]:
    """The study's items that anything links to. For the others, `fix_links` gives no change."""
    with connection.cursor() as cursor:
        cursor.execute(LINKED, [study_id])
        return [id for (id,) in cursor]


def _scraped(study_id: int, of: str, ids: Collection[int]) -> list[FixLink]:
    rows = rows_among(SCRAPED, ids, study_id, end="target" if of == "reports" else "source")
    wanted = defaultdict(list)
    if any(row[5] for row in rows):
        with connection.cursor() as cursor:
            cursor.execute(PHRASES, [study_id])
            for repository_id, text in cursor.fetchall():
                wanted[repository_id].append(text)
    rows = [row for row in rows if row[3] == "closes" or phrase_among(wanted[row[6]], row[5])]
    # Only a link that is not plainly public needs the privacy rules, which are slow to build.
    unseen = unread = {row[0] for row in rows if row[-1]}
    if unseen:
        unseen = unread = unseen - set(links_seen(study_id).filter(id__in=IdList(unseen)).values_list("id", flat=True))
    if unseen and of == "changes":
        unread = unseen - set(links_stated(study_id).filter(id__in=IdList(unseen)).values_list("id", flat=True))
    links = []
    for id, report_id, change_id, kind, origin, phrases, repository_id, is_to_a_change, _ in rows:
        is_to_a_change = bool(is_to_a_change) and id not in unseen
        if id not in unread and (kind == "closes" or not is_to_a_change):
            phrase = "" if kind == "closes" else phrase_among(wanted[repository_id], phrases)
            origin = FixOrigin.PHRASE.value if phrase else origin or FixOrigin.WORDS.value
            links.append(FixLink(report_id, change_id, origin, phrase, "", False, id not in unseen, is_to_a_change))
    return links


def reports_of(study_id: int, change_ids: Collection[int]) -> dict[int, list[int]]:
    """By each change's shared id, what it is said to fix or close, and that the study may read."""
    found = defaultdict(list)
    for link in sorted(fix_links(study_id, "changes", change_ids)):
        if link.is_seen and not link.is_rejected and link.report_id != link.change_id:
            found[link.change_id].append(link.report_id)
    return found
