"""BugStudy as its users run it: real commands and a real server, on a data folder of their own."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parent.parent
DATABASE_FILE = "bugstudy.sqlite3"
# These are meant to work where there is no database yet.
COMMANDS_WITHOUT_DATABASE = {"check", "restore"}


class Installation:
    """In a test, it starts from a copy of a migrated database, unless it has one or is made `from_nothing`."""

    # Gives the file to copy. Only pytest sets it, so benchmarks migrate as users do.
    database_to_copy = None

    def __init__(self, home, program=(sys.executable, str(ROOT / "manage.py")), from_nothing=False, **variables):
        self.home, self.program, self.from_nothing = Path(home), list(program), from_nothing
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")}
        self.environment = inherited | {"BUGSTUDY_HOME": str(home), "DATABASE_URL": ""} | variables

    def give_database(self):
        has_one = self.environment["DATABASE_URL"] or (self.home / DATABASE_FILE).exists()
        if Installation.database_to_copy and not self.from_nothing and not has_one:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            shutil.copy(Installation.database_to_copy(), self.home / DATABASE_FILE)

    def _call(self, arguments):
        if arguments and arguments[0] not in COMMANDS_WITHOUT_DATABASE:
            self.give_database()
        return [*self.program, *map(str, arguments)]

    def run(self, *arguments, check=True, **options):
        call = self._call(arguments)
        done = subprocess.run(call, env=self.environment, capture_output=True, text=True, timeout=600, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    def start(self, *arguments, **options):
        return subprocess.Popen(self._call(arguments), env=self.environment, text=True, **options)

    @contextmanager
    def up(self, port=0, **options):
        """Gives the server's `process`, its `url`, the sign-in link as `printed`, and the `link` that it opened."""
        self.environment["BROWSER"] = "echo"
        with self.start("up", "--port", port, stdout=subprocess.PIPE, **options) as process:
            try:
                printed, link = islice((line.strip() for line in process.stdout if "/sign-in/" in line), 2)
                yield SimpleNamespace(
                    process=process, printed=printed, link=link, url=re.match(r"https?://[^/]+", link)[0]
                )
            finally:
                process.terminate()


def children_of(pid):
    """The ids of a process's children. Linux only."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
    return found
