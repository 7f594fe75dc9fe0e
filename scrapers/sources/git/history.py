"""Read commits and their messages."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from scrapers.sources.git.commands import Git

FORMAT = ("--format=%H%n%P%n%at%n%ct%n%an%n%B", "-z", "--encoding=UTF-8", "--no-show-signature", "--no-notes")
LAST_SECOND = 32_503_680_000


@dataclass(frozen=True, slots=True)
class Commit:
    hash: str
    first_parent: str
    authored_at: datetime
    committed_at: datetime
    author: str
    message: str


def main_line(git: Git, head: str) -> Iterator[Commit]:
    """Oldest first."""
    return _log(git, "--first-parent", "--reverse", head)


def commits_named(git: Git, hashes: list[str]) -> list[Commit]:
    return list(_log(git, "--no-walk=unsorted", "--stdin", lines=hashes)) if hashes else []


def _log(git: Git, *arguments: str, lines: Iterable[str] = ()) -> Iterator[Commit]:
    with git.stream("log", *FORMAT, *arguments, "--", lines=lines) as output:
        unfinished = b""
        while chunk := output.read(1 << 16):
            *entries, unfinished = (unfinished + chunk).split(b"\0")
            for entry in entries:
                hash, parents, authored, committed, author, message = entry.decode(errors="replace").split("\n", 5)
                yield Commit(hash, parents.partition(" ")[0], _time(authored), _time(committed), author, message)


def _time(seconds: str) -> datetime:
    return datetime.fromtimestamp(min(int(seconds), LAST_SECOND) if seconds.isdecimal() else 0, UTC)
