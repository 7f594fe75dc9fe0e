"""Undo an import: each of its verdicts is followed by the one before it, or by a retraction. `erasing` then tidies."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from annotations.evidence.imported_text import items_take_back
from annotations.models import (
    Annotation,
    Assignment,
    Candidate,
    Decision,
    Dispute,
    Import,
    Member,
    Study,
)
from annotations.models.studies import study_lock
from annotations.predictions.storing import predictions_import_undo
from annotations.rounds.closing import round_settle
from annotations.spreadsheets.imports.saving.additions import projects_prune
from annotations.spreadsheets.imports.saving.erasing import Eraser
from annotations.spreadsheets.imports.saving.samples import sample_take_back
from annotations.spreadsheets.layout import SYNTHETIC_NOTICE
from annotations.verdicts.decisions import decisions_append, disputes_open
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList, rows_insert, rows_update
from bugstudy.errors import Conflict
from scrapers.models import Repository

UNDONE = "Its import was undone."


@transaction.atomic
def import_undo(*, record: Import, member: Member | None) -> int:
    """Return the number of its items that keep a decision made in the app since."""
    study = study_lock(record.study)
    if not Import.objects.filter(id=record.id, undone_at=None).update(undone_at=timezone.now()):
        raise Conflict(f"Import {record.id} has already been undone.")
    _order_check(record)
    eraser = Eraser(record)
    predicted = predictions_import_undo(record=record)
    decided = set(record.decisions.values_list("candidate_id", flat=True))
    unsettled = _decisions_undo(record)
    rated = _annotations_undo(record)
    if round := study.rounds.filter(is_imported=True).first():
        round_settle(round=round, candidate_ids=rated | unsettled)
    items_take_back(record)
    sample_take_back(record)
    _projects_restore(record)
    kept = _candidates_release(study, decided | rated | predicted | eraser.original_ids)
    _credit_undo(study, record)
    eraser.history_erase(decided | rated)
    eraser.items_erase()
    projects_prune(study)
    eraser.codebook_restore(member)
    eraser.round_restore()
    record.refresh_from_db()
    return kept


def _order_check(record: Import) -> None:
    """A later import may have carried this one's labels into its own verdicts."""
    later = Import.objects.filter(study=record.study_id, id__gt=record.id, undone_at=None)
    for other in later.order_by("-id"):
        on_decisions = other.decisions.filter(candidate__in=record.decisions.values("candidate_id"))
        on_annotations = other.annotations.filter(assignment__in=record.annotations.values("assignment_id"))
        if on_decisions.exists() or on_annotations.exists():
            raise Conflict(f"Import {other.id} ({other.filename}) changed the same labels later. Undo that one first.")


def _decisions_undo(record: Import) -> set[int]:
    """Return the items that are left to the imported round, whose labels may have changed meanwhile."""
    unsettled = set()
    rounds = set(record.study.rounds.filter(is_imported=True).values_list("id", flat=True))
    standing = Candidate.objects.filter(study=record.study_id, decision__source_import=record)
    for candidate_ids in batches(list(standing.values_list("id", flat=True))):
        locked = Candidate.objects.filter(id__in=candidate_ids).select_for_update(no_key=True)
        current = record.decisions.filter(id__in=list(locked.values_list("decision_id", flat=True)))
        before: dict[int, Decision | None] = dict.fromkeys(current.values_list("candidate_id", flat=True))
        own = record.decisions.filter(candidate=OuterRef("candidate"))
        earlier = Decision.objects.filter(~Exists(own.filter(revision__lte=OuterRef("revision"))), candidate__in=before)
        before |= {decision.candidate_id: decision for decision in earlier.order_by("revision")}
        reopened = Dispute.objects.filter(decision__source_import=record) | Dispute.objects.open().filter(
            opened_by=None
        )
        disputes = {dispute.candidate_id: dispute for dispute in reopened.filter(candidate__in=before).order_by("id")}
        decisions = []
        for candidate_id, decision in before.items():
            if decision and decision.verdict_id:
                decision.pk, decision.created_at = None, timezone.now()
                if decision.round_id in rounds and decision.origin != Decision.Origin.ADJUDICATION:
                    unsettled.add(candidate_id)
            else:
                decision = Decision(candidate_id=candidate_id, origin="import", source_import=record, reason=UNDONE)
                unsettled.add(candidate_id)
            decisions.append(decision)
        decisions_append(decisions)
        disputes_open([dispute.again() for dispute in disputes.values()])
    return unsettled


