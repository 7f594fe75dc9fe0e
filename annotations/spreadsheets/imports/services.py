"""Import a file of labels: all of it or nothing."""

import hashlib
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from django.db import transaction
from django.db.models import Q

from annotations.access.evidence import hidden_repositories
from annotations.models import Allowance, Code, Import, Study
from annotations.models.studies import study_lock
from annotations.spreadsheets.changes import earlier_changes
from annotations.spreadsheets.credit import CHANGED_BEFORE_EXPORT
from annotations.spreadsheets.imports.codes import Draft
from annotations.spreadsheets.imports.formats.opening import sheets_open
from annotations.spreadsheets.imports.interpreting.gathering import rows_gather
from annotations.spreadsheets.imports.interpreting.tables import plan_read
from annotations.spreadsheets.imports.mapping import Mapping
from annotations.spreadsheets.imports.names import loose_key
from annotations.spreadsheets.imports.plans import Plan
from annotations.spreadsheets.imports.previews import RatedPairs
from annotations.spreadsheets.imports.reports import Report
from annotations.spreadsheets.imports.saving.fixes import fixes_save
from annotations.spreadsheets.imports.saving.leftovers import leftovers_erase
from annotations.spreadsheets.imports.saving.verdicts import OnConflict, Saver
from annotations.spreadsheets.layout import SYNTHETIC_NOTICE
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.accounts.models import User
from bugstudy.analysis.codebook import Codebook
from bugstudy.errors import Conflict, Refusal, Side
from scrapers.models import Repository

# A study, or what makes it. A new one is made only together with its labels.
Target = Study | Callable[[], Study]


def draft_of(study: Target) -> tuple[Draft, dict[str, str]]:
    """The codebook to read against, and the repositories that go by a short name in this study."""
    if not isinstance(study, Study):
        with transaction.atomic():
            found = draft_of(study())
            transaction.set_rollback(True)
        return found
    retired_codes = Code.objects.filter(dimension__study=study, state=Code.State.RETIRED)
    retired_dimensions = study.dimensions.filter(is_retired=True)
    draft = Draft(
        codebook_of(study),
        undone_code_ids=earlier_changes(study, "codes", is_undone=True) & {code.id for code in retired_codes},
        undone_dimension_ids=earlier_changes(study, "dimensions", is_undone=True) & {d.id for d in retired_dimensions},
    )
    meanings: dict[str, set[str]] = {}
    for project, repository in study.projects.filter(repositories__isnull=False).values_list(
        "name", "repositories__name"
    ):
        for name in (project, repository.rpartition("/")[2], *[repository] * ("://" in repository)):
            meanings.setdefault(loose_key(name), set()).add(repository)
    return draft, {name: min(repositories) for name, repositories in meanings.items() if len(repositories) == 1}


