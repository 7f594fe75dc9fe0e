"""A fix as two patches, of the source and of the tests, that lead from one commit to another."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from annotations.evidence.fixes.counting import Fix, fixes_of
from bugstudy.database.bulk import IdList
from scrapers.models import ChangedFile, Item

NO_FIX = "No fix is known."
NOT_READ = "A change of its fix has not been read. Scrape its repository's git history."
NOT_FROM_GIT = "Only git history gives whole patches. Scrape it for {}."
APART = "Its fix is several changes, and other changes lie between them."
TANGLED = "One change of its fix adds, moves or removes a file that another changes."


class WholeFix(NamedTuple):
    """Its changes follow one another, oldest first."""

    changes: list[Item]
    files: list[ChangedFile]


def whole_fixes(study_id: int, item_ids: Collection[int], *, with_patches: bool) -> dict[int, WholeFix | str]:
    """By item, its fix, or else a sentence on why no patch can stand for that exactly."""
    fixes = fixes_of(study_id, item_ids)
    change_ids = IdList(fix.item_id for own in fixes.values() for fix in own if fix.item_id)
    changes = Item.objects.filter(id__in=change_ids).select_related("repository").defer("body").in_bulk()
    rows, files = ChangedFile.objects.filter(item__in=change_ids).order_by("id"), defaultdict(list)
    for file in rows if with_patches else rows.defer("patch"):
        files[file.item_id].append(file)
    return {item_id: _whole(own, changes, files) for item_id, own in fixes.items()}


def _whole(fixes: list[Fix], items: dict[int, Item], files: dict[int, list[ChangedFile]]) -> WholeFix | str:
    if not fixes:
        return NO_FIX
    changes = [items[fix.item_id] for fix in fixes if fix.item_id and items[fix.item_id].scraped_at]
    if len(changes) < len(fixes):
        return NOT_READ
    if lack := next(filter(None, (_lack(change, files[change.id]) for change in changes)), ""):
        return lack
    if not (in_order := _chained(changes)):
        return APART
    own = [file for change in in_order for file in files[change.id]]
    return TANGLED if len(in_order) > 1 and _is_tangled(own) else WholeFix(in_order, own)


def _lack(change: Item, files: Sequence[ChangedFile]) -> str:
    if not change.base_commit and change.is_from_git:
        return f"{change} is the first commit, so there is none before it."
    if not change.base_commit or any(file.header is None for file in files):
        return NOT_FROM_GIT.format(change)
    if not files:
        return f"{change} changes no file that is known."
    if noted := next((file for file in files if file.patch_note), None):
        return f"{change}, {noted.filename}: {noted.patch_note}"
    if not change.is_from_git or not any(file.header for file in files):
        return f"{change} has no exact patch: other commits lie between its own, or its files are no plain UTF-8 text."
    if odd := next((file for file in files if not file.header), None):
        return f"{change}, {odd.filename}: It is a submodule, changes its type, or is not in UTF-8."
    return ""


def _chained(changes: list[Item]) -> list[Item]:
    """The changes in the order in which each begins at the last one's commit. Empty if there is no such order."""
    after: dict[Any, Item] = {(change.repository_id, change.base_commit): change for change in changes}
    tips = {(change.repository_id, change.commit) for change in changes}
    chain = [change for start, change in after.items() if start not in tips][:1]
    while chain and len(chain) < len(changes) and (then := after.get((chain[-1].repository_id, chain[-1].commit))):
        chain.append(then)
    return chain if len(chain) == len(changes) else []


def _paths(file: ChangedFile) -> set[str]:
    return {file.filename, file.previous_filename} - {""}


def _folders(paths: Iterable[str]) -> set[str]:
    return {path.rsplit("/", depth)[0] for path in paths for depth in range(1, path.count("/") + 1)}


def _is_tangled(files: Sequence[ChangedFile]) -> bool:
    """In one run, `git apply` can edit a file again, but not remove or move one that it has written."""
    seen: set[str] = set()
    for file in files:
        if file.status != "modified" and not seen.isdisjoint(_paths(file)):
            return True
        seen |= _paths(file)
    return not seen.isdisjoint(_folders(seen))


def patches_of(fix: WholeFix, is_test: Callable[[str], bool]) -> tuple[str, str]:
    """The source patch and the test patch. No path is in both, so they apply in either order."""
    tests = [file for file in fix.files if all(map(is_test, _paths(file)))]
    while True:
        test_ids = {file.id for file in tests}
        source = [file for file in fix.files if file.id not in test_ids]
        taken = {path for file in source for path in _paths(file)}
        folders = _folders(taken)
        apart = [
            f for f in tests if taken.isdisjoint(_paths(f) | _folders(_paths(f))) and folders.isdisjoint(_paths(f))
        ]
        if len(apart) == len(tests):
            return _text(source), _text(tests)
        tests = apart


def _text(files: Iterable[ChangedFile]) -> str:
    return "".join(f"{file.header}{file.patch}\n" if file.patch else file.header or "" for file in files)
