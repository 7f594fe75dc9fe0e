"""Real PostgreSQL and Redis servers on loopback, which a test may stop and start.

`python -m tests.servers COMMAND...` runs a command with TEST_DATABASE_URL naming a new PostgreSQL server.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

# A test's rows are never committed. Autovacuum would record its tables as empty, and the planner would then scan a
# whole table for every row of a join.
FOR_SHORT_TESTS = ["fsync=off", "full_page_writes=off", "jit=off", "autovacuum=off", "enable_seqscan=off"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60, pause=0.05):
    """Return the condition's first true value. Until then, it may also fail to connect."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := condition():
                return value
        except OSError:
            pass
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(pause)


def postgresql_program(name):
    # Debian keeps the server's programs off the PATH.
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None) or shutil.which(name)


class PostgreSQL:
    def __init__(self, *settings, under=None):
        self.folder = Path(tempfile.mkdtemp(prefix="bugstudy-pg-", dir=under))
        self.port, self.settings = free_port(), settings
        # PostgreSQL refuses to run as root.
        self.account = "postgres" if os.geteuid() == 0 else None
        if self.account:
            shutil.chown(self.folder, self.account)

    def call(self, program, *arguments):
        call = [postgresql_program(program), *map(str, arguments)]
        subprocess.run(call, user=self.account, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def __enter__(self):
        self.call("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync", "data")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = " ".join([f"-h 127.0.0.1 -p {self.port} -k ''", *(f"-c {setting}" for setting in self.settings)])
        self.call("pg_ctl", "start", "--wait", "--pgdata=data", "--log=log", f"--options={options}")

    def start_if_stopped(self):
        """PostgreSQL shuts itself down when it cannot write its log. Compose would restart it."""
        time.sleep(2)
        with suppress(subprocess.CalledProcessError):
            return self.call("pg_ctl", "status", "--pgdata=data")
        self.start()

    def stop(self):
        """As in a crash: the next start has to recover."""
        self.call("pg_ctl", "stop", "--wait", "--pgdata=data", "--mode=immediate")

    def new_database(self):
        name = f"bugstudy_{time.monotonic_ns()}"
        self.call("createdb", "--host=127.0.0.1", f"--port={self.port}", "--username=postgres", name)
        return f"postgres://postgres@127.0.0.1:{self.port}/{name}"


class Redis:
    """Keeps nothing on disk, so a restart wipes its queue."""

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        call = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(call, stdout=subprocess.DEVNULL, cwd=tempfile.gettempdir())
        wait_until(lambda: socket.create_connection(("127.0.0.1", self.port)).close() is None)

    def stop(self):
        self.process.kill()
        self.process.wait()


if __name__ == "__main__":
    with PostgreSQL(*FOR_SHORT_TESTS) as server:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"TEST_DATABASE_URL": server.new_database()}))
