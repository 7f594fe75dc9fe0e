"""Does a larger study slow the labelling page, or make an export take more memory? Linux only."""

import re
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.peers.__main__ import timed
from benchmarks.peers.ours import BugStudy

# Items in the open round, and labelled items to export.
SIZES = {5_000: 5_000, 500_000: 50_000}
SUBMISSIONS = 300


def add_unlabelled(count: int) -> None:
    """Runs inside the installation. A file of this size would be past the limit of an import."""
    from django.db import transaction

    from annotations.models import Candidate, Project
    from benchmarks.peers.tool import examples
    from bugstudy.bulk import rows_insert
    from scrapers.models import Item, Repository

    project, repository = Project.objects.get(), Repository.objects.create(name="synthetic/more")
    texts = [item.text for item in examples(1000)]
    rows = ((number, f"Fix fault {number}", texts[number % 1000]) for number in range(1, count + 1))
    with transaction.atomic():
        ids = rows_insert(Item, ["number", "title", "body"], rows, kind="pull_request", repository_id=repository.id)
        place = {"study_id": project.study_id, "project_id": project.id, "origin": "rule"}
        rows_insert(Candidate, ["item_id"], ((item_id,) for item_id in ids), **place)


def peak_mebibytes(tool: BugStudy) -> float:
    status = Path(f"/proc/{tool.processes[0].pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def main() -> None:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        tools = {size: BugStudy(scratch / str(size)) for size in SIZES}
        for size, tool in tools.items():
            labelled = SIZES[size]
            (file := tool.folder / "labels.csv").write_bytes(tool.labelled_file(labelled))
            tool.installation.run("import_labels", file, "--study", "benchmark", "--label", "symptom", "--new-codes")
            stack.callback(tool.stop)
            tool.start()
            tool.sign_in()
            assert tool.count_exported(tool.export()) == labelled
            print(f"Export of {labelled:,} items with text: the server's peak is {peak_mebibytes(tool):.0f} MiB")
            more = f"from benchmarks.growth import add_unlabelled; add_unlabelled({size - labelled})"
            tool.installation.run("shell", "--no-imports", "-c", more)
            tool.begin_labelling(size)

        # In turns, so that whatever else the machine does falls on both alike.
        times = [[timed(tool.submit_and_next)[0] for tool in tools.values()] for _ in range(SUBMISSIONS)]
        small, large = map(statistics.median, zip(*times, strict=True))
        print(f"Submit and next: {small * 1000:.1f} ms at 5,000 items, {large * 1000:.1f} ms at 500,000")
        print(f"Ratio: {large / small:.2f}")


if __name__ == "__main__":
    main()
