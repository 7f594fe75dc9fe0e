"""Remove what an undone import has left, so that the study is as if the import had never been made.

An import's rows are copies of a file. They go, unless something rests on them: a person's work, or a snapshot.
Work done in the app is never removed.
"""

from collections import defaultdict
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, Model, OuterRef, Q, QuerySet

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
    ModelRun,
    Prediction,
    Project,
    Round,
    Verdict,
)
from annotations.models.candidates import VERDICT
from annotations.rounds.opening import round_recount
from annotations.spreadsheets.changes import earlier_changes
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import verdicts_erase
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList, rows_update
from bugstudy.database.erasing import rows_erase, rows_unused
from scrapers.models import Item


class Eraser:
    """Made before the import is taken back, as it notes what the import holds. The caller holds a transaction."""

    def __init__(self, record: Import) -> None:
        self.record, self.study, self.since = record, record.study, record.created_at
        self.changes = record.report.get("changes", {})
        predictions = Prediction.objects.filter(run__source_import=record)
        self.verdict_ids, self.original_ids = set(), set()
        for rows in (record.decisions, record.annotations, predictions):
            for verdict_id, original_id in rows.exclude(verdict=None).values_list("verdict", "verdict__duplicate_of"):
                self.verdict_ids.add(verdict_id)
                self.original_ids |= {original_id} if original_id else set()
        self.rater_ids = set(record.annotations.values_list("assignment__rater", flat=True).distinct())

    def history_erase(self, candidate_ids: set[int]) -> None:
        """Every item stays as it now stands. Only the steps that led to the import and back are removed."""
        for batch in batches(candidate_ids):
            free = IdList(set(batch) - self._built_on(IdList(batch)))
            self._annotations_erase(free)
            self._decisions_erase(free)
        verdicts_erase(self.verdict_ids)

    def _built_on(self, candidate_ids: IdList) -> set[int]:
        later = Decision.objects.filter(candidate__in=candidate_ids, created_at__gte=self.since)
        # A decision that was brought back is a copy of an earlier one, and nobody's new work.
        same = Decision.objects.filter(
            candidate=OuterRef("candidate"), verdict=OuterRef("verdict"), created_at__lt=self.since
        )
        by_people = later.filter(Q(origin=Decision.Origin.ADJUDICATION) | Q(round__is_imported=False), ~Exists(same))
        referred_to = later.exclude(id__in=rows_unused(later, but=[Candidate, Dispute]).values("id"))
        queried = Dispute.objects.filter(
            candidate__in=candidate_ids, opened_at__gte=self.since, opened_by__isnull=False
        )
        return {id for rows in (by_people, referred_to, queried) for id in rows.values_list("candidate_id", flat=True)}

    def _annotations_erase(self, candidate_ids: IdList) -> None:
        assignments = Assignment.objects.filter(candidate__in=candidate_ids, round__is_imported=True)
        revisions = Annotation.objects.filter(assignment__in=assignments).order_by("revision")
        fields = "assignment", "assignment__annotation", "id", "source_import__undone_at", "verdict", "note"
        self._steps_erase(Assignment, "annotation_id", Annotation, revisions.values_list(*fields))
        rows_erase(rows_unused(assignments.filter(annotation=None)))

    def _decisions_erase(self, candidate_ids: IdList) -> None:
        rows_erase(
            Dispute.objects.filter(candidate__in=candidate_ids, closed_at__gte=self.since).exclude(
                decision__source_import__gt=self.record.id, decision__source_import__undone_at=None
            )
        )
        revisions = Decision.objects.filter(candidate__in=candidate_ids).order_by("revision")
        is_derived = Q(round__is_imported=True, created_at__gte=self.since) & ~Q(origin=Decision.Origin.ADJUDICATION)
        is_step = Q(source_import__undone_at__isnull=False) | is_derived
        rows = revisions.annotate(is_step=is_step).values_list(
            "candidate", "candidate__decision", "id", "is_step", "verdict", "origin", "round", "member", "reason"
        )
        self._steps_erase(Candidate, "decision_id", Decision, rows)

    def _steps_erase(self, owner: type[Model], pointer: str, model: type[Model], rows: QuerySet[Any, Any]) -> None:
        """Each row has its owner, the owner's current revision, its id, whether it is a mere step, and what it says."""
        histories = defaultdict(list)
        for owner_id, current_id, *revision in rows:
            histories[owner_id, current_id].append(revision)
        gone, moved, emptied = [], [], []
        for (owner_id, current_id), history in histories.items():
            kept = [revision for revision in history if not revision[1] and revision[0] != current_id]
            if current := next((revision for revision in history if revision[0] == current_id), None):
                if kept and (kept[-1][2:] == current[2:] or not (kept[-1][2] or current[2])):
                    moved.append((owner_id, kept[-1][0]))
                elif not kept and not current[2]:
                    emptied.append(owner_id)
                else:
                    kept.append(current)
            gone += [revision for revision in history if revision not in kept]
        rows_update(owner, pointer, moved)
        owner._base_manager.filter(id__in=IdList(emptied)).update(**{pointer: None})
        self.verdict_ids.update(revision[2] for revision in gone if revision[2])
        rows_erase(rows_unused(model._base_manager.filter(id__in=IdList(revision[0] for revision in gone))))

    def items_erase(self) -> None:
        left = rows_unused(self.study.candidates.filter(is_undone=True))
        item_ids = IdList(left.values_list("item_id", flat=True))
        rows_erase(left)
        rows_erase(rows_unused(Item.objects.filter(id__in=item_ids, held_by=self.study.id, scraped_at=None)))
        for project_id, repository_id in self.changes.get("repositories", ()):
            own = self.study.candidates.filter(project=project_id, item__repository=repository_id, is_undone=False)
            if not own.exists() and (project := Project.objects.filter(id=project_id).first()):
                project.repositories.remove(repository_id)

    def codebook_restore(self, member: Member | None) -> None:
        """What undone imports added and nothing uses is removed, or retired where the history still names it."""
        study = self.study

        def undone(name: str) -> set[int]:
            return earlier_changes(study, name, is_undone=True) - earlier_changes(study, name, is_undone=False)

        codes = Code.objects.filter(dimension__study=study, id__in=undone("codes"))
        dimensions = study.dimensions.filter(id__in=undone("dimensions"))
        reasons = study.exclusion_reasons.filter(id__in=undone("reasons"))
        if not self._is_codebook_on_record():
            # Children go before their parents. A code that somebody has defined is their work.
            while rows_erase(rows_unused(codes.filter(definition="", example=""))):
                pass
            rows_erase(rows_unused(dimensions.filter(definition="")))
            rows_erase(rows_unused(reasons))
        has_retired = self._unused_retire(codes, dimensions, reasons)
        for dimension_id in self.changes.get("several", ()):
            labels = Label.objects.filter(
                dimension=dimension_id, bug__verdict__in=self._current_verdicts().values("id")
            )
            if not labels.values("bug").annotate(count=Count("id")).filter(count__gt=1).exists():
                study.dimensions.filter(id=dimension_id).update(allows_many=False)
        is_gone = not (
            codes.filter(id__in=self.changes.get("codes", ()))
            or dimensions.filter(id__in=self.changes.get("dimensions", ()))
        )
        if is_gone:
            rows_erase(CodebookChange.objects.filter(study=study, id__in=self.changes.get("log", ())))
        if has_retired:
            summary = f"Undoing the import of {self.record.filename} retired what only it had used."
            CodebookChange.objects.create(study=study, member=member, action="import", summary=summary)

    def _is_codebook_on_record(self) -> bool:
        """Rounds, snapshots and models' prompts keep a copy of the codebook, and raters' drafts name its codes."""
        rounds = self.study.rounds.filter(Q(state=Round.State.OPEN) | Q(closed_at__gte=self.since), is_imported=False)
        runs = self.study.model_runs.filter(created_at__gte=self.since, source=ModelRun.Source.LANGUAGE_MODEL)
        return rounds.exists() or runs.exists() or self.study.snapshots.filter(created_at__gte=self.since).exists()

    def _current_verdicts(self) -> QuerySet[Verdict]:
        given = Assignment.objects.filter(round__study=self.study).values("annotation__verdict")
        predicted = Prediction.objects.filter(run__study=self.study).values("verdict")
        return Verdict.objects.filter(
            Q(id__in=self.study.candidates.values(VERDICT)) | Q(id__in=given) | Q(id__in=predicted)
        )

    def _unused_retire(self, codes: QuerySet[Any], dimensions: QuerySet[Any], reasons: QuerySet[Any]) -> int:
        added = set(codes.values_list("id", flat=True))
        if not (added or dimensions or reasons):
            return 0
        verdicts = self._current_verdicts()
        used = set(Label.objects.filter(bug__verdict__in=verdicts).values_list("dimension_id", "code_id").distinct())
        by_id = {code.id: code for code in Code.objects.filter(dimension__study=self.study)}
        needed = [code_id for _, code_id in used if code_id]
        needed += [code.id for code in by_id.values() if code.id not in added and code.state != Code.State.RETIRED]
        for code_id in needed:
            needed += filter(None, [by_id[code_id].parent_id, by_id[code_id].merged_into_id])
        in_use = {dimension_id for dimension_id, _ in used} | {by_id[code_id].dimension_id for code_id in needed}
        return (
            codes.filter(state=Code.State.ACTIVE).exclude(id__in=needed).update(state=Code.State.RETIRED)
            + dimensions.filter(is_retired=False).exclude(id__in=in_use).update(is_retired=True)
            + reasons.filter(is_retired=False)
            .exclude(id__in=verdicts.exclude(exclusion=None).values("exclusion"))
            .update(is_retired=True)
        )

    def _closing_restore(self, round: Round) -> None:
        """The round's copy of the codebook fixes its kappas. A later copy may name codes that are gone now."""
        others = self.study.imports.exclude(id=self.record.id).filter(
            Q(id__gt=self.record.id, undone_at=None) | Q(id__lt=self.record.id, undone_at__gte=self.since)
        )
        if (former := self.changes.get("round")) and not others.exists():
            round.codebook, round.closed_at = former[0], datetime.fromisoformat(former[1])
        elif round.closed_at and round.closed_at >= self.since:
            round.codebook = codebook_of(self.study).to_json()
        round.save(update_fields=["codebook", "closed_at"])

    def round_restore(self) -> None:
        """The imported round, and those of its raters who have no label left."""
        if not (round := self.study.rounds.filter(is_imported=True).first()):
            return
        self._closing_restore(round)
        round_recount(round=round)
        round.raters.filter(assigned_count=0).delete()
        idle = self.study.members.filter(id__in=self.rater_ids, user=None)
        rows_erase(rows_unused(idle))
        idle.exclude(assignments__annotation__isnull=False).update(has_left=True)
        if not self.study.rounds.filter(sampling__repeat_round_id=round.id).exists():
            rows_erase(rows_unused(self.study.rounds.filter(id=round.id)))
