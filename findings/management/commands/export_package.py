import shutil
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from annotations.access.viewer import Owner
from annotations.studies.services import study_get
from bugstudy.errors import Refusal
from findings.replication.writing import package_made


class Command(BaseCommand):
    help = "Write a study's replication package. Open rounds are left out."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--study", required=True, metavar="SLUG")
        parser.add_argument("--output", required=True, type=Path, metavar="FILE")
        parser.add_argument("--anonymous", action="store_true", help="for double-blind review")
        parser.add_argument(
            "--names",
            choices=["replace", "keep"],
            help="with --anonymous: what to do where the codebook, a claim or a label holds a member's name",
        )
        parser.add_argument(
            "--private",
            choices=["include", "omit"],
            help="what to do with private evidence, and with quotes of descriptions that the study imported",
        )
        parser.add_argument(
            "--cross",
            nargs="*",
            metavar="DIMENSION",
            help="the dimensions to cross-tabulate (default: the first three)",
        )
        parser.add_argument(
            "--all-figures", action="store_true", help="also those of shares, intervals, trends and the rest"
        )

    def handle(self, *, study: str, output: Path, anonymous: bool, **options: Any) -> None:
        if options["names"] and not anonymous:
            raise Refusal("Only an anonymous package is searched for names. Add --anonymous, or leave out --names.")
        with package_made(
            viewer=Owner(study_get(study)),
            anonymous=anonymous,
            names=options["names"] or "ask",
            private=options["private"] or "ask",
            crossed=options["cross"],
            all_figures=options["all_figures"],
        ) as package:
            try:
                with output.open("wb") as file:
                    shutil.copyfileobj(package, file)
            except OSError as error:
                raise Refusal(f"Cannot write {output}: {error.strerror}.") from error
        self.stdout.write(str(output))
