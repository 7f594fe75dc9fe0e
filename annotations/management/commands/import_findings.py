from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from annotations.fuzzing import PROJECT, findings_import
from scrapers.sources.fuzzer.findings import findings_read


class Command(BaseCommand):
    help = "Make the fuzzer's findings candidates of a study, to be labelled like any other item."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="a findings.jsonl, or its folder")
        parser.add_argument("--study", required=True, metavar="SLUG", help="made with the paper's codebook if missing")
        parser.add_argument("--project", default=PROJECT, metavar="NAME", help=f"their column in tables ({PROJECT})")

    def handle(self, *args: Any, **options: Any) -> None:
        findings = findings_read(options["file"])
        study, new = findings_import(findings=findings, slug=options["study"], project_name=options["project"])
        self.stdout.write(f"Findings added to {study.slug}: {new}. Already there: {len(findings) - new}.")
