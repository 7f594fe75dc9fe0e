from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from bugstudy.backups.writing import backup_keep, backup_write


class Command(BaseCommand):
    help = "Write all studies, evidence and accounts to one file, and print its path. People can go on working."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", type=Path, help="default: a dated file in BUGSTUDY_HOME/backups")

    def handle(self, *, file: Path | None, **options: Any) -> None:
        if file:
            backup_write(file)
        self.stdout.write(str(file or backup_keep("backup")))
