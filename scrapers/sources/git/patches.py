"""Read what commits changed against their first parents, many commits to a process."""

import ast
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, NamedTuple

from scrapers.items.records import LONGEST_PATCH, PATCH_TOO_LONG, FileRecord
from scrapers.sources.git.commands import Git, GitFailed
from scrapers.sources.git.history import Commit

# git takes a larger file for binary, without loading it.
LARGEST_BLOB = ("-c", "core.bigFileThreshold=8m")
MISSING = "The clone lacks this file's content."
# Each is named on git's command line.
MOST_UNREADABLE_FILES = 1000
DIFF = ("-c", "core.quotePath=true", "diff-tree", "--stdin", "-r", "--root", "--always", "--raw", "--no-abbrev")
PATCH = ("--patch", "--find-renames", "--no-ext-diff", "--no-textconv")
STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "C": "copied", "T": "changed"}
SUBMODULE_MODE = b"160000"
BINARY = b"binary"
BYTES_AT_ONCE = 1 << 18
READS_AHEAD = 24
HUNK_SIGNS = b"-+ @\\"
BEFORE_A_HEADING = re.compile(rb"\n(?=[^-+ @\\\n])")
HUNK_START = re.compile(rb"^@@", re.MULTILINE)


class Change(NamedTuple):
    status: str
    paths: list[bytes]
    blobs: list[str]

    @classmethod
    def parsed(cls, line: bytes) -> "Change":
        facts, *paths = line.rstrip(b"\n").split(b"\t")
        old_mode, new_mode, old, new, status = facts[1:].split()
        sides = ((old_mode, old), (new_mode, new))
        blobs = [blob.decode() for mode, blob in sides if mode != SUBMODULE_MODE and blob.strip(b"0")]
        # git quotes an unusual name as C would.
        paths = [ast.literal_eval(f"b{path.decode()}") if path.startswith(b'"') else path for path in paths]
        return cls(STATUSES.get(chr(status[0]), "changed"), paths, blobs)

    def file(self, note: str = "") -> FileRecord:
        *previous, filename = (path.decode(errors="backslashreplace") for path in self.paths)
        return FileRecord(filename, self.status, "".join(previous), patch_note=note)


def files_of(git: Git, commits: Sequence[Commit]) -> Iterator[tuple[Commit, list[FileRecord] | None]]:
    """Each commit with its files, or with None where even its tree cannot be read. The order may differ."""
    waiting = {commit.hash: commit for commit in commits}
    # Looking for missing objects first would cost every sound clone a third more time.
    with suppress(GitFailed):
        for hash, files in _patches(git, commits):
            yield waiting.pop(hash), files
    if waiting:
        yield from _files_with_care(git, list(waiting.values()))


def _files_with_care(git: Git, commits: Sequence[Commit]) -> Iterator[tuple[Commit, list[FileRecord] | None]]:
    try:
        unreadable = _unreadable(git, commits)
    except GitFailed:
        for commit in commits:
            yield from _files_with_care(git, [commit]) if len(commits) > 1 else [(commit, None)]
        return
    waiting = {commit.hash: commit for commit in commits if commit.hash not in unreadable}
    # At a damaged object, the rest are taken one at a time, so that only its own commit suffers.
    with suppress(GitFailed):
        for hash, files in _patches(git, list(waiting.values())):
            yield waiting.pop(hash), files
    for commit in commits:
        if commit.hash in unreadable or commit.hash in waiting:
            yield commit, _without(git, commit, unreadable.get(commit.hash, []))


def _pairs(commits: Sequence[Commit]) -> list[str]:
    return [f"{commit.hash} {commit.first_parent}".strip() for commit in commits]


def _changes(git: Git, commits: Sequence[Commit]) -> list[tuple[str, Change]]:
    """This needs only the trees."""
    changes, hash = [], ""
    with git.stream(*DIFF, "--no-renames", lines=_pairs(commits)) as output:
        for line in output:
            if line.startswith(b":"):
                changes.append((hash, Change.parsed(line)))
            else:
                hash = line.decode().strip()
    return changes


def _unreadable(git: Git, commits: Sequence[Commit]) -> dict[str, list[bytes]]:
    """The paths at which git would stop, by commit."""
    changes = _changes(git, commits)
    blobs = {blob for _, change in changes for blob in change.blobs}
    answers = git.run("cat-file", "--buffer", "--batch-check=%(objectname)", lines=blobs).splitlines()
    missing = blobs - set(answers)
    unreadable = defaultdict(list)
    for hash, change in changes:
        if not missing.isdisjoint(change.blobs):
            unreadable[hash].append(change.paths[0])
    return unreadable


