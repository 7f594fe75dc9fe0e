"""Time `import_labels` and `export_labels` as whole commands, on SQLite, with their peak memory.

python -m benchmarks.import_export [--items 50000] [--raters] [--formats csv jsonl]
"""

import argparse
import csv
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

from tests.processes import Installation

LABELS = {
    "root_cause": ["Typo", "Concurrency", "Type Problem > Node Type Problem", "Others"],
    "symptom": ["Crash", "Hang", "Wrong Code"],
    "stage": ["Model Loading", "Low-Level IR Transformation"],
}


def labels_write(path: Path, count: int) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(2, 9))) for _ in range(3000)]
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["url", "title", "body", *LABELS])
        for number in range(1, count + 1):
            body = " ".join(chance.choices(words, k=400))[:2000]
            labels = (chance.choice(codes) for codes in LABELS.values())
            writer.writerow([f"https://github.com/acme/opt/pull/{number}", f"Fix fault {number}", body, *labels])


def measure(name: str, installation: Installation, *arguments: object) -> None:
    start = time.perf_counter()
    with installation.start(*arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(errors)
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
    print(f"{name:<16} {cpu:5.1f} s CPU  {wall:5.1f} s elapsed  {usage.ru_maxrss / 1024:4.0f} MiB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=50_000)
    parser.add_argument("--raters", action="store_true", help="import the labels as one rater's, not as decisions")
    parser.add_argument("--formats", nargs="*", default=["csv", "jsonl", "parquet", "xlsx"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        installation = Installation(folder / "home")
        installation.run("sign_in_link")
        labels_write(folder / "labels.csv", options.items)
        labels = [f"--label={key}{'@rater-a' * options.raters}={key}" for key in LABELS]
        measure("import csv", installation, "import_labels", folder / "labels.csv", "--study=s", "--new-codes", *labels)
        for format in options.formats:
            output = f"--output={folder}/bugs.{format}"
            measure(f"export {format}", installation, "export_labels", "--study=s", "--with-text", output)


if __name__ == "__main__":
    main()
