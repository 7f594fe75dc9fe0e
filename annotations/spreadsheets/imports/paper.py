"""Import the workbook of the paper's authors, by the mapping that comes with the preset."""

import hashlib
import tempfile
from pathlib import Path

from annotations.models import Import, Study
from annotations.spreadsheets.imports.interpreting.looks import COLOURED
from annotations.spreadsheets.imports.interpreting.repeats import SEVERAL_BUGS
from annotations.spreadsheets.imports.mapping import Mapping
from annotations.spreadsheets.imports.plans import Plan
from annotations.spreadsheets.imports.services import labels_import
from annotations.spreadsheets.layout import workbook_definition
from annotations.studies.presets import PAPER_PRESET
from annotations.studies.services import study_create_from_preset
from bugstudy.accounts.models import User
from bugstudy.errors import Forbidden, Refusal


def paper_import(*, content: bytes, lead: User, slug: str = PAPER_PRESET, filename: str = "dataset.xlsx") -> Import:
    """Make the study if it is missing. A repeat changes nothing, and returns the earlier import.

    `Report(**record.report)` has the counts, and the warnings to show.
    """
    definition = workbook_definition()
    study = Study.objects.filter(slug=slug).first()
    standing = Import.objects.filter(study__slug=slug, undone_at=None).order_by("-id")
    if study:
        if not (lead.is_superuser or study.members.filter(user=lead, is_lead=True, has_left=False).exists()):
            raise Forbidden(f"There already is a study {slug!r}, and you do not lead it.")
        if study.preset != PAPER_PRESET:
            raise Refusal(f"The study {slug!r} was not made from the paper's preset. Choose another name.")
        if (latest := standing.first()) and latest.checksum == hashlib.sha256(content).hexdigest():
            return latest

    def review(plan: Plan) -> None:
        plan.report.credit = definition["credit"]
        # The authors coloured one row, and their tables count it.
        plan.warnings.places.pop(COLOURED, None)
        # They say that a pull request which fixes several bugs has a row for each.
        for message in [message for message in plan.warnings.places if message.startswith(SEVERAL_BUGS)]:
            del plan.warnings.places[message]
        if (plan.report.bugs, plan.report.items) != (definition["bugs"], definition["items"]):
            plan.warnings.add(
                f"This copy has {plan.report.bugs:,} bugs in {plan.report.items:,} pull requests. The authors' "
                f"workbook has {definition['bugs']} in {definition['items']}, so the tables will not be the paper's."
            )

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "workbook").write_bytes(content)
        try:
            record, _ = labels_import(
                study=study or (lambda: study_create_from_preset(slug=slug, lead=lead)),
                path=path,
                filename=filename,
                mapping=Mapping.from_json(definition["mapping"]),
                user=lead,
                on_conflict="keep",
                review=review,
            )
        except Refusal as refusal:
            # The remedies are left out: neither the page nor `reproduce` has an option that they could name.
            causes = " ".join(question.cause for question in refusal.questions)
            raise Refusal(
                f"The file cannot be read as the paper's workbook. {causes} For "
                "labels of your own, and for any option, use the Import page or `bugstudy import_labels`."
            ) from refusal
    if record := record or standing.first():
        return record
    raise Refusal(f"The study {slug!r} already has a decision for each of the workbook's items. Choose another name.")
