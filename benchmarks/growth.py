"""Does a larger study slow the labelling page, or make an export take more memory? Linux only."""

import re
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.peers.__main__ import timed
from benchmarks.peers.ours import BugStudy

SIZES = [5_000, 50_000, 500_000]
FORMATS = ["jsonl", "csv", "xlsx", "parquet"]
SUBMISSIONS = 300


def add_decided(count: int) -> None:
    """Runs inside the installation. The largest size would be past the limit of an import."""
    from django.db import transaction

    from annotations.adjudication.decisions import decision_rows_append
    from annotations.codebooks.current import codebook_of
    from annotations.models import Candidate
    from annotations.verdicts import answers_read, verdicts_create
    from benchmarks.peers.tool import examples
    from bugstudy.bulk import rows_insert
    from scrapers.models import Item, Repository

    first, repository = Candidate.objects.get(), Repository.objects.create(name="synthetic/more")
    [answer] = answers_read(first.decisions.values_list("verdict_id", flat=True)).values()
    texts = [item.text for item in examples(1000)]
    rows = ((number, f"Fix fault {number}", f"{texts[number % 1000]} {number}") for number in range(1, count + 1))
    with transaction.atomic():
        ids = rows_insert(Item, ["number", "title", "body"], rows, kind="pull_request", repository_id=repository.id)
        place = {"study_id": first.study_id, "project_id": first.project_id, "origin": "rule"}
        ids = rows_insert(Candidate, ["item_id"], zip(ids), **place)
        decisions = list(zip(ids, verdicts_create([answer] * count, codebook_of(first.study)), strict=True))
        imported = {"origin": "import", "source_import_id": first.study.imports.get().id}
        decision_rows_append(["candidate_id", "verdict_id"], decisions, **imported)


def study_of(size: int, folder: Path) -> BugStudy:
    tool = BugStudy(folder)
    (file := folder / "labels.csv").write_bytes(tool.labelled_file(1))
    tool.installation.run("import_labels", file, "--study", "benchmark", "--label", "symptom", "--new-codes")
    more = f"from benchmarks.growth import add_decided; add_decided({size - 1})"
    tool.installation.run("shell", "--no-imports", "-c", more)
    return tool


def export_peak_mebibytes(tool: BugStudy, format: str, size: int) -> int:
    """Of a server that has done nothing else."""
    tool.stop()
    tool.start()
    tool.sign_in()
    answer = tool.call(
        "GET", f"{tool.study}export/download/?content=decisions&format={format}&with_text=on", stream=True
    )
    # Even packed, an item's text is longer than this.
    assert sum(map(len, answer.iter_content(2**20))) > 100 * size
    status = Path(f"/proc/{tool.processes[0].pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) // 1024


def main() -> None:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        tools = {size: study_of(size, scratch / str(size)) for size in SIZES}
        for size, tool in tools.items():
            stack.callback(tool.stop)
            peaks = {format: export_peak_mebibytes(tool, format, size) for format in FORMATS}
            print(f"The server's peak in MiB, exporting {size:,} items with text: {peaks}", flush=True)
            tool.begin_labelling(size)

        # In turns, so that whatever else the machine does falls on all alike.
        times = [[timed(tool.submit_and_next)[0] for tool in tools.values()] for _ in range(SUBMISSIONS)]
        medians = list(map(statistics.median, zip(*times, strict=True)))
        for size, median in zip(SIZES, medians, strict=True):
            print(f"Submit and next at {size:,} items: {median * 1000:.1f} ms ({median / medians[0]:.2f}×)")


if __name__ == "__main__":
    main()
