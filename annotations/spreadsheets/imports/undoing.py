"""Undo an import: its events stop counting, and its raters' earlier labels come back. `erasing` tidies."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from annotations.evidence.imported_text import items_take_back
from annotations.models import (
    Annotation,
    Assignment,
    Candidate,
    Decision,
    Dispute,
    Event,
    Import,
    Member,
    Study,
)
from annotations.models.studies import study_lock
from annotations.predictions.storing import predictions_import_undo, predictions_on
from annotations.rounds.settling import items_settle_again
from annotations.spreadsheets.imports.saving.additions import projects_prune
from annotations.spreadsheets.imports.saving.erasing import Eraser
from annotations.spreadsheets.imports.saving.fixes import fixes_take_back
from annotations.spreadsheets.imports.saving.leftovers import leftovers_erase, leftovers_note
from annotations.spreadsheets.imports.saving.samples import sample_take_back
from annotations.spreadsheets.layout import SYNTHETIC_NOTICE
from annotations.studies.hidden import hidden_study
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList, rows_insert, rows_update
from bugstudy.errors import Conflict
from scrapers.models import Repository

UNDONE = "Its import was undone."


def import_undo(*, record: Import, member: Member | None) -> int:
    """Return the number of its items that keep a decision made in the app since.

    One transaction takes back all that counts or shows. The rows that this leaves unused are removed afterwards.
    """
    leftovers_erase(record.study)
    with hidden_study() as discarded:
        kept = _take_back(record, member, discarded)
    leftovers_erase(record.study)
    record.refresh_from_db()
    return kept


@transaction.atomic
def _take_back(record: Import, member: Member | None, discarded: Study) -> int:
    study = study_lock(record.study)
    if not Import.objects.filter(id=record.id, undone_at=None).update(undone_at=timezone.now()):
        raise Conflict(f"Import {record.id} has already been undone.")
    _order_check(record)
    eraser = Eraser(record)
    predicted = predictions_import_undo(record=record, discard_into=discarded)
    touched = {
        *record.events.values_list("candidate_id", flat=True),
        *record.annotations.values_list("assignment__candidate", flat=True),
    }
    eraser.history_erase(touched)
    _annotations_undo(record)
    items_settle_again(study=study, candidate_ids=_with_a_history(touched), reason=UNDONE)
    items_take_back(record)
    sample_take_back(record)
    reports = fixes_take_back(record)
    _projects_restore(record)
    kept = _candidates_release(study, touched | predicted | reports | eraser.original_ids)
    _credit_undo(study, record)
    eraser.repositories_restore()
    projects_prune(study)
    retired = eraser.codebook_restore()
    eraser.round_restore()
    leftovers_note(record, verdict_ids=eraser.verdict_ids, retired=retired, discarded=discarded, member=member)
    return kept


def _with_a_history(candidate_ids: set[int]) -> list[int]:
    """The others have nothing left to decide."""
    has_rows = (Exists(model.objects.filter(candidate=OuterRef("id"))) for model in (Event, Decision, Dispute))
    found = Candidate.objects.filter(Q(*has_rows, _connector=Q.OR), id__in=IdList(candidate_ids))
    return list(found.values_list("id", flat=True))


def _order_check(record: Import) -> None:
    """A later import may have carried this one's labels into its own verdicts."""
    later = Import.objects.filter(study=record.study_id, id__gt=record.id, undone_at=None)
    finals = record.events.filter(kind=Event.Kind.IMPORT).values("candidate_id")
    for other in later.order_by("-id"):
        on_decisions = other.events.filter(kind=Event.Kind.IMPORT, candidate__in=finals)
        on_annotations = other.annotations.filter(assignment__in=record.annotations.values("assignment_id"))
        if on_decisions.exists() or on_annotations.exists():
            raise Conflict(f"Import {other.id} ({other.filename}) changed the same labels later. Undo that one first.")


def _annotations_undo(record: Import) -> None:
    """Where its ratings stay on record, follow each with the one before it, or with a retraction."""
    standing = Assignment.objects.filter(annotation__source_import=record)
    current = list(standing.values_list("id", "candidate_id", "annotation__revision"))
    for batch in batches(current):
        own = record.annotations.filter(assignment=OuterRef("assignment"), revision__lte=OuterRef("revision"))
        earlier = Annotation.objects.filter(~Exists(own), assignment__in=[row[0] for row in batch])
        fields = ["assignment_id", "verdict_id", "note", "source_import_id"]
        before = {
            row[0]: row for row in earlier.order_by("revision").values_list(*fields, Cast("dimensions", TextField()))
        }
        rows = [
            (*(before[id] if id in before and before[id][1] else (id, None, "", record.id, "[]")), revision + 1)
            for id, _, revision in batch
        ]
        new_ids = rows_insert(Annotation, [*fields, "dimensions", "revision"], rows)
        restored = [(row[0], new_id) for row, new_id in zip(rows, new_ids, strict=True) if row[1]]
        rows_update(Assignment, "annotation_id", restored)
        Assignment.objects.filter(id__in=[row[0] for row in rows if not row[1]]).update(annotation=None)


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
    if not candidate_ids:
        return 0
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
        imported.filter(~Exists(rated.filter(candidate=OuterRef("id"))), ~Exists(predictions_on(study, "id"))).exclude(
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
