from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from annotations.studies.services import study_get
from bugstudy.errors import Refusal
from findings.replication.writing import package_bytes


class Command(BaseCommand):
    help = "Write a study's replication package. Open rounds are left out."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--study", required=True, metavar="SLUG")
        parser.add_argument("--output", required=True, type=Path, metavar="FILE")
        parser.add_argument("--anonymous", action="store_true", help="for double-blind review")

    def handle(self, *, study: str, output: Path, anonymous: bool, **options: Any) -> None:
        content = package_bytes(study=study_get(study), anonymous=anonymous)
        try:
            output.write_bytes(content)
        except OSError as error:
            raise Refusal(f"Cannot write {output}: {error.strerror}.") from error
        self.stdout.write(str(output))
