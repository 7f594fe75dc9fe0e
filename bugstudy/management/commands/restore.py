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
        parser.add_argument(
            "--drop-views", action="store_true", help="on PostgreSQL: drop your own views and keys on BugStudy's tables"
        )

    def handle(self, *, file: Path, replace: bool, drop_views: bool, **options: Any) -> None:
        kept = backup_restore(path=file, replace=replace, drop_views=drop_views)
        self.stdout.write(f"Restored {file}. Everyone has to sign in again.")
        if kept:
            self.stdout.write(f"The database that it replaced is in {kept}.")
