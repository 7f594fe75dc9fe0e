"""Read what spans of commits changed, many to a process."""

import ast
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from scrapers.items.records import BINARY, LONGEST_PATCH, NOT_IN_CLONE, PATCH_TOO_LONG, FileRecord
from scrapers.sources.git.commands import Git, GitFailed

# git takes a larger file for binary, without loading it.
LARGEST_BLOB = ("-c", "core.bigFileThreshold=8m")
# Each is named on git's command line.
MOST_UNREADABLE_FILES = 1000
DIFF = ("-c", "core.quotePath=true", "diff-tree", "--stdin", "-r", "--root", "--always", "--raw", "--no-abbrev")
PATCH = ("--patch", "--find-renames", "--no-ext-diff", "--no-textconv")
STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "C": "copied", "T": "changed"}
SUBMODULE_MODE = b"160000"
SUBMODULE_HEADER = re.compile(rb"^(?:index \S+|\w+ file mode) 160000$", re.MULTILINE)
BYTES_AT_ONCE = 1 << 18
READS_AHEAD = 24
HUNK_SIGNS = b"-+ @\\"
BEFORE_A_HEADING = re.compile(rb"\n(?=[^-+ @\\\n])")
HUNK_START = re.compile(rb"^@@", re.MULTILINE)


class Span(NamedTuple):
    """The commits after `base`, up to `tip`. A first commit has no base."""

    tip: str
    base: str


class Touched(NamedTuple):
    status: str
    paths: list[bytes]
    blobs: list[str]

    @classmethod
    def parsed(cls, line: bytes) -> "Touched":
        facts, *paths = line.rstrip(b"\n").split(b"\t")
        old_mode, new_mode, old, new, status = facts[1:].split()
        sides = ((old_mode, old), (new_mode, new))
        blobs = [blob.decode() for mode, blob in sides if mode != SUBMODULE_MODE and blob.strip(b"0")]
        # git quotes an unusual name as C would.
        paths = [ast.literal_eval(f"b{path.decode()}") if path.startswith(b'"') else path for path in paths]
        return cls(STATUSES.get(chr(status[0]), "changed"), paths, blobs)

    def file(self, note: str = "") -> FileRecord:
        *previous, filename = (path.decode(errors="backslashreplace") for path in self.paths)
        return FileRecord(filename, self.status, "".join(previous), patch_note=note, header="")


def files_of(git: Git, spans: Sequence[Span]) -> Iterator[tuple[Span, list[FileRecord] | None]]:
    """Each span with its files, or with None where even its trees cannot be read. No two have the same tip."""
    waiting = {span.tip: span for span in spans}
    # Looking for missing objects first would cost every sound clone a third more time.
    with suppress(GitFailed):
        for tip, files in _patches(git, spans):
            yield waiting.pop(tip), files
    if waiting:
        yield from _files_with_care(git, list(waiting.values()))


def _files_with_care(git: Git, spans: Sequence[Span]) -> Iterator[tuple[Span, list[FileRecord] | None]]:
    try:
        touched = _touched(git, spans)
        missing = _missing(git, {blob for files in touched.values() for file in files for blob in file.blobs})
    except GitFailed:
        for span in spans:
            yield from _files_with_care(git, [span]) if len(spans) > 1 else [(span, None)]
        return
    unreadable = {
        span.tip: [file.paths[0] for file in touched[span.tip] if not missing.isdisjoint(file.blobs)] for span in spans
    }
    waiting = {span.tip: span for span in spans}
    # At a damaged object, the rest are taken one at a time, so that only its own commit suffers.
    with suppress(GitFailed):
        for tip, files in _patches(git, [span for span in spans if not unreadable[span.tip]]):
            yield waiting.pop(tip), files
    for span in waiting.values():
        yield span, _without(git, span, touched[span.tip], unreadable[span.tip])


def _pairs(spans: Sequence[Span]) -> list[str]:
    return [f"{span.tip} {span.base}".strip() for span in spans]


def _touched(git: Git, spans: Sequence[Span]) -> dict[str, list[Touched]]:
    """By tip. This needs only the trees."""
    touched, tip = defaultdict(list), ""
    with git.stream(*DIFF, "--no-renames", lines=_pairs(spans)) as output:
        for line in output:
            if line.startswith(b":"):
                touched[tip].append(Touched.parsed(line))
            else:
                tip = line.decode().strip()
    return touched


