"""Read a package's files. A small zip can unpack to more than the server's memory holds, so that is judged first."""

import hashlib
import json
import re
import sys
from collections.abc import Iterator
from io import TextIOWrapper
from typing import IO, Any
from zipfile import ZipFile

from bugstudy.errors import Refusal
from findings.replication.sections import CHECKSUMS_FILE
from findings.replication.stored_rows import LARGE_ROWS, LONG_SECTIONS, section_of

LARGEST_FILE = 600 * 2**20
LARGEST_CHECKSUMS_FILE = 2**22
MOST_MEMORY = 700 * 2**20
# Our own JSON takes 2 to 4 bytes of memory for each of its bytes.
MOST_MEMORY_FOR_A_BYTE = 12
# Rows that wait in a temporary file count by this share, for their ids and for the upgrade of an earlier format.
STORED_SHARE = 0.25
# A chunk with fewer rows counts in full, since rows go to that file in batches.
FEWEST_STORED_ROWS = 100
CHUNK = 2**18
SPACE = re.compile(r"[ \t\r\n]*")


def json_files(file: IO[bytes], wanted: list[str]) -> list[Any]:
    """The value of each file. The longest lists of an object come as `StoredRows`."""
    with ZipFile(file) as archive:
        # Archiving sites and file managers pack a package again inside a folder.
        names = [name for name in archive.namelist() if name.rpartition("/")[2] == CHECKSUMS_FILE]
        if len(names) != 1 or archive.getinfo(names[0]).file_size > LARGEST_CHECKSUMS_FILE:
            raise ValueError(f"it must have one {CHECKSUMS_FILE}, with a line for each file")
        folder = names[0].removesuffix(CHECKSUMS_FILE)
        lines = (line.split("  ", 1) for line in archive.read(names[0]).decode().splitlines())
        checksums = {name: checksum for checksum, name in lines}
        for name in wanted:
            if archive.getinfo(folder + name).file_size > LARGEST_FILE:
                raise Refusal(f"{name} unpacks to more than the limit of {LARGEST_FILE // 2**20} MiB.")
            with archive.open(folder + name) as content:
                checksum = _checksum(content, name)
            if checksum != checksums[name]:
                raise Refusal(f"{name} has changed since the package was made: its checksum differs. Get a fresh copy.")
        values, memory = [], 0.0
        for name in wanted:
            with TextIOWrapper(archive.open(folder + name), encoding="utf-8", newline="") as text:
                reader = _Reader(text, memory)
                values.append(reader.document())
                memory = reader.memory
        return values


def _checksum(content: IO[bytes], name: str) -> str:
    """This pass also refuses a file that is plainly too much, before any of it is parsed."""
    checksum, memory = hashlib.sha256(), 0
    while chunk := content.read(CHUNK):
        checksum.update(chunk)
        if (needed := _memory_needed(chunk.decode("latin-1"))) > MOST_MEMORY_FOR_A_BYTE * CHUNK:
            raise ValueError(f"{name} is packed with values that no study has")
        memory += needed
        _memory_check(memory * STORED_SHARE)
    return checksum.hexdigest()


def _memory_needed(text: str) -> int:
    """About the bytes that Python's objects for this JSON would take. Each key is kept once."""
    texts = text.count('"') // 2 - text.count('":')
    return len(text) + 100 * (text.count("{") + text.count("[")) + 16 * text.count(",") + 50 * texts


def _memory_check(memory: float) -> None:
    if memory > MOST_MEMORY:
        raise Refusal(f"Reading this package would take more than the limit of {MOST_MEMORY // 2**20} MiB of memory.")


class _Reader:
    """Reads JSON in chunks. It steps through an outer object and its lists, and `json` parses each value in those."""

    def __init__(self, file: IO[str], memory: float) -> None:
        self.file, self.memory = file, memory
        self.text, self.position, self.has_ended = "", 0, False
        # Since the last chunk was read.
        self.stored_rows = 0
        self.decode = json.JSONDecoder().raw_decode

    def document(self) -> Any:
        value = dict(self._pair() for _ in self._parts("}")) if self._takes("{") else self._value()
        if self._next():
            raise ValueError("there is more after the end of its JSON")
        return value

    def _pair(self) -> tuple[str, Any]:
        if not (isinstance(key := self._value(), str) and self._takes(":")):
            raise ValueError("an object in its JSON lacks a key")
        return key, section_of(key, self._rows(key)) if self._takes("[") else self._value()

    def _rows(self, name: str) -> Iterator[Any]:
        for _ in self._parts("]"):
            before, row = self.memory, self._value()
            self.stored_rows += name in LONG_SECTIONS
            if name in LARGE_ROWS:
                self.memory = before + (self.memory - before) * STORED_SHARE
            yield {sys.intern(key): value for key, value in row.items()} if isinstance(row, dict) else row

    def _parts(self, closing: str) -> Iterator[None]:
        """Stop before each part of an object or list, for the caller to read it."""
        if not self._takes(closing):
            yield
            while self._takes(","):
                yield
            if not self._takes(closing):
                raise ValueError(f"its JSON lacks a comma or {closing}")

    def _value(self) -> Any:
        self._next()
        while True:
            try:
                value, end = self.decode(self.text, self.position)
                # A number may go on in the next chunk, as after "1e+".
                if end + 2 < len(self.text) or self.has_ended:
                    self.position = end
                    return value
            except json.JSONDecodeError as error:
                if self.has_ended:
                    raise ValueError(error.msg) from error
            self._read_more()

    def _takes(self, sign: str) -> bool:
        if is_next := self._next() == sign:
            self.position += 1
        return is_next

    def _next(self) -> str:
        """Skip white space, and return the character after it. Empty at the file's end."""
        while True:
            self.position = SPACE.match(self.text, self.position).end()  # type: ignore[union-attr]
            if self.position < len(self.text) or self.has_ended:
                return self.text[self.position : self.position + 1]
            self._read_more()

    def _read_more(self) -> None:
        """A long value doubles what is read, so that it is not parsed many times."""
        rest = self.text[self.position :]
        more = self.file.read(max(CHUNK, len(rest)))
        self.memory += _memory_needed(more) * (STORED_SHARE if self.stored_rows >= FEWEST_STORED_ROWS else 1)
        _memory_check(self.memory)
        self.text, self.position, self.has_ended, self.stored_rows = rest + more, 0, not more, 0