def _without(git: Git, commit: Commit, unreadable: list[bytes]) -> list[FileRecord]:
    notes = dict.fromkeys(unreadable, MISSING)
    changes = [change for _, change in _changes(git, [commit])]
    read: list[FileRecord] = []
    if len(notes) < len(changes) and len(notes) <= MOST_UNREADABLE_FILES:
        try:
            [(_, read)] = _patches(git, [commit], *(b":(top,exclude,literal)" + path for path in notes))
        except GitFailed:
            read = []
    seen = {name for file in read for name in (file.filename, file.previous_filename)}
    unread = [change.file(notes.get(change.paths[0], "git could not make this patch.")) for change in changes]
    return sorted(read + [file for file in unread if file.filename not in seen], key=lambda file: file.filename)


def _patches(git: Git, commits: Sequence[Commit], *pathspecs: bytes) -> Iterator[tuple[str, list[FileRecord]]]:
    with git.stream(*LARGEST_BLOB, *DIFF, *PATCH, "--", *pathspecs, lines=_pairs(commits)) as output:
        last = None
        for entry in _parsed(output):
            if last:
                yield last
            last = entry
    # Only git's exit status tells whether the last one is whole.
    if last:
        yield last


def _chunks(output: IO[bytes]) -> Iterator[bytes]:
    """Whole lines, read ahead so that git works on while its earlier patches are stored."""

    def read() -> bytes:
        return output.read(BYTES_AT_ONCE) + output.readline()

    with ThreadPoolExecutor(max_workers=1) as reader:
        ahead = deque(reader.submit(read) for _ in range(READS_AHEAD))
        while chunk := ahead.popleft().result():
            ahead.append(reader.submit(read))
            yield chunk


def _blocks(output: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each line that no hunk could hold, with the lines after it that one could. Either may be empty."""
    for chunk in _chunks(output):
        for block in BEFORE_A_HEADING.split(chunk.removesuffix(b"\n")):
            line, _, rest = (block + b"\n").partition(b"\n")
            yield (line, rest) if line[:1] not in HUNK_SIGNS else (b"", block + b"\n")


def _parsed(output: IO[bytes]) -> Iterator[tuple[str, list[FileRecord]]]:
    """A commit's hash, a line for each of its files, then their patches in the same order."""
    hash, header, size, is_in_hunks = "", b"", 0, False
    changes: list[Change] = []
    sections: list[list[bytes]] = []
    for line, rest in _blocks(output):
        if line.startswith(b"diff --git "):
            # A file that became a link has two sections under the same header.
            if line != header:
                sections.append([])
                header, size = line, 0
            is_in_hunks = False
        elif line.startswith(b":"):
            changes.append(Change.parsed(line))
        elif line.startswith(b"Binary files "):
            sections[-1].append(BINARY)
        elif line and b" " not in line:
            if hash:
                yield hash, _files(changes, sections)
            hash, header, is_in_hunks, changes, sections = line.decode(), b"", False, [], []
        if rest and not is_in_hunks and (first := HUNK_START.search(rest)):
            is_in_hunks, rest = True, rest[first.start() :]
        if rest and is_in_hunks and size <= LONGEST_PATCH:
            sections[-1].append(rest)
            size += len(rest)
    if hash:
        yield hash, _files(changes, sections)


def _files(changes: list[Change], sections: list[list[bytes]]) -> list[FileRecord]:
    if len(changes) != len(sections):
        raise GitFailed("git's list of files and its patches differ.")
    return [_file(change, pieces) for change, pieces in zip(changes, sections, strict=True)]


def _file(change: Change, pieces: list[bytes]) -> FileRecord:
    patch = b"".join(pieces)
    if BINARY in pieces[:1] + pieces[-1:]:
        return change.file("The file is binary, or larger than 8 MB.")
    if len(patch) > LONGEST_PATCH:
        return change.file(PATCH_TOO_LONG)
    file = change.file()
    file.additions, file.deletions = patch.count(b"\n+"), patch.count(b"\n-")
    file.patch = patch.removesuffix(b"\n").decode(errors="replace").replace("\0", "\ufffd")
    return file
