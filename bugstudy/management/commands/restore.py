from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from bugstudy.backups.restoring import backup_restore


class Command(BaseCommand):
    help = "Make this installation's database, SQLite or PostgreSQL, what a backup holds."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--replace", action="store_true", help="restore over existing data, keeping a copy of it")

    def handle(self, *, file: Path, replace: bool, **options: Any) -> None:
        kept = backup_restore(path=file, replace=replace)
        self.stdout.write(f"Restored {file}. Everyone has to sign in again.")
        if kept:
            self.stdout.write(f"The database that it replaced is in {kept}.")
