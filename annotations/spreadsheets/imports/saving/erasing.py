"""Remove what an undone import has left, so that the study is as if the import had never been made.

An import's rows are copies of a file. They go, unless something rests on them: a person's work, or a snapshot.
Work done in the app is never removed.
Rows that nobody sees any more are left to `leftovers`, which removes them in short transactions.
"""

from collections import Counter
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from annotations.models import (
    Annotation,
    Assignment,
    Candidate,
    Code,
    CodeVersion,
    Decision,
    Dispute,
    Event,
    Import,
    Label,
    Prediction,
    Project,
    Round,
    Study,
    Verdict,
)
from annotations.models.candidates import VERDICT
from annotations.rounds.opening import round_recount
from annotations.spreadsheets.changes import earlier_changes
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.database.bulk import IdList
from bugstudy.database.erasing import is_referred_to, rows_erase, rows_unused


def undone_additions(study: Study) -> dict[str, QuerySet[Any]]:
    """What only undone imports added to the codebook, by its name in `Report.changes`."""

    def undone(name: str) -> set[int]:
        return earlier_changes(study, name, is_undone=True) - earlier_changes(study, name, is_undone=False)

    return {
        "codes": Code.objects.filter(dimension__study=study, id__in=undone("codes")),
        "dimensions": study.dimensions.filter(id__in=undone("dimensions")),
        "reasons": study.exclusion_reasons.filter(id__in=undone("reasons")),
    }


def closing_restore(record: Import, round: Round) -> None:
    """The imported round's copy of the codebook fixes its kappas. A later copy may name codes that are gone now."""
    others = record.study.imports.exclude(id=record.id).filter(
        Q(id__gt=record.id, undone_at=None) | Q(id__lt=record.id, undone_at__gte=record.created_at)
    )
    if (former := record.report.get("changes", {}).get("round")) and not others.exists():
        round.codebook, round.closed_at = former[0], datetime.fromisoformat(former[1])
    elif round.closed_at and round.closed_at >= record.created_at:
        round.codebook = codebook_of(record.study).to_json()
    round.save(update_fields=["codebook", "closed_at"])


