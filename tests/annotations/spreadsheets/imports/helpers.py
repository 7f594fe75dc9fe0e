"""Short ways to import a file by the command, and to read what a study then holds."""

import io
import json
from collections import Counter
from types import SimpleNamespace

import openpyxl
from django.core.management import call_command

from annotations.models import Study
from annotations.spreadsheets.exports.services import export_pieces

PULL = "https://github.com/acme/opt/pull/"


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=err)
    return SimpleNamespace(out=out.getvalue(), err=err.getvalue())


def exported(slug="study", **options):
    return json.loads(b"".join(export_pieces(study=Study.objects.get(slug=slug), format="json", **options)))


def tally(column, slug="study", **options):
    return Counter(row[column] for row in exported(slug, **options))


def workbook(change=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(content := io.BytesIO())
    return content.getvalue()
