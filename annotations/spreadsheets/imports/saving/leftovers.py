"""Remove the rows that an undo has put out of use. Nothing counts them any more, so this takes short transactions.

The import's report lists them until they are gone. After a kill, the next undo or import goes on from there.
"""

from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet

from annotations.models import Candidate, CodebookChange, Import, LabelView, Member, ModelRun, Round, Study, study_lock
from annotations.spreadsheets.imports.saving.additions import projects_prune
from annotations.spreadsheets.imports.saving.erasing import closing_restore, undone_additions
from annotations.studies.erasing import ROWS_AT_ONCE, hidden_study_erase, rows_at_once
from annotations.studies.hidden import abandoned_studies_erase
from annotations.verdicts.storage import verdicts_erase
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList
from bugstudy.database.erasing import rows_erase, rows_unused
from bugstudy.database.transactions import short_transaction
from scrapers.models import Item


def leftovers_note(
    record: Import,
    *,
    verdict_ids: Iterable[int | None],
    retired: dict[str, list[int]],
    discarded: Study,
    member: Member | None,
) -> None:
    """`retired` has what the undo retired in the codebook, `discarded` has its runs, and `member` undid the import."""
    record.report.setdefault("changes", {})["leftovers"] = {
        "verdicts": sorted(filter(None, verdict_ids)),
        "retired": retired,
        # Not its id, which another study can get after a restore.
        "discarded": discarded.slug,
        "member": member and member.id,
    }
    record.save(update_fields=["report"])


def imports_with_leftovers(study: Study) -> QuerySet[Import]:
    return study.imports.filter(undone_at__isnull=False, report__changes__has_key="leftovers").order_by("id")


def leftovers_erase(study: Study) -> None:
    for record in imports_with_leftovers(study):
        abandoned_studies_erase()
        left = record.report["changes"].pop("leftovers")
        # The runs that the undo moved away hold on to candidates and codes, also while it is still erasing them.
        if discarded := Study.objects.filter(slug=left["discarded"]).first():
            hidden_study_erase(discarded.id)
        for ids in batches(left["verdicts"], ROWS_AT_ONCE):
            with short_transaction():
                study_lock(study)
                verdicts_erase(ids)
        for ids in batches(list(study.candidates.filter(is_undone=True).values_list("id", flat=True)), ROWS_AT_ONCE):
            with short_transaction():
                _candidates_erase(study_lock(study), ids)
        _additions_erase(record)
        with short_transaction():
            study_lock(study)
            # Another process may have got there first.
            if imports_with_leftovers(study).filter(id=record.id).update(report=record.report):
                projects_prune(study)
                _log_restore(record, left)


def _candidates_erase(study: Study, candidate_ids: list[int]) -> None:
    # An agent still knows the labels that it was given, if the items are imported again.
    known = study.label_views.filter(extent=LabelView.Extent.AGENT).values("candidate")
    unused = rows_unused(Candidate.objects.filter(id__in=IdList(candidate_ids), is_undone=True).exclude(id__in=known))
    items = dict(unused.values_list("id", "item_id"))
    rows_erase(Candidate.objects.filter(id__in=IdList(items)))
    rows_erase(rows_unused(Item.objects.filter(id__in=IdList(items.values()), held_by=study.id, scraped_at=None)))


def _additions_erase(record: Import) -> None:
    """What undone imports added and nothing uses is removed. It stays retired where the history still names it."""
    study = record.study
    # What somebody has defined is their work. So is what a lead has put back in use since the undo.
    for name, may_go in (
        ("codes", Q(definition="", example="")),
        ("dimensions", Q(definition="", is_retired=True)),
        ("reasons", Q(is_retired=True)),
    ):
        # Children go before their parents.
        while unused := rows_unused(undone_additions(study)[name].filter(may_go)):
            for batch in batches((row.id for row in unused), rows_at_once(unused.model)):
                with short_transaction():
                    study_lock(study)
                    if _is_codebook_on_record(record):
                        return
                    rows_erase(rows_unused(undone_additions(study)[name].filter(may_go, id__in=batch)))
                    if name != "reasons" and (round := study.rounds.filter(is_imported=True).first()):
                        closing_restore(record, round)


def _log_restore(record: Import, left: dict[str, Any]) -> None:
    """Remove the import's lines from the codebook's log if its additions are gone, or say that they were retired."""
    study, changes = record.study, record.report["changes"]
    added = undone_additions(study)
    if not any(added[name].filter(id__in=changes.get(name, ())).exists() for name in ("codes", "dimensions")):
        rows_erase(CodebookChange.objects.filter(study=study, id__in=changes.get("log", ())))
    if any(added[name].filter(id__in=ids).exists() for name, ids in left["retired"].items()):
        summary = f"Undoing the import of {record.filename} retired what only it had used."
        member = study.members.filter(id=left["member"] or 0).first()
        CodebookChange.objects.create(study=study, member=member, action="import", summary=summary)


def _is_codebook_on_record(record: Import) -> bool:
    """Rounds, snapshots and models' prompts keep a copy of the codebook, and raters' drafts name its codes."""
    study, since = record.study, record.created_at
    rounds = study.rounds.filter(Q(state=Round.State.OPEN) | Q(closed_at__gte=since), is_imported=False)
    runs = study.model_runs.filter(created_at__gte=since, source=ModelRun.Source.LANGUAGE_MODEL)
    return rounds.exists() or runs.exists() or study.snapshots.filter(created_at__gte=since).exists()