def _missing(git: Git, blobs: set[str]) -> set[str]:
    asking = ("cat-file", "--buffer", "--batch-check=%(objectname)")
    try:
        return blobs - set(git.run(*asking, lines=blobs).splitlines())
    except GitFailed:
        # Asked for a blob that it lacks, a blobless clone may stop. It can still list those that it has.
        with git.stream(*asking, "--batch-all-objects", "--unordered") as output:
            return blobs.difference(line.decode().strip() for line in output)


def _without(git: Git, span: Span, changes: list[Touched], unreadable: list[bytes]) -> list[FileRecord]:
    notes = dict.fromkeys(unreadable, NOT_IN_CLONE)
    read: list[FileRecord] = []
    if len(notes) < len(changes) and len(notes) <= MOST_UNREADABLE_FILES:
        try:
            [(_, read)] = _patches(git, [span], *(b":(top,exclude,literal)" + path for path in notes))
        except GitFailed:
            read = []
    seen = {name for file in read for name in (file.filename, file.previous_filename)}
    unread = [change.file(notes.get(change.paths[0], "git could not make this patch.")) for change in changes]
    return sorted(read + [file for file in unread if file.filename not in seen], key=lambda file: file.filename)


def _patches(git: Git, spans: Sequence[Span], *pathspecs: bytes) -> Iterator[tuple[str, list[FileRecord]]]:
    with git.stream(*LARGEST_BLOB, *DIFF, *PATCH, "--", *pathspecs, lines=_pairs(spans)) as output:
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


@dataclass(slots=True)
class Section:
    """A file's patch. The lines of one that is too long to keep are still counted."""

    header: bytes = b""
    pieces: list[bytes] = field(default_factory=list)
    size: int = 0
    additions: int = 0
    deletions: int = 0
    is_binary: bool = False

    def add(self, lines: bytes) -> None:
        self.additions += lines.count(b"\n+") + lines.startswith(b"+")
        self.deletions += lines.count(b"\n-") + lines.startswith(b"-")
        self.size += len(lines)
        if self.size <= LONGEST_PATCH:
            self.pieces.append(lines)


def _parsed(output: IO[bytes]) -> Iterator[tuple[str, list[FileRecord]]]:
    """A commit's hash, a line for each of its files, then their patches in the same order."""
    hash, header, is_in_hunks = "", b"", False
    changes: list[Touched] = []
    sections: list[Section] = []
    for line, rest in _blocks(output):
        if line.startswith(b"diff --git "):
            # A file that became a link has two sections under the same header.
            if line != header:
                sections.append(Section())
                header = line
            is_in_hunks = False
        elif line.startswith(b":"):
            changes.append(Touched.parsed(line))
        elif line.startswith(b"Binary files "):
            sections[-1].is_binary = True
        elif line and b" " not in line:
            if hash:
                yield hash, _files(changes, sections)
            hash, header, is_in_hunks, changes, sections = line.decode(), b"", False, [], []
        if header and not is_in_hunks:
            first = HUNK_START.search(rest)
            start, is_in_hunks = first.start() if first else len(rest), bool(first)
            sections[-1].header += (line and line + b"\n") + rest[:start]
            rest = rest[start:]
        if rest and is_in_hunks:
            sections[-1].add(rest)
    if hash:
        yield hash, _files(changes, sections)


def _files(changes: list[Touched], sections: list[Section]) -> list[FileRecord]:
    if len(changes) != len(sections):
        raise GitFailed("git's list of files and its patches differ.")
    return [_file(change, section) for change, section in zip(changes, sections, strict=True)]


def _file(change: Touched, section: Section) -> FileRecord:
    if section.is_binary:
        return change.file(BINARY)
    file = change.file(PATCH_TOO_LONG if section.size > LONGEST_PATCH else "")
    file.additions, file.deletions = section.additions, section.deletions
    if not file.patch_note:
        hunks = b"".join(section.pieces).removesuffix(b"\n")
        file.patch = hunks.decode(errors="replace").replace("\0", "\ufffd")
        is_faithful = "\ufffd" not in file.patch or file.patch.encode() == hunks
        # A file that became a link has two headers, and no patch can move a submodule.
        if is_faithful and change.status != "changed" and not SUBMODULE_HEADER.search(section.header):
            file.header = section.header.decode()
    return file
