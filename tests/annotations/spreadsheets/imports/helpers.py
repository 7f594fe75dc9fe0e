"""Short ways to import a file by the command, and to read what a study then holds."""

import io
import json
from collections import Counter
from types import SimpleNamespace

import openpyxl
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from annotations.access.viewer import Owner
from annotations.models import Study
from annotations.spreadsheets.exports.services import export_pieces

PULL = "https://github.com/acme/opt/pull/"


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=err)
    return SimpleNamespace(out=out.getvalue(), err=err.getvalue())


def exported(slug="study", **options):
    return json.loads(b"".join(export_pieces(viewer=Owner(Study.objects.get(slug=slug)), format="json", **options)))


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


def agreement(*fields, slug="study"):
    rows = json.loads(run("agreement", "--study", slug, "--format", "json").out)
    return {
        row["dimension"]: tuple(row[field] and round(row[field], 6) for field in fields)
        for row in rows
        if (row["round"], row["level"]) == ("all", "top")
    }


def codes(column, slug="study"):
    """Like `tally`, with each of a bug's several codes counted."""
    return Counter(name for row in exported(slug) if row[column] for name in row[column].split("; "))


def uploaded(client, url, content, name="labels.csv", **fields):
    return client.post(url, {"file": SimpleUploadedFile(name, content), **fields}, follow=True)


def submitted(client, page, **changes):
    """Send the mapping form as the page shows it."""
    return client.post(page.request["PATH_INFO"], page.context["form"].data | changes, follow=True)


def previewed(client, page, **changes):
    """Send the form, and accept the first answer to every question."""
    page = submitted(client, page, **changes)
    for _ in range(5):
        if page.context["form"].questions:
            page = submitted(client, page, **changes)
    return page


def imported(client, page, **changes):
    preview = previewed(client, page, **changes)
    return submitted(client, preview, confirmed=preview.context["signature"], **changes)