class Eraser:
    """Made before the import is taken back, as it notes what the import holds. The caller holds a transaction."""

    def __init__(self, record: Import) -> None:
        self.record, self.study, self.since = record, record.study, record.created_at
        self.changes = record.report.get("changes", {})
        # Those of the rows that are erased, and so perhaps unused.
        self.verdict_ids: set[int | None] = set()
        # The candidates of which it says that others are duplicates.
        self.original_ids: set[int] = set()
        for rows in (record.events, record.annotations, Prediction.objects.filter(run__source_import=record)):
            duplicates = Verdict.objects.filter(Exists(rows.filter(verdict=OuterRef("id"))), duplicate_of__gt=0)
            self.original_ids.update(duplicates.values_list("duplicate_of", flat=True))
        for rows in (record.events, record.annotations):
            self.verdict_ids.update(rows.values_list("verdict", flat=True))
        self.rater_ids = set(record.annotations.values_list("assignment__rater", flat=True).distinct())

    def history_erase(self, candidate_ids: set[int]) -> None:
        """Take each item's record back to before the undone imports, unless something rests on what came since."""
        undone = self.study.imports.exclude(undone_at=None).values("id")
        since: Any = Value(self.since)
        if Event.objects.filter(source_import__in=undone.exclude(id=self.record.id)).exists():
            first = Event.objects.filter(source_import__in=undone, candidate=OuterRef("candidate")).order_by("id")
            since = Coalesce(Subquery(first.values("created_at")[:1]), since)
        events, decisions = (model.objects.filter(created_at__gte=since) for model in (Event, Decision))
        # These follow from imports alone.
        derived = Q(round__is_imported=True, kind=Event.Kind.RATINGS) | Q(kind=Event.Kind.REVIEW, member=None)
        built_on = (
            events.exclude(source_import__in=undone).exclude(derived),
            decisions.filter(is_referred_to(Decision, but=[Candidate, Dispute])),
        )
        touched = IdList(candidate_ids)
        held = (rows.filter(candidate__in=touched).values_list("candidate_id", flat=True) for rows in built_on)
        free = IdList(sorted(candidate_ids.difference(*held)))
        rows_erase(Dispute.objects.filter(Q(opened_at__gte=since) | Q(closed_at__gte=since), candidate__in=free))
        self._revisions_erase(Candidate, "decision", decisions.filter(candidate__in=free))
        rows_erase(events.filter(Q(source_import__in=undone) | Q(kind=Event.Kind.REVIEW), candidate__in=free))
        assignments = Assignment.objects.filter(candidate__in=free, round__is_imported=True)
        gone = Annotation.objects.filter(assignment__in=assignments, source_import__in=undone)
        self._revisions_erase(Assignment, "annotation", gone)
        rows_erase(rows_unused(assignments.filter(annotation=None)))

    def _revisions_erase(self, owner: Any, pointer: str, gone: QuerySet[Any]) -> None:
        """Remove these decisions or ratings. Their candidate or assignment points at its latest one that is left."""
        rows = dict(gone.values_list("id", "verdict_id"))
        self.verdict_ids.update(rows.values())
        model, ids = gone.model, IdList(rows)
        left = model.objects.filter(**{owner._meta.model_name: OuterRef("id")}).exclude(id__in=ids)
        latest = Subquery(left.order_by("-revision").values("id")[:1])
        owner.objects.filter(**{f"{pointer}__in": ids}).update(**{pointer: latest})
        rows_erase(model.objects.filter(id__in=ids))

    def repositories_restore(self) -> None:
        for project_id, repository_id in self.changes.get("repositories", ()):
            own = self.study.candidates.filter(project=project_id, item__repository=repository_id, is_undone=False)
            if not own.exists() and (project := Project.objects.filter(id=project_id).first()):
                project.repositories.remove(repository_id)

    def codebook_restore(self) -> dict[str, list[int]]:
        """Retire what undone imports added and nothing uses. Return its ids, by the keys of `undone_additions`."""
        for dimension_id in self.changes.get("several", ()):
            labels = Label.objects.filter(self._is_current("bug__verdict"), dimension=dimension_id)
            if not labels.values("bug").annotate(count=Count("id")).filter(count__gt=1).exists():
                self.study.dimensions.filter(id=dimension_id).update(allows_many=False)
        added = undone_additions(self.study)
        if not any(added.values()):
            return {}
        needed = self._needed_codes({code.id for code in added["codes"]})
        coded = Code.objects.filter(id__in=IdList(needed)).values("dimension")
        labelled = Label.objects.filter(self._is_current("bug__verdict"), dimension=OuterRef("id"))
        given = Verdict.objects.filter(self._is_current("id"), exclusion=OuterRef("id"))
        unused = {
            "codes": added["codes"].filter(state=Code.State.ACTIVE).exclude(id__in=IdList(needed)),
            "dimensions": added["dimensions"].filter(~Exists(labelled), is_retired=False).exclude(id__in=coded),
            "reasons": added["reasons"].filter(~Exists(given), is_retired=False),
        }
        retired = {name: list(rows.values_list("id", flat=True)) for name, rows in unused.items()}
        added["codes"].filter(id__in=retired["codes"]).update(state=Code.State.RETIRED)
        for name in ("dimensions", "reasons"):
            added[name].filter(id__in=retired[name]).update(is_retired=True)
        return retired

    def _is_current(self, field: str) -> Q:
        """That the verdict whose id is in this field is a standing decision, rating or prediction."""
        return (
            Q(Exists(Candidate.objects.filter(**{VERDICT: OuterRef(field)})))
            | Q(Exists(Assignment.objects.filter(annotation__verdict=OuterRef(field))))
            | Q(Exists(Prediction.objects.filter(verdict=OuterRef(field), run__study__hidden_at=None)))
        )

    def _sorted_ids(self) -> set[int]:
        """The codes that a lead has changed, other than in their order. A corrected file finds them as they are now."""
        steps = self.study.codebook_steps
        versions = CodeVersion.objects.filter(step__in=steps.filter(undoes=None).exclude(id__in=steps.undone_ids()))
        forms = set(versions.values_list("code_id", "name", "parent_id", "definition", "example", "state"))
        return {code_id for code_id, count in Counter(form[0] for form in forms).items() if count > 1}

    def _needed_codes(self, added: set[int]) -> list[int]:
        """Those that are not only an undone import's, those that a current label has, and what they rest on."""
        codes = Code.objects.filter(dimension__study=self.study)
        by_id, gone = codes.in_bulk(), (Code.State.RETIRED, Code.State.REMOVED)
        only_imported = added - self._sorted_ids()
        needed = [code.id for code in by_id.values() if code.id not in only_imported and code.state not in gone]
        labels = Label.objects.filter(self._is_current("bug__verdict"), code=OuterRef("id"))
        needed += codes.exclude(id__in=IdList(needed)).filter(Exists(labels)).values_list("id", flat=True)
        for code_id in needed:
            needed += filter(None, [by_id[code_id].parent_id, by_id[code_id].merged_into_id])
        return needed

    def round_restore(self) -> None:
        """The imported round, and those of its raters who have no label left."""
        if not (round := self.study.rounds.filter(is_imported=True).first()):
            return
        closing_restore(self.record, round)
        round_recount(round=round)
        round.raters.filter(assigned_count=0).delete()
        idle = self.study.members.filter(id__in=self.rater_ids, user=None)
        rows_erase(rows_unused(idle))
        idle.exclude(assignments__annotation__isnull=False).update(has_left=True)
        if not self.study.rounds.filter(sampling__repeat_round_id=round.id).exists():
            rows_erase(rows_unused(self.study.rounds.filter(id=round.id)))
