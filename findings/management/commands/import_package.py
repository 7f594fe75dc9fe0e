from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from bugstudy.accounts.services import owner_get_or_create
from bugstudy.errors import Refusal
from findings.replication.reading import package_import


class Command(BaseCommand):
    help = "Import a replication package as a new study, and compare its figures with those computed here."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--study", default="", metavar="SLUG", help="default: the package's own, if it is free")

    def handle(self, *, file: Path, study: str, **options: Any) -> None:
        try:
            with file.open("rb") as content:
                replication = package_import(file=content, lead=owner_get_or_create(), slug=study)
        except OSError as error:
            raise Refusal(f"Cannot read {file}: {error.strerror}.") from error
        self.stdout.write(f"Imported as the study {replication.study.slug}. {replication}")
