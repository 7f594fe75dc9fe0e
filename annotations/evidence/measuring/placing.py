"""Place files under the codes of a measured dimension, by their path patterns."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache

from bugstudy.analysis.codebook import Dimension, name_key
from scrapers.items.paths import PATH_SETS, uncached_matcher

MOST_PROPOSED = 15
# A folder that more of the fixes touch says too little, and is split.
LARGEST_SHARE = 0.25
LONGEST_PATH_NAME = 24
# Folders that say nothing of what is in them.
PLAIN_FOLDERS = {"src", "source", "main", "java", "scala", "kotlin", "org", "com", "net", "io", "apache", "lib", "pkg"}
TEST_FOLDER = re.compile(
    r"(?i)(?:^|[-_.])(?:(?:unit)?tests?|testing|testsuites?|e2e|regress)(?:$|[-_.])|^(?:t|qa|specs?)$"
)


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """`tests`, `docs` and `ci` stand for the ready sets."""
    sets = [each for each in patterns if each in PATH_SETS]
    return uncached_matcher(sets, [each for each in patterns if each not in sets])


@lru_cache(maxsize=32)
def left_out(without: str) -> Callable[[str], bool]:
    return lru_cache(maxsize=50_000)(_matcher(without.splitlines()))


@lru_cache(maxsize=8)
def placer(dimension: Dimension) -> Callable[[str], int | None]:
    """From a path to its code's id. Where several match, a ready set wins, and then the longest pattern."""
    rules = []
    for code in dimension.walk():
        if all(step.state == "active" for step in dimension.path(code.id)):
            patterns = code.paths.splitlines()
            exceptions = [pattern for pattern in patterns if pattern.startswith("!")]
            rules += [
                (math.inf if pattern in PATH_SETS else len(pattern), _matcher([pattern, *exceptions]), code.id)
                for pattern in patterns
                if pattern not in exceptions
            ]
    rules.sort(key=lambda rule: -rule[0])

    @lru_cache(maxsize=50_000)
    def place(path: str) -> int | None:
        return next((code_id for _, matches, code_id in rules if matches(path)), None)

    return place


def proposed_patterns(fixes: Collection[Iterable[str]]) -> dict[str, list[str]]:
    """First components, by name, from the paths that each fix changes: the folders that most fixes touch."""
    touched = Counter(folder for paths in fixes for folder in {each for path in paths for each in _folders(path)})
    smallest = max(len(fixes) // 50, 1)

    def below(parent: tuple[str, ...]) -> list[tuple[str, ...]]:
        return [folder for folder in touched if folder[:-1] == parent and touched[folder] >= smallest]

    chosen, split = below(()), []
    while large := [each for each in chosen if touched[each] > LARGEST_SHARE * len(fixes) and below(each)]:
        split.append(folder := max(large, key=touched.__getitem__))
        chosen = [each for each in chosen if each != folder] + below(folder)
    chosen = sorted(chosen, key=lambda folder: (-touched[folder], folder))[:MOST_PROPOSED]
    proposal = {name: [_pattern(folder)] for folder, name in _names(sorted(chosen)).items()}
    if any("/" not in path for paths in fixes for path in paths):
        proposal["Top-level files"] = ["/*", "!/*/"]
    return proposal | _remainders(fixes, chosen, split)


def _names(folders: list[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """A short path is its own name. A long one goes by its last telling folder, and by more where others share that."""

    def forms(folder: tuple[str, ...]) -> list[str]:
        whole, telling = "/".join(folder), [part for part in folder if part not in PLAIN_FOLDERS] or list(folder)
        shorter = [telling[-1], "/".join(dict.fromkeys([telling[0], telling[-1]])), "/".join(telling[-2:])]
        return [whole] if len(whole) <= LONGEST_PATH_NAME else [*shorter, whole]

    uses = Counter(form for folder in folders for form in set(map(name_key, forms(folder))))
    return {
        each: next((form for form in forms(each) if uses[name_key(form)] == 1), forms(each)[-1]) for each in folders
    }


def folders_of_tests(fixes: Collection[Iterable[str]], is_test: Callable[[str], bool]) -> dict[str, int]:
    """Patterns of folders that seem to hold tests that `is_test` misses, each with how many fixes change those.

    Such a folder is named like tests. It lies at the top, or holds files that are named like tests too.
    """
    missed, shown = Counter[tuple[str, ...]](), set[tuple[str, ...]]()
    for paths in fixes:
        found = set()
        for path in paths:
            if folder := next((each for each in _folders(path) if TEST_FOLDER.search(each[-1])), None):
                found |= set() if is_test(path) else {folder}
                *between, name = path.split("/")[len(folder) :]
                # numpy/testing/ is a product's code, which has its own tests/ inside.
                if len(folder) == 1 or (left_out("tests")(name) and not any(map(TEST_FOLDER.search, between))):
                    shown.add(folder)
        missed.update(found)
    return {_pattern(folder): count for folder, count in missed.most_common() if folder in shown}


def _remainders(
    fixes: Collection[Iterable[str]], chosen: list[tuple[str, ...]], split: list[tuple[str, ...]]
) -> dict[str, list[str]]:
    """What is left of each top-level folder that was split."""
    rest = {path.partition("/")[0] for paths in fixes for path in paths if not set(_folders(path)) & set(chosen)}
    return {f"{top[0]} (the rest)": [_pattern(top)] for top in sorted(split) if len(top) == 1 and top[0] in rest}


def _folders(path: str) -> list[tuple[str, ...]]:
    parts = tuple(path.split("/"))
    return [parts[:depth] for depth in range(1, len(parts))]


def _pattern(folder: tuple[str, ...]) -> str:
    """A question mark stands for any sign that a pattern, or a list of them, would read otherwise."""
    return "/" + "".join("?" if sign in " \\,;:*[]" else sign for sign in "/".join(folder)) + "/"
