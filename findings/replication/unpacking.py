"""Read a package's files. A small zip can unpack to more than the server's memory holds, so that is judged first."""

import hashlib
import json
from typing import IO, Any
from zipfile import ZipFile

from bugstudy.errors import Refusal
from findings.replication.sections import CHECKSUMS_FILE

LARGEST_FILE = 200 * 2**20
LARGEST_CHECKSUMS_FILE = 2**22
MOST_MEMORY = 700 * 2**20
# Our own JSON takes 2 to 4 bytes of memory for each of its bytes.
MOST_MEMORY_FOR_A_BYTE = 12
CHUNK = 2**18


def json_files(file: IO[bytes], wanted: list[str]) -> list[Any]:
    with ZipFile(file) as archive:
        if any(entry.file_size > LARGEST_FILE for entry in archive.infolist()):
            raise Refusal(f"A file in the package unpacks to more than the limit of {LARGEST_FILE // 2**20} MiB.")
        # Archiving sites and file managers pack a package again inside a folder.
        names = [name for name in archive.namelist() if name.rpartition("/")[2] == CHECKSUMS_FILE]
        if len(names) != 1 or archive.getinfo(names[0]).file_size > LARGEST_CHECKSUMS_FILE:
            raise ValueError(f"it must have one {CHECKSUMS_FILE}, with a line for each file")
        folder = names[0].removesuffix(CHECKSUMS_FILE)
        lines = (line.split("  ", 1) for line in archive.read(names[0]).decode().splitlines())
        checksums = {name: checksum for checksum, name in lines}
        memory = 0
        for name in wanted:
            with archive.open(folder + name) as content:
                checksum, memory = _measured(content, name, memory)
            if checksum != checksums[name]:
                raise Refusal(f"{name} has changed since the package was made: its checksum differs. Get a fresh copy.")
        return [json.loads(archive.read(folder + name).decode()) for name in wanted]


def _measured(content: IO[bytes], name: str, memory: int) -> tuple[str, int]:
    """The file's checksum, and `memory` with about the bytes that Python's objects for it would take."""
    checksum = hashlib.sha256()
    while chunk := content.read(CHUNK):
        checksum.update(chunk)
        # The parser keeps each key once.
        texts = chunk.count(b'"') // 2 - chunk.count(b'":')
        needed = len(chunk) + 100 * (chunk.count(b"{") + chunk.count(b"[")) + 16 * chunk.count(b",") + 50 * texts
        if needed > MOST_MEMORY_FOR_A_BYTE * CHUNK:
            raise ValueError(f"{name} is packed with values that no study has")
        if (memory := memory + needed) > MOST_MEMORY:
            raise Refusal(
                f"Reading this package would take more than the limit of {MOST_MEMORY // 2**20} MiB of memory."
            )
    return checksum.hexdigest(), memory