def labels_import(
    *,
    study: Target,
    path: Path,
    mapping: Mapping,
    user: User,
    filename: str = "",
    encoding: str = "",
    on_conflict: OnConflict = "refuse",
    dry_run: bool = False,
    side: Side = "command",
    review: Callable[[Plan], None] = lambda plan: None,
) -> tuple[Import | None, Report]:
    """There is no record of a dry run, or of a file that changes nothing. `review` may add to the plan's warnings.

    The file is read and checked before the transaction begins, as that holds SQLite's only write lock.
    A dry run is the same import, rolled back. It leaves out only the writes on which its report cannot depend.
    """
    filename = (filename or path.name).encode(errors="replace").decode()
    if isinstance(study, Study):
        leftovers_erase(study)
    draft, short_names = draft_of(study)
    with closing(Plan(draft, two_projects=mapping.two_projects, short_names=short_names)) as plan:
        if not dry_run or (isinstance(study, Study) and study.candidates.exists()):
            plan.spool = tempfile.TemporaryFile(buffering=2**16)  # noqa: SIM115 - it closes with the plan
        # An upload's rows were counted when it came.
        with sheets_open(path, filename=filename, encoding=encoding, counts_first=side == "command") as sheets:
            plan_read(sheets, mapping, plan)
        if plan.spool:
            # A full disk must show now, not after the commit.
            plan.spool.flush()
        plan.checksum = "" if dry_run and not mapping.each_row else _checksum(path)
        with transaction.atomic():
            locked = _study_locked(study, plan)
            # Only now: a new study may bring the former names of its repositories.
            rows_gather(plan, mapping, locked)
            _questions_raise(plan)
            review(plan)
            member = locked.members.filter(user=user).first()
            record = locked.imports.create(member=member, filename=filename, checksum=plan.checksum)
            allowed = list(locked.allowances.values_list("id", flat=True))
            Saver(record, plan, mapping, on_conflict, dry_run=dry_run).save()
            fixes_save(record, plan)
            _questions_raise(plan)
            _access_report(record, plan, allowed)
            report = plan.report
            report.left_out, report.warnings = plan.left_out.lines(side), plan.warnings.lines(side)
            ratings = RatedPairs(locked, plan) if dry_run else None
            if is_dropped := dry_run or report.changes_nothing:
                transaction.set_rollback(True)
            else:
                _credit_keep(locked, report)
                record.report = report.to_json()
                record.save(update_fields=["report"])
    report.agreement = ratings.lines() if ratings else []
    return None if is_dropped else record, report


def _questions_raise(plan: Plan) -> None:
    if questions := plan.questions.as_questions():
        raise Refusal.asking(*questions)


def _access_report(record: Import, plan: Plan, earlier_ids: list[int]) -> None:
    """Say which private repositories the owner's import let the study see, and which stay hidden from it."""
    new = record.study.allowances.exclude(id__in=earlier_ids)
    new.update(source_import=record)
    for name in new.exclude(repository__privacy=Repository.Privacy.PUBLIC).values_list("repository__name", flat=True):
        plan.warnings.add(f"The study may now see {name}, which is private. The owner can withdraw that.")
    withdrawn = Allowance.objects.filter(Q(study=record.study) | Q(study=None), is_withdrawn=True)
    hidden = hidden_repositories(record.study).filter(id__in=withdrawn.values("repository"))
    for name in sorted({*hidden.values_list("name", flat=True)} & {reference.repository for reference in plan.items}):
        plan.warnings.add(f"The owner has withdrawn {name}, so its items come without their evidence.")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _study_locked(study: Target, plan: Plan) -> Study:
    if isinstance(study, Study):
        locked = study_lock(study)
        if codebook_of(locked) != plan.draft.codebook:
            raise Conflict("The codebook changed while the file was being read. Import it again.")
        return locked
    made = study()
    _code_ids_renew(plan.draft, codebook_of(made))
    return made


def _code_ids_renew(draft: Draft, codebook: Codebook) -> None:
    """The draft was made from a trial of the new study, whose codes had other ids."""
    for key, dimension in draft.dimensions.items():
        if not dimension.is_new:
            pairs = zip(dimension.dimension.codes, codebook.by_key[key].codes, strict=True)
            ids = {trial.id: code.id for trial, code in pairs}
            for node in dimension.root.below():
                node.id = ids.get(node.id, 0)


def _credit_keep(study: Study, report: Report) -> None:
    """An export says whose labels it holds, and they stay theirs."""
    if report.credit.startswith(SYNTHETIC_NOTICE) and not study.is_synthetic:
        study.is_synthetic, report.changes["synthetic"] = True, [study.id]
    credit = report.credit.removeprefix(SYNTHETIC_NOTICE).strip()
    # A study that has the credit already counts the changes itself.
    if credit.partition(CHANGED_BEFORE_EXPORT)[0].strip() not in study.credit:
        study.credit, report.changes["credit"] = f"{study.credit} {credit}".strip(), [credit]
    study.save(update_fields=["is_synthetic", "credit"])
