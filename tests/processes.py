"""BugStudy as its users run it: real commands and a real server, on a data folder of their own."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parent.parent


class Installation:
    def __init__(self, home, program=(sys.executable, str(ROOT / "manage.py")), **variables):
        self.home, self.program = Path(home), list(program)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")}
        self.environment = inherited | {"BUGSTUDY_HOME": str(home), "DATABASE_URL": ""} | variables

    def run(self, *arguments, check=True, **options):
        call = [*self.program, *map(str, arguments)]
        done = subprocess.run(call, env=self.environment, capture_output=True, text=True, timeout=600, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    def start(self, *arguments, **options):
        return subprocess.Popen([*self.program, *map(str, arguments)], env=self.environment, text=True, **options)

    @contextmanager
    def up(self, port=0, **options):
        """Gives the server's `process`, its `url` and the owner's sign-in `link`."""
        with self.start("up", "--port", port, "--no-browser", stdout=subprocess.PIPE, **options) as process:
            try:
                link = next(line.strip() for line in process.stdout if "/sign-in/" in line)
                yield SimpleNamespace(process=process, link=link, url=re.match(r"https?://[^/]+", link)[0])
            finally:
                process.terminate()
