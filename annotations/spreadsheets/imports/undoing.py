"""Undo an import. Nothing is erased: each of its verdicts is followed by the one before it, or by a retraction."""

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from annotations.judgements.decisions import decisions_append, disputes_open
from annotations.models import (
    Annotation,
    Assignment,
    Candidate,
    Code,
    CodebookChange,
    Decision,
    Dispute,
    Import,
    Label,
    Member,
)
from annotations.models.studies import study_lock
from annotations.spreadsheets.changes import earlier_changes
from annotations.spreadsheets.imports.additions import UNDONE, projects_prune
from annotations.spreadsheets.imports.saving import imported_round_close
from bugstudy.database.batching import batches
from bugstudy.database.bulk import rows_insert, rows_update
from bugstudy.errors import Conflict


@transaction.atomic
def import_undo(*, record: Import, member: Member | None) -> int:
    """Return the number of its items that keep a decision made in the app since."""
    study = study_lock(record.study)
    if not Import.objects.filter(id=record.id, undone_at=None).update(undone_at=timezone.now()):
        raise Conflict(f"Import {record.id} has already been undone.")
    _order_check(record)
    decided = set(record.decisions.values_list("candidate_id", flat=True))
    unsettled = _decisions_undo(record)
    rated = _annotations_undo(record)
    if round := study.rounds.filter(is_imported=True).first():
        imported_round_close(round, rated | unsettled)
    _moves_undo(record)
    kept = _candidates_release(decided | rated)
    projects_prune(study)
    _codes_retire(record, member)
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


def _moves_undo(record: Import) -> None:
    """A project that the moves left empty is gone, and is made again."""
    moves, projects = record.report.get("changes", {}).get("moves", ()), record.study.projects
    former = {
        project_id: projects.filter(id=project_id).first() or projects.get_or_create(name=name)[0]
        for project_id, name in {(project_id, name) for _, project_id, name in moves}
    }
    rows_update(Candidate, "project_id", ((move[0], former[move[1]].id) for move in moves))


def _candidates_release(candidate_ids: set[int]) -> int:
    """Take out the imported items of which nothing is said any more. Count those that the app has decided."""
    in_use = Assignment.objects.filter(Q(annotation__isnull=False) | Q(round__is_imported=False))
    kept = 0
    for batch in batches(candidate_ids):
        candidates = Candidate.objects.filter(id__in=batch).selected()
        candidates.undecided().filter(
            ~Exists(in_use.filter(candidate=OuterRef("id"))), origin=Candidate.Origin.IMPORT
        ).update(is_selected=False, is_undone=True, reason=UNDONE)
        in_app = Q(decision__origin=Decision.Origin.ADJUDICATION) | Q(decision__round__is_imported=False)
        kept += candidates.filter(in_app).with_decision().count()
    return kept


def _codes_retire(record: Import, member: Member | None) -> None:
    """Codes are never deleted. Those that undone imports brought, and that nothing uses, are retired."""
    study = record.study
    added = earlier_changes(study, "codes", is_undone=True) - earlier_changes(study, "codes", is_undone=False)
    dimension_ids = earlier_changes(study, "dimensions", is_undone=True)
    if not added and not dimension_ids:
        return
    labels = Label.objects.filter(dimension__study=study).values_list("dimension_id", "code_id").distinct()
    used = {
        *labels.filter(bug__verdict__decisions__candidate__decision=F("bug__verdict__decisions")),
        *labels.filter(bug__verdict__annotations__assignment__annotation=F("bug__verdict__annotations")),
    }
    codes = {code.id: code for code in Code.objects.filter(dimension__study=study)}
    needed = [code_id for _, code_id in used if code_id]
    needed += [code.id for code in codes.values() if code.id not in added and code.state != Code.State.RETIRED]
    for code_id in needed:
        needed += filter(None, [codes[code_id].parent_id, codes[code_id].merged_into_id])
    retired = Code.objects.filter(id__in=added - set(needed), state=Code.State.ACTIVE).update(state=Code.State.RETIRED)
    unused = dimension_ids - {dimension_id for dimension_id, _ in used} - {codes[i].dimension_id for i in needed}
    retired += study.dimensions.filter(id__in=unused, is_retired=False).update(is_retired=True)
    if retired:
        summary = f"Undoing the import of {record.filename} retired the codes and dimensions that only it had used."
        CodebookChange.objects.create(study=study, member=member, action="import", summary=summary)
