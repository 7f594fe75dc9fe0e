"""Both ways to run BugStudy, as real processes that can be killed and started again."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import requests
import yaml

from tests.processes import ROOT, Installation
from tests.servers import free_port, wait_until

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


class Deployment:
    def __init__(self, home, **variables):
        self.port, self.processes = free_port(), {}
        self.url = f"http://127.0.0.1:{self.port}"
        self.installation = Installation(home, PYTHONPATH=str(ROOT), **variables)
        self.log = Path(f"{home}.log")

    def __enter__(self):
        for name in self.commands:
            self.start(name)
        self.wait()
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        for name in list(self.processes):
            self.kill(name)

    def start(self, name):
        with self.log.open("ab") as log:
            options = {"env": self.installation.environment, "stdout": log, "stderr": log, "start_new_session": True}
            self.processes[name] = subprocess.Popen(self.commands[name], **options)

    def kill(self, name):
        """`kill -9`, with all its children."""
        process = self.processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def wait(self):
        wait_until(lambda: requests.get(f"{self.url}/healthz", timeout=60).ok, seconds=180, pause=0.2)


class Embedded(Deployment):
    def __init__(self, home, **variables):
        super().__init__(home, **variables)
        self.commands = {"web": [*self.installation.program, "up", "--no-browser", "--port", str(self.port)]}
        self.installation.give_database()


class TeamMode(Deployment):
    """The commands of docker-compose.yml, with its addresses changed to ones on loopback."""

    def __init__(self, home, *, database_url, redis_url, **variables):
        super().__init__(home, DATABASE_URL=database_url, REDIS_URL=redis_url, **variables)
        self.installation.environment |= {
            "BUGSTUDY_URL": self.url,
            "GUNICORN_CMD_ARGS": f"--bind=127.0.0.1:{self.port}",
            "HEALTH_URL": f"{self.url}/healthz",
        }
        self.installation.run(*SERVICES["migrate"]["command"][1:])
        self.commands = {"web": native(SERVICES["web"]["command"])}
        # Each container has a host name of its own.
        for name in ("worker-1", "worker-2"):
            self.commands[name] = [*native(SERVICES["worker"]["command"]), f"--hostname=celery@{name}"]

    def is_healthy(self, service, host=""):
        """By the service's own check, as the container of this host name would run it."""
        form, *check = SERVICES[service]["healthcheck"]["test"]
        call = native(check) if form == "CMD" else ["sh", "-c", check[0].replace("$$", "$")]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = self.installation.environment | {"HOSTNAME": host, "PATH": path}
        return subprocess.run(call, env=environment, capture_output=True).returncode == 0


def native(command):
    program, *arguments = command
    return [sys.executable, *([] if program == "python" else ["-m", program]), *arguments]
