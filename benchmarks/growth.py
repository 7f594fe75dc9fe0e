"""Does a larger study slow the labelling page, or make an export take more memory? Linux only."""

import csv
import re
import statistics
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import pyarrow.parquet

from benchmarks.peers.__main__ import timed
from benchmarks.peers.ours import BugStudy
from tests.processes import children_of

SIZES = [5_000, 50_000, 500_000]
SUBMISSIONS = 300


def xlsx_rows(file: IO[bytes]) -> int:
    with zipfile.ZipFile(file) as archive, archive.open("xl/worksheets/sheet1.xml") as sheet:
        return sum(line.count(b"</row>") for line in sheet) - 1


ROW_COUNTERS: dict[str, Callable[[IO[bytes]], int]] = {
    "jsonl": lambda file: sum(1 for _ in file),
    "csv": lambda file: sum(1 for _ in csv.DictReader(map(bytes.decode, file))),
    "xlsx": xlsx_rows,
    "parquet": lambda file: pyarrow.parquet.read_metadata(file).num_rows,
}


def study_of(size: int, folder: Path) -> BugStudy:
    tool = BugStudy(folder)
    (file := folder / "labels.csv").write_bytes(tool.labelled_file(1))
    tool.installation.run("import_labels", file, "--study", "benchmark", "--label", "symptom", "--new-codes")
    tool.inside(f"add_items({size - 1}, are_decided=True)")
    return tool


def export_peak_mebibytes(tool: BugStudy, format: str, size: int) -> int:
    """Of the server's process that writes it, which has done nothing else."""
    tool.stop()
    tool.start()
    tool.sign_in()
    path = f"{tool.study}export/download/?content=decisions&format={format}&with_text=on"
    with tempfile.TemporaryFile() as file:
        file.writelines(tool.call("GET", path, stream=True).iter_content(2**20))
        file.seek(0)
        assert ROW_COUNTERS[format](file) == size
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in children_of(tool.processes[0].pid))
    return max(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) for status in statuses) // 1024


def main() -> None:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        tools = {size: study_of(size, scratch / str(size)) for size in SIZES}
        for size, tool in tools.items():
            stack.callback(tool.stop)
            peaks = {format: export_peak_mebibytes(tool, format, size) for format in ROW_COUNTERS}
            print(f"The server's peak in MiB, exporting {size:,} items with text: {peaks}", flush=True)
            tool.open_a_round(size)

        # In turns, so that whatever else the machine does falls on all alike.
        times = [[timed(tool.submit_and_next)[0] for tool in tools.values()] for _ in range(SUBMISSIONS)]
        medians = list(map(statistics.median, zip(*times, strict=True)))
        for size, median in zip(SIZES, medians, strict=True):
            print(f"Submit and next at {size:,} items: {median * 1000:.1f} ms ({median / medians[0]:.2f}×)")


if __name__ == "__main__":
    main()
