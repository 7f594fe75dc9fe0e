import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from django.core.management.base import BaseCommand

from annotations.access.viewer import Owner
from annotations.fuzzing import study_shares
from annotations.studies.services import study_get
from bugstudy.errors import Refusal
from tvmfuzz import FuzzError, cli


class Command(BaseCommand):
    help = "Search TVM for faults, and write them to findings.jsonl. `import_findings` brings them into a study."

    def add_arguments(self, parser: ArgumentParser) -> None:
        cli.add_arguments(parser)
        parser.add_argument(
            "--study",
            metavar="SLUG",
            help=f"weight mutations by this study's root causes and stages. {cli.WEIGHTS_MEASURED}",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        shares = study_shares(Owner(study_get(options["study"]))) if options["study"] else None
        try:
            status = cli.run(Namespace(**options), shares)
        except FuzzError as error:
            raise Refusal(str(error)) from error
        if status:
            sys.exit(status)
