"""What each version of the stored formats looked like. A folder here never changes; `make` adds one."""

import json
import zipfile
from pathlib import Path

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/backup.zip"))
COMMANDS = {
    "decisions": ["export_labels", "--format", "jsonl"],
    "annotations": ["export_labels", "--annotations", "--format", "jsonl"],
    "agreement": ["agreement", "--format", "json"],
    "tables": ["tables", "--format", "json"],
}


def results(installation, names=COMMANDS):
    outputs = {name: installation.run(*COMMANDS[name], "--study", "compilers").stdout for name in names}
    return {
        name: list(map(json.loads, text.splitlines())) if "jsonl" in COMMANDS[name] else json.loads(text)
        for name, text in outputs.items()
    }


def contents(backup):
    """Every row of every table."""
    with zipfile.ZipFile(backup) as archive:
        return {
            table: [dict(zip(about["columns"], json.loads(line), strict=True)) for line in archive.open(name)]
            for table, about in json.loads(archive.read("manifest.json"))["tables"].items()
            for name in [f"tables/{table}.jsonl"]
        }
