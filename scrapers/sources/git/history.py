"""Read commits and their messages."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from scrapers.sources.git.commands import Git, GitFailed

FORMAT = ("--format=%H%n%P%n%at%n%ct%n%an%n%ce%n%B", "-z", "--encoding=UTF-8", "--no-show-signature", "--no-notes")
LAST_SECOND = 32_503_680_000


class Commit(NamedTuple):
    """Times are seconds since 1970."""

    hash: str
    parents: list[str]
    authored: int
    committed: int
    author: str
    committer_address: str
    message: str


def commits_reached(git: Git, head: str) -> Iterator[Commit]:
    """Each commit comes before its parents."""
    return _log(git, "--topo-order", head)


def commits_named(git: Git, hashes: Iterable[str]) -> dict[str, Commit]:
    lines = list(hashes)
    return {commit.hash: commit for commit in _log(git, "--no-walk=unsorted", "--stdin", lines=lines)} if lines else {}


def commits_in_full(git: Git, hashes: list[str]) -> list[str]:
    """The full hashes, with "" for each that is no commit of the clone."""
    with suppress(GitFailed):
        answers = git.run("cat-file", "--batch-check", lines=hashes).splitlines() if hashes else []
        return [hash if kind == "commit" else "" for hash, kind, *_ in map(str.split, answers)]
    # A blobless clone may stop at a hash that it lacks.
    return [full for hash in hashes for full in commits_in_full(git, [hash])] if len(hashes) > 1 else [""]


def commits_present(git: Git, hashes: Iterable[str]) -> set[str]:
    return set(commits_in_full(git, list(hashes))) - {""}


def as_time(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _log(git: Git, *arguments: str, lines: Iterable[str] = ()) -> Iterator[Commit]:
    # A blobless clone would ask its remote for the mailmap.
    with git.stream("log", *FORMAT, "--no-mailmap", *arguments, "--", lines=lines) as output:
        unfinished = b""
        while chunk := output.read(1 << 16):
            *entries, unfinished = (unfinished + chunk).split(b"\0")
            for entry in entries:
                hash, parents, authored, committed, *texts = entry.decode(errors="replace").split("\n", 6)
                yield Commit(hash, parents.split(), _seconds(authored), _seconds(committed), *texts)


def _seconds(text: str) -> int:
    return min(int(text), LAST_SECOND) if text.isdecimal() else 0
