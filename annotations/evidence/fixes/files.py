"""The changed files of items' fixes."""

from collections import defaultdict
from collections.abc import Collection

from annotations.evidence.fixes.counting import ITEMS, fixes_of
from annotations.evidence.fixes.stated import rows_among

PATHS = "SELECT item_id, filename FROM scrapers_changedfile WHERE item_id IN {ids} ORDER BY id"
PATCHED = "SELECT DISTINCT item_id FROM scrapers_changedfile WHERE item_id IN {ids} AND patch <> ''"


def change_ids_of(study_id: int, item_ids: Collection[int]) -> dict[int, list[int]]:
    """By item, the rows whose changed files are its fix's. With no fix to read, an import may have given it paths."""
    read = {id: [fix.item_id for fix in own if fix.item_id] for id, own in fixes_of(study_id, item_ids).items()}
    lacking = [item_id for item_id, change_ids in read.items() if not change_ids]
    return read | {id: [id] for id, *_, is_scraped in rows_among(ITEMS, lacking) if not is_scraped}


def fix_paths(study_id: int, item_ids: Collection[int]) -> dict[int, list[str]]:
    """By item, the paths that its fix changes, each once."""
    change_ids, paths = change_ids_of(study_id, item_ids), defaultdict(list)
    for change_id, path in rows_among(PATHS, {id for ids in change_ids.values() for id in ids}):
        paths[change_id].append(path)
    return {id: list(dict.fromkeys(path for each in ids for path in paths[each])) for id, ids in change_ids.items()}


def ids_with_a_patch(study_id: int, item_ids: Collection[int]) -> set[int]:
    """Those of the items whose fix has a patch to read."""
    change_ids = change_ids_of(study_id, item_ids)
    patched = {id for (id,) in rows_among(PATCHED, {id for ids in change_ids.values() for id in ids})}
    return {item_id for item_id, ids in change_ids.items() if not patched.isdisjoint(ids)}
