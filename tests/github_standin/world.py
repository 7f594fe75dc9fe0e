"""What the stand-in serves."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

# Past 2**31, as GitHub's ids are.
_ids = count(3_000_000_000)


def shifted(when, **span):
    return f"{datetime.fromisoformat(when).astimezone(UTC) + timedelta(**span):%Y-%m-%dT%H:%M:%SZ}"


def sha(text):
    return hashlib.sha1(text.encode()).hexdigest()


@dataclass(slots=True)
class File:
    filename: str
    status: str = "modified"
    additions: int = 1
    deletions: int = 1
    patch: str | None = "@@ -1 +1 @@\n-before\n+after"
    previous_filename: str = ""


@dataclass(slots=True)
class Remark:
    """A comment, a review (with a `state`) or a review comment (with a `path`)."""

    body: str | None
    author: str | None = "reviewer-1"
    created_at: str = "2020-01-01T00:00:00Z"
    state: str = ""
    path: str = ""
    line: int | None = None
    side: str = "RIGHT"
    diff_hunk: str = ""
    id: int = field(default_factory=_ids.__next__)


@dataclass(slots=True)
class Entry:
    """A pull request or an issue. `threads` are lists of review comments."""

    number: int
    title: str
    is_pull: bool
    created_at: str
    updated_at: str
    closed_at: str | None
    # The truth, of which GitHub shows `merged_at` only where no bot did the landing.
    landed_at: str | None = None
    commit: str = ""
    by_bot: bool = False
    body: str | None = ""
    author: str | None = "contributor-1"
    head: str = ""
    base: str = "main"
    commit_count: int = 1
    # Too large for GraphQL, which then gives `changedFiles: 0, files: null` and no error.
    is_huge: bool = False
    # REST answers 422 when asked for more of its files at once.
    most_files_a_page: int = 100
    # Counted in a list's total, but left out of the list.
    is_unlisted: bool = False
    labels: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    threads: list = field(default_factory=list)
    files: list = field(default_factory=list)
    closes: list = field(default_factory=list)

    @property
    def merged_at(self):
        return None if self.by_bot else self.landed_at


@dataclass(slots=True)
class Commit:
    sha: str
    message: str
    date: str
    files: list = field(default_factory=list)


class Repository:
    def __init__(self, name):
        self.id, self.name, self.former_names = next(_ids) % 2**31, name, []
        self.entries, self.commits, self.deleted = {}, [], set()
        self._orders = {}
        self.is_private = False
        # Issues that went to another repository. REST redirects to nowhere, and GraphQL does not know them.
        self.transferred = set()

    def rename(self, name):
        self.former_names.append(self.name)
        self.name = name

    def _add(self, number, title, is_pull, at, is_open, fields):
        at = at or shifted("2020-01-01T12:00:00Z", hours=number)
        dates = {"created_at": shifted(at, hours=-1), "updated_at": at, "closed_at": None if is_open else at}
        self.entries[number] = entry = Entry(number, title, is_pull, **dates | fields)
        self._orders.clear()
        return entry

    def issue(self, number, title, *, at=None, is_open=False, **fields):
        return self._add(number, title, False, at, is_open, fields)

    def pull(self, number, title, *, at=None, is_open=False, is_abandoned=False, **fields):
        """Landed at `at`, with its commit on the default branch, unless it is open or abandoned."""
        entry = self._add(number, title, True, at, is_open, {"head": sha(f"head {number}")} | fields)
        if not (is_open or is_abandoned):
            self.land(entry, entry.closed_at)
        return entry

    def land(self, entry, at):
        entry.landed_at, entry.commit = at, entry.commit or sha(f"{self.name} {entry.number}")
        # A bot closes the pull request a little after its commit was made.
        entry.closed_at = shifted(at, minutes=20) if entry.by_bot else at
        entry.updated_at = max(entry.updated_at, entry.closed_at)
        trailer = f"\n\nPull Request resolved: https://github.com/{self.name}/pull/{entry.number}"
        message = entry.title + (trailer if entry.by_bot else f" (#{entry.number})")
        self.commit(message, at, entry.commit, entry.files)

    def commit(self, message, date, hash=None, files=()):
        self.commits.append(commit := Commit(hash or sha(message), message, date, list(files)))
        self._orders.clear()
        return commit

    def edit(self, number, **fields):
        """Change an item now, which is a minute after the last change to any."""
        now = shifted(max(entry.updated_at for entry in self.entries.values()), minutes=1)
        for name, value in ({"updated_at": now} | fields).items():
            setattr(self.entries[number], name, value)
        self._orders.clear()
        return self.entries[number]

    def delete(self, number):
        self.deleted.add(self.entries.pop(number).number)
        self._orders.clear()

    def ordered(self, by):
        """(key, entry) by "created" or "updated", or (key, commit) by "committed". Keys serve as cursors."""
        if by not in self._orders:
            if by == "committed":
                rows = [(f"{commit.date}_{place:09}", commit) for place, commit in enumerate(self.commits)]
            else:
                rows = [(f"{getattr(e, f'{by}_at')}_{e.number:09}", e) for e in self.entries.values()]
            self._orders[by] = sorted(rows, key=lambda row: row[0])
        return self._orders[by]

    def closers(self):
        """By each issue's number, the pull requests that close it."""
        if "closers" not in self._orders:
            self._orders["closers"] = found = {}
            for entry in self.entries.values():
                for number in entry.closes:
                    found.setdefault(number, []).append(entry)
        return self._orders["closers"]

    def history(self, since, until):
        rows = reversed(self.ordered("committed"))
        return [row for row in rows if (since or "") <= row[1].date <= (until or "9")]


def page_after(rows, cursor, size, *, descending=False):
    """Keyset paging over (key, value) rows: the values, and the next cursor if there is more."""
    if cursor:
        rows = [row for row in rows if (row[0] < cursor if descending else row[0] > cursor)]
    return [value for _, value in rows[:size]], rows[size - 1][0] if len(rows) > size else None
