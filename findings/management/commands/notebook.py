import os
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from django.db import connections

from bugstudy.errors import Refusal

# JupyterLab would otherwise ask PyPI for updates and extensions.
STAY_OFFLINE = [
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


class Command(BaseCommand):
    help = "Open JupyterLab on the example notebooks, with this installation's database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8888, help="the first port to try")
        parser.add_argument("--no-browser", action="store_true")
        parser.add_argument("--allow-root", action="store_true", help="JupyterLab needs this to run as root")

    def handle(self, *args: Any, **options: Any) -> None:
        if find_spec("jupyterlab") is None:
            raise Refusal(
                "JupyterLab is not installed. In a checkout, use `./run notebook`. "
                "Otherwise install it beside BugStudy, as with `pip install jupyterlab`."
            )
        if not 0 <= options["port"] <= 65535:
            raise Refusal("A port is a number from 0 to 65535.")
        call = [sys.executable, "-m", "jupyterlab", "--ip=127.0.0.1", f"--port={options['port']}", *STAY_OFFLINE]
        call += [f"--{flag}" for flag in ("no-browser", "allow-root") if options[flag.replace("-", "_")]]
        call.append(f"--ServerApp.root_dir={notebook_folder()}")
        # A kernel starts in its notebook's folder, where a relative BUGSTUDY_HOME would mean another place.
        environment = os.environ | {"BUGSTUDY_HOME": str(settings.BUGSTUDY_HOME), "JUPYTER_PREFER_ENV_PATH": "1"}
        connections.close_all()
        if os.name == "nt":
            sys.exit(subprocess.call(call, env=environment))
        os.execve(sys.executable, call, environment)


def notebook_folder() -> Path:
    """A checkout's own folder. An installed package's examples are copied to the data folder, never over an edit."""
    examples = settings.ASSET_DIR / "notebooks"
    if settings.ASSET_DIR != settings.PACKAGE_DIR:
        return examples
    folder = settings.BUGSTUDY_HOME / "notebooks"
    folder.mkdir(mode=0o700, exist_ok=True)
    for example in examples.glob("*.ipynb"):
        if not (folder / example.name).exists():
            shutil.copyfile(example, folder / example.name)
    return folder
