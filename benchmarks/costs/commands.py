"""Lists the command lines to measure, from the commands that `bugstudy help` shows."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.costs.studies import LABELS, RATE
from bugstudy.commands import OWN_COMMANDS

# These run until they are stopped. `benchmarks.peers` times the start of `up`, and `benchmarks.fuzzer` the fuzzer.
ENDLESS = {"up", "notebook", "mcp", "fuzz"}
STUDY = ["--study", "study"]


def command_lines(*, scratch: Path, labels: Path, workbook: Path) -> Iterator[dict[str, list[object]]]:
    """Gives sequences of command lines, by name. Each sequence starts from the study as it was built."""
    package, backup, output = (scratch / name for name in ("package.zip", "backup.zip", "output"))
    imported = ["--study", "imported"]
    sequences: list[dict[str, list[object]]] = [
        {"reproduce": [workbook]},
        {"scrape": ["synthetic/scraped"], "export_items": ["apache/tvm"]},
        {"import_labels": [labels, *imported, "--preset", "dl-compilers", *LABELS], "undo_import": imported},
        {"rate --dry-run": [*RATE[1:], "model-7"], "rate": [*RATE[1:], "model-7"]},
        {"agreement": STUDY, "agreement --models": STUDY},
        {"tables": STUDY, "tables --extended": STUDY},
        {"snapshot": [*STUDY, "Another"]},
        {f"export_labels {what}": [*STUDY, "--output", output] for what in ("--with-text", "--predictions")},
        {
            "export_package": [*STUDY, "--private", "include", "--output", package],
            "import_package": [package, *imported],
        },
        {"import_findings": [scratch / "findings.jsonl", "--study", "found"]},
        {"sign_in_link": ["lead"], "create_token": ["lead"]},
        {"backup": [backup], "restore --replace": [backup]},
    ]
    listed = {name.split()[0] for sequence in sequences for name in sequence}
    # A new command is measured with this one option until it is listed above.
    sequences += [{name: STUDY} for name in OWN_COMMANDS if name not in listed | ENDLESS]
    for sequence in sequences:
        yield {name: [*name.split(), *arguments] for name, arguments in sequence.items()}