def _annotations_undo(record: Import) -> set[int]:
    """Return the items whose ratings changed."""
    standing = Assignment.objects.filter(annotation__source_import=record)
    current = list(standing.values_list("id", "candidate_id", "annotation__revision"))
    for batch in batches(current):
        own = record.annotations.filter(assignment=OuterRef("assignment"), revision__lte=OuterRef("revision"))
        earlier = Annotation.objects.filter(~Exists(own), assignment__in=[row[0] for row in batch])
        fields = ["assignment_id", "verdict_id", "note", "source_import_id"]
        before = {row[0]: row for row in earlier.order_by("revision").values_list(*fields)}
        rows = [
            (*(before[id] if id in before and before[id][1] else (id, None, "", record.id)), revision + 1)
            for id, _, revision in batch
        ]
        new_ids = rows_insert(Annotation, [*fields, "revision"], rows)
        restored = [(row[0], new_id) for row, new_id in zip(rows, new_ids, strict=True) if row[1]]
        rows_update(Assignment, "annotation_id", restored)
        Assignment.objects.filter(id__in=[row[0] for row in rows if not row[1]]).update(annotation=None)
    return {row[1] for row in current}


def _projects_restore(record: Import) -> None:
    """A project that the import's moves left empty is gone, and is made again in its old place."""
    changes, projects = record.report.get("changes", {}), record.study.projects
    moves = changes.get("moves", ())
    repositories = {project_id: ids for project_id, *ids in changes.get("emptied", ())}
    former = {}
    for project_id, name in {(project_id, name) for _, project_id, name in moves}:
        project = projects.filter(id=project_id).first() or projects.filter(name=name).first()
        former[project_id] = project = project or projects.create(id=project_id, name=name)
        project.repositories.add(*Repository.objects.filter(id__in=repositories.get(project_id, ())))
    rows_update(Candidate, "project_id", ((move[0], former[move[1]].id) for move in moves))


def _candidates_release(study: Study, candidate_ids: set[int]) -> int:
    """Take out the imported items of which nothing is said any more. Count those that the app has decided."""
    rated = Assignment.objects.filter(Q(annotation__isnull=False) | Q(round__is_imported=False), round__study=study)
    originals = {
        *study.candidates.duplicates().original_ids(),
        *rated.filter(annotation__verdict__duplicate_of__isnull=False).values_list(
            "annotation__verdict__duplicate_of", flat=True
        ),
    }
    kept = 0
    for batch in batches(candidate_ids):
        candidates = Candidate.objects.filter(id__in=IdList(batch)).selected()
        imported = candidates.undecided().filter(origin=Candidate.Origin.IMPORT)
        # The selection rule may have taken the item since.
        imported.filter(matched__isnull=False).update(origin=Candidate.Origin.RULE)
        imported.filter(~Exists(rated.filter(candidate=OuterRef("id"))), predictions=None).exclude(
            id__in=IdList(filter(None, originals))
        ).update(is_selected=False, is_undone=True, reason=UNDONE)
        in_app = Q(decision__origin=Decision.Origin.ADJUDICATION) | Q(decision__round__is_imported=False)
        kept += candidates.filter(in_app).with_decision().count()
    return kept


def _credit_undo(study: Study, record: Import) -> None:
    """A credit goes with the last import that gave it. One that the study had before any of them stays."""
    if not (given := record.report.get("credit")):
        return
    standing = [text or "" for text in study.imports.filter(undone_at=None).values_list("report__credit", flat=True)]
    undone = list(study.imports.exclude(undone_at=None).values_list("report__changes", flat=True))
    credit = given.removeprefix(SYNTHETIC_NOTICE).strip()
    if any(credit in (each or {}).get("credit", ()) for each in undone) and not any(credit in t for t in standing):
        study.credit = " ".join(filter(None, map(str.strip, study.credit.split(credit, 1))))
    if any("synthetic" in (each or {}) for each in undone) and given.startswith(SYNTHETIC_NOTICE):
        study.is_synthetic = any(text.startswith(SYNTHETIC_NOTICE) for text in standing)
    study.save(update_fields=["credit", "is_synthetic"])
