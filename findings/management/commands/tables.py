import sys
from argparse import ArgumentParser
from datetime import date
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from annotations.access.viewer import Owner
from annotations.studies.services import study_get
from bugstudy.analysis.line_breaks import printable
from bugstudy.analysis.renderers import CONTENT_TYPES, render_tables
from bugstudy.analysis.tables import all_tables, one_table
from bugstudy.analysis.then_and_now import THEN_AND_NOW
from bugstudy.errors import Refusal
from findings.estimates.repeating import then_and_now_table
from findings.tables.selectors import study_dataset


class Command(BaseCommand):
    help = "Print a study's tables, computed from its decisions."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--study", required=True, metavar="SLUG")
        parser.add_argument("--table", metavar="ID", help="one table, such as collection or root_cause-by-symptom")
        parser.add_argument("--format", choices=list(CONTENT_TYPES), default="text")
        parser.add_argument(
            "--extended", action="store_true", help="add intervals, tests, shares over time and fix sizes"
        )
        parser.add_argument("--project", action="append", default=[], metavar="NAME", help="only these; may repeat")
        parser.add_argument("--since", type=date.fromisoformat, metavar="DATE", help="the first UTC day, as 2020-01-31")
        parser.add_argument("--until", type=date.fromisoformat, metavar="DATE", help="the last UTC day")
        parser.add_argument("--snapshot", default="", metavar="NAME", help="default: the current decisions")
        parser.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")

    def handle(self, *, study: str, table: str | None, format: str, output: Path | None, **options: Any) -> None:
        if format == "xlsx" and not output and sys.stdout.isatty():
            raise Refusal("A workbook cannot be shown in a terminal. Add --output tables.xlsx.")
        scope = {key: options[key] for key in ("snapshot", "since", "until")}
        dataset = study_dataset(Owner(found := study_get(study)), projects=options["project"], **scope)
        if table:
            tables = {table: then_and_now_table(found, dataset) if table == THEN_AND_NOW else one_table(dataset, table)}
        else:
            tables = all_tables(dataset, extended=options["extended"])
        content = render_tables(tables.values(), format)
        if output:
            try:
                output.write_bytes(content)
            except OSError as error:
                raise Refusal(f"{output} cannot be written: {error.strerror}. Choose another --output.") from error
        elif format == "xlsx":
            sys.stdout.buffer.write(content)
        else:
            self.stdout.write(content.decode(), ending="")
        if format == "csv":
            for note in [*(f"{id}: {note}" for id in tables for note in tables[id].notes), *dataset.provenance]:
                self.stderr.write(printable(note), style_func=str)
