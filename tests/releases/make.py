"""Store the formats as this release writes them: `python -m tests.releases.make NAME`."""

import gzip
import json
import sqlite3
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from tests.processes import ROOT, Installation
from tests.releases import results

BUILD = "from tests.releases.study import build; build()"
CLAIMS = "from tests.releases.study import claims_file; print(claims_file(), end='')"


def make(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        installation = Installation(scratch, PYTHONPATH=str(ROOT))
        installation.run("shell", "--no-imports", "-c", BUILD)
        (folder / "claims.yaml").write_text(installation.run("shell", "--no-imports", "-c", CLAIMS).stdout)
        installation.run("export_package", "--study", "compilers", "--output", package := Path(scratch, "package.zip"))
        with zipfile.ZipFile(package) as whole, zipfile.ZipFile(folder / "package.zip", "w") as small:
            (folder / "codebook.yaml").write_bytes(whole.read("codebook.yaml"))
            for entry in whole.infolist():
                if not entry.filename.startswith("figures/"):
                    small.writestr(entry, whole.read(entry))
        (folder / "results.json").write_text(json.dumps(results(installation), ensure_ascii=False) + "\n")
        # Last, since reading the results is recorded.
        installation.run("backup", folder / "backup.zip")
        with closing(sqlite3.connect(Path(scratch, "bugstudy.sqlite3"))) as database:
            database.execute("VACUUM INTO ?", [str(copy := Path(scratch, "copy.sqlite3"))])
        (folder / "bugstudy.sqlite3.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))


if __name__ == "__main__":
    make(Path(__file__).parent / sys.argv[1])
