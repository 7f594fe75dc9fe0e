import sys
from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from annotations.access.viewer import Owner
from annotations.models import Round
from annotations.spreadsheets.exports.benchmark import benchmark_left_out
from annotations.spreadsheets.exports.private import private_notice, withheld_from_benchmark
from annotations.spreadsheets.exports.services import LAYOUTS, export_pieces
from annotations.spreadsheets.exports.writers import FORMATS
from annotations.studies.services import study_get
from bugstudy.errors import Refusal


class Command(BaseCommand):
    help = "Export a study's decisions, or its raters' own labels: one row for each bug. Open rounds are left out."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--study", required=True, metavar="SLUG")
        parser.add_argument("--annotations", action="store_true", help="each rater's labels, not the decisions")
        parser.add_argument("--predictions", action="store_true", help="language models' answers, not the decisions")
        parser.add_argument("--format", choices=FORMATS, help="default: the extension of --output, or csv")
        parser.add_argument("--with-text", action="store_true", help="add each item's description")
        parser.add_argument(
            "--layout",
            choices=LAYOUTS,
            default=LAYOUTS[0],
            help="paper: as Shen et al.'s workbook; candidates: all, with measured values; benchmark: SWE-bench's rows",
        )
        parser.add_argument(
            "--private", choices=["omit", "include"], help="what a benchmark does with private evidence"
        )
        parser.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")

    def handle(self, *, format: str | None, output: Path | None, annotations: bool, **options: Any) -> None:
        study = study_get(options["study"])
        extension = output.suffix[1:].lower() if output else ""
        is_benchmark = options["layout"] == "benchmark"
        format = format or (extension if extension in FORMATS else "jsonl" if is_benchmark else "csv")
        pieces = export_pieces(
            viewer=Owner(study),
            format=format,
            annotations=annotations,
            predictions=options["predictions"],
            with_text=options["with_text"],
            layout=options["layout"],
            private=options["private"] or "ask",
        )
        if output and str(output) != "-":
            file_replace(output, pieces)
        elif format in ("xlsx", "parquet") and sys.stdout.isatty():
            raise Refusal(f"A terminal cannot show {format}. Give --output FILE.")
        elif binary := getattr(self.stdout, "buffer", None):
            binary.writelines(pieces)
            binary.flush()
        else:
            for piece in pieces:
                self.stdout.write(piece.decode(), ending="")
        # A model's reasons may quote a description.
        with_text, omits = options["with_text"] or options["predictions"] or is_benchmark, options["private"] == "omit"
        if not omits and (notice := private_notice(study, with_text=with_text)):
            self.stderr.write(notice, style_func=str)
        if options["layout"] == "candidates":
            return
        withheld = withheld_from_benchmark(study, "omit") if omits else ()
        for candidate, _, reason in benchmark_left_out(study, withheld) if is_benchmark else ():
            self.stderr.write(f"{candidate.item} is left out. {reason}", style_func=str)
        for round in study.rounds.filter(state=Round.State.OPEN):
            self.stderr.write(f"{round.name} is open, so its labels are left out.", style_func=str)
        if annotations or options["predictions"]:
            return
        for items, words in (
            (study.candidates.undecided(), "Items left out until they are adjudicated"),
            (study.candidates.decided(), "Items with a label that is empty or may change until it is adjudicated"),
        ):
            if count := items.disputed().count():
                self.stderr.write(f"{words}: {count:,}.", style_func=str)


def file_replace(path: Path, pieces: Iterable[bytes]) -> None:
    """An export that fails leaves no half of a file, and an earlier file as it was."""
    is_device = path.exists() and not path.is_file()
    target = path.resolve()
    partial = path if is_device else target.with_name(f"{target.name}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(pieces)
        if not is_device:
            partial.replace(target)
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if not is_device and partial.is_file():
            partial.unlink()
