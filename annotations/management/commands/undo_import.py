from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from annotations.spreadsheets.imports.saving.leftovers import imports_with_leftovers, leftovers_erase
from annotations.spreadsheets.imports.undoing import import_undo
from annotations.studies.services import study_get
from bugstudy.accounts.services import owner_get_or_create
from bugstudy.errors import Refusal
from bugstudy.wording import counted


class Command(BaseCommand):
    help = "Take back an import, and all that it brought. Work done in the app since then is kept."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("number", nargs="?", type=int, help="default: the latest import that is not undone")
        parser.add_argument("--study", required=True, metavar="SLUG")

    def handle(self, *, number: int | None, **options: Any) -> None:
        study = study_get(options["study"])
        # Giving the command again after an interruption must not undo a second import.
        if (interrupted := imports_with_leftovers(study).last()) and number in (None, interrupted.id):
            leftovers_erase(study)
            self.stdout.write(f"Finished undoing import {interrupted.id} ({interrupted.filename}).")
            return
        standing = list(study.imports.filter(undone_at=None).defer("report").order_by("-id"))
        if not standing:
            raise Refusal(f"{study.slug} has no import to undo.")
        record = next((record for record in standing if number in (None, record.id)), None)
        if record is None:
            names = ", ".join(f"{record.id} ({record.filename})" for record in standing)
            raise Refusal(f"{study.slug} has no import {number} to undo. It has: {names}.")
        kept = import_undo(record=record, member=study.members.filter(user=owner_get_or_create()).first())
        self.stdout.write(f"Undid import {record.id} ({record.filename}).")
        if kept:
            self.stdout.write(f"Decisions made in the app stand on {counted(kept, 'item')} of it.")
