from django.db.models import Q, QuerySet

from annotations.models import Import
from annotations.spreadsheets.imports.paper import paper_import
from annotations.spreadsheets.layout import workbook_definition
from annotations.studies.presets import PAPER_PRESET
from bugstudy.accounts.models import User
from findings.paper import workbook


def paper_imports() -> QuerySet[Import]:
    """The standing imports of studies that hold the authors' labels. A copy saved anew has another checksum."""
    is_theirs = Q(checksum=workbook.SHA256) | Q(study__credit__contains=workbook_definition()["credit"])
    return Import.objects.filter(is_theirs, undone_at=None, study__preset=PAPER_PRESET).order_by("-id")


def paper_load(*, lead: User, content: bytes | None = None, slug: str = PAPER_PRESET) -> Import:
    """With no content, download the workbook, unless the study already has it."""
    if content is None:
        latest = paper_imports().filter(study__slug=slug).first()
        if latest and latest.checksum == workbook.SHA256:
            return latest
        content = workbook.workbook_download()
    return paper_import(content=content, lead=lead, slug=slug)
