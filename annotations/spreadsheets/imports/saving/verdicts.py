"""Carry out a plan: raters' labels into the imported round, a model's as predictions, and the rest as decisions."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import count
from typing import Literal

from django.db.models import Count, Max, OuterRef, Q, Subquery
from django.utils import timezone

from annotations.evidence.imported_text import items_corrected
from annotations.models import Annotation, Assignment, Candidate, Decision, Dispute, Import, Round, Study
from annotations.models.candidates import VERDICT
from annotations.predictions.storing import ImportedPrediction, predictions_import
from annotations.rounds.closing import round_settle
from annotations.rounds.opening import round_recount
from annotations.spreadsheets.changes import earlier_changes
from annotations.spreadsheets.imports.mapping import Mapping
from annotations.spreadsheets.imports.names import listed, loose_key, nearest
from annotations.spreadsheets.imports.plans import DECIDED, Entry, Plan
from annotations.spreadsheets.imports.remedies import remedy
from annotations.spreadsheets.imports.reports import Place, places_named
from annotations.spreadsheets.imports.saving.additions import candidates_save, codes_save, items_save, raters_save
from annotations.spreadsheets.imports.saving.finals import ratings_of, with_agreed_labels
from annotations.spreadsheets.imports.saving.samples import sample_save
from annotations.text import name_checked
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.decisions import decision_rows_append, disputes_open
from annotations.verdicts.storage import answers_read, verdicts_create
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList, rows_insert
from bugstudy.errors import Conflict, Refusal
from bugstudy.wording import counted
from scrapers.items.references import Reference

# What to do where the file contradicts work done in the app.
OnConflict = Literal["refuse", "keep", "overwrite"]


def imported_round_close(round: Round, candidate_ids: Collection[int]) -> None:
    """Close the round anew, after its labels for these items changed."""
    round.codebook, round.closed_at = codebook_of(round.study_id).to_json(), timezone.now()
    round.save(update_fields=["codebook", "closed_at"])
    round_recount(round=round)
    round_settle(round=round, candidate_ids=candidate_ids)


class Saver:
    """The caller holds a transaction."""

    def __init__(self, record: Import, plan: Plan, mapping: Mapping, on_conflict: OnConflict, *, dry_run: bool) -> None:
        self.record, self.plan, self.on_conflict = record, plan, on_conflict
        self.study, self.report = record.study, plan.report
        self.model, self.dry_run = mapping.model, dry_run
        self.final_name = listed(dict.fromkeys(plan.final_columns)) or "the file"
        codes_save(self.study, plan, record.member, record.filename)
        self.codebook = codebook_of(self.study)
        item_ids = items_save(record, plan)
        pool = set(self.study.candidates.selected().values_list("id", flat=True) if mapping.random_sample else ())
        earlier, new = candidates_save(self.study, plan, item_ids)
        self.candidate_ids, self.new_ids = earlier | new, set(new.values())
        if mapping.random_sample:
            sample_save(record, plan, self.candidate_ids, pool)
        self.report.corrected = items_corrected(record) if earlier and plan.spool else 0
        self.reasons = {loose_key(reason.name): reason for reason in self.study.exclusion_reasons.all()}
        self.undone_reason_ids = earlier_changes(self.study, "reasons", is_undone=True)
        self.round = self.study.rounds.filter(is_imported=True).first()
        self.rerated: set[int] = set()
        self.conflicts: list[Place] = []

    def save(self) -> None:
        if self.model:
            return self._predictions_save()
        former = [self.round.codebook, str(self.round.closed_at)] if self.round else []
        for rater, member_id in raters_save(self.study, self.plan).items():
            for batch in batches(self.plan.verdicts[rater].items()):
                self._annotations_save(member_id, batch)
        if self.round and self.rerated:
            self.report.changes["round"] = former
            imported_round_close(self.round, self.rerated)
        for batch in batches(self.plan.verdicts.get(DECIDED, {}).items()):
            self._decisions_save(batch)
        self.report.conflicts = len(self.conflicts)
        if self.conflicts and self.on_conflict == "refuse":
            cause = "The file would replace work done in the app, or drop labels that it does not have"
            if self.plan.is_by_place:
                cause = (
                    "The file names no items, so its rows would replace other labels that the study has for those rows"
                )
            raise Conflict(
                f"{cause}, on {counted(len(self.conflicts), 'item')} ({places_named(self.conflicts, 10)}).",
                remedy("conflict"),
            )
        if self.round:
            self.report.disputes = self.round.disputes.open().count()
        if self.round and self.report.bugs_by_rater:
            self._unpaired_warn(self.round)

    def _predictions_save(self) -> None:
        predictions = {
            self.candidate_ids[reference]: ImportedPrediction(self._answer(group), [e.confidences or {} for e in group])
            for reference, group in self.plan.verdicts[DECIDED].items()
        }
        self.report.model = self.model
        self.report.added = predictions_import(record=self.record, model=self.model, predictions=predictions)
        self.report.unchanged = len(predictions) - self.report.added

    def _unpaired_warn(self, round: Round) -> None:
        """Two raters' spellings of one item would otherwise lower kappa's n, and count its bug twice, unseen."""
        rated = round.assignments.filter(annotation__isnull=False).order_by()
        if rated.values("rater").distinct().count() < 2:
            return
        alone = set(rated.values("candidate").annotate(n=Count("id")).filter(n=1).values_list("candidate", flat=True))
        entries = (entry for entry in self.plan.entries if entry.rater != DECIDED)
        if places := [entry.place for entry in entries if self.candidate_ids[entry.reference] in alone]:
            self.plan.warnings.add("no other rater has labelled the item, so it is in no kappa.", *places)

    def _answer(self, group: list[Entry]) -> Answer:
        first = group[0]
        if first.duplicate_of:
            return Answer(duplicate_of_id=self.candidate_ids[first.duplicate_of])
        if first.exclusion:
            return Answer(exclusion_id=self._reason_id(first))
        return Answer(
            tuple(
                {
                    key: label if isinstance(label, str) else tuple(sorted([node.id for node in label]))
                    for key, label in entry.bug.items()
                }
                for entry in group
            )
        )

    def _reason_id(self, entry: Entry) -> int:
        if (key := loose_key(entry.exclusion)) not in self.reasons:
            if not self.plan.draft.new_codes:
                match = nearest(entry.exclusion, (reason.name for reason in self.reasons.values()), 0)
                raise Refusal(
                    f"In {places_named([entry.place])}, {entry.exclusion[:80]!r} is not one of the study's reasons for "
                    f"exclusion. The nearest is {match!r}.",
                    remedy("new_code"),
                )
            name = name_checked(entry.exclusion, "A reason for exclusion")
            self.reasons[key] = self.study.exclusion_reasons.create(name=name)
            self.report.changes.setdefault("reasons", []).append(self.reasons[key].id)
            self.report.new_codes.setdefault("Reasons for exclusion", []).append(name)
        elif self.reasons[key].is_retired and self.reasons[key].id in self.undone_reason_ids:
            self.reasons[key].is_retired = False
            self.reasons[key].save()
            self.report.changes.setdefault("reasons", []).append(self.reasons[key].id)
        return self.reasons[key].id

    def _revised(
        self, group: list[Entry], old: Answer | None, *, is_protected: bool = False, is_raters: bool = False
    ) -> Answer | None:
        """The answer to store, or None where the old one stays. Dimensions that the file lacks keep their labels.

        `is_raters` says that the old one is what imported raters agreed on.
        """
        new = self._answer(group)
        if old is None and not is_protected:
            self.report.added += 1
            return new
        old = old or Answer()
        keys = frozenset().union(*(entry.keys for entry in group))
        given = tuple({key: label for key, label in bug.items() if key in keys} for bug in old.bugs)
        if new.agrees_with(Answer(given, old.exclusion_id, old.duplicate_of_id), self.codebook):
            self.report.unchanged += 1
            return None
        others = Answer(tuple({key: label for key, label in bug.items() if key not in keys} for bug in old.bugs))
        fits = len(new.bugs) == len(old.bugs)
        places = [entry.place for entry in group]
        if is_protected or (any(others.bugs) and not fits) or (self.plan.is_by_place and any(given) and not is_raters):
            self.conflicts.append(places[0])
            if self.on_conflict != "overwrite":
                self.plan.left_out.add("differs from what the study holds, which stays.", *places)
                return None
            self.plan.warnings.add("overwrites what the study held.", *places)
        elif is_raters:
            if not fits or any(
                bug.get(key, label) != label
                for bug, own in zip(given, new.bugs, strict=True)
                for key, label in own.items()
            ):
                self.plan.warnings.add(f"{self.final_name} overrules the raters, who agree.", *places)
        elif any(given) or not fits or not new.bugs:
            self.plan.warnings.add("replaces what an earlier import said of the item.", *places)
        if fits and len(Counter(frozenset(bug.items()) for bug in others.bugs)) > 1:
            self.plan.warnings.add("paired in order with the bugs that the item already has.", *places)
        self.report.replaced += 1
        return new.added_to(others) if fits and new.bugs else new

    def _annotations_save(self, rater_id: int, groups: list[tuple[Reference, list[Entry]]]) -> None:
        round = self.round = self.round or _imported_round_create(self.study)
        by_candidate = {self.candidate_ids[reference]: group for reference, group in groups}
        assignments = Assignment.objects.filter(round=round, rater=rater_id, candidate__in=IdList(by_candidate))
        stored = {
            candidate_id: row
            for candidate_id, *row in assignments.annotate(last=Max("revisions__revision")).values_list(
                "candidate_id", "id", "last", "annotation__verdict_id", "annotation__note"
            )
        }
        old_answers = answers_read(row[2] for row in stored.values())
        new = [candidate_id for candidate_id in by_candidate if candidate_id not in stored]
        start = round.assignments.count()
        new_ids = rows_insert(
            Assignment, ["candidate_id", "position"], zip(new, count(start)), round_id=round.id, rater_id=rater_id
        )
        stored |= {candidate_id: [new_id, 0, None, ""] for candidate_id, new_id in zip(new, new_ids, strict=True)}
        answers, rows = [], []
        for candidate_id, group in by_candidate.items():
            assignment_id, revision, verdict_id, old_note = stored[candidate_id]
            old, note = old_answers.get(verdict_id), _note(group) or old_note or ""
            unchanged = self.report.unchanged
            answer = self._revised(group, old)
            if self.report.unchanged > unchanged and note != old_note:
                answer, self.report.unchanged, self.report.replaced = old, unchanged, self.report.replaced + 1
            if answer:
                answers.append(answer)
                rows.append((assignment_id, (revision or 0) + 1, note))
                self.rerated.add(candidate_id)
        rows_insert(
            Annotation,
            ["assignment_id", "revision", "note", "verdict_id"],
            ((*row, verdict) for row, verdict in zip(rows, verdicts_create(answers, self.codebook), strict=True)),
            source_import_id=self.record.id,
        )
        if rows:
            latest = Annotation.objects.filter(assignment=OuterRef("id")).order_by("-revision").values("id")[:1]
            Assignment.objects.filter(id__in=IdList(row[0] for row in rows)).update(annotation=Subquery(latest))

    def _decisions_save(self, groups: list[tuple[Reference, list[Entry]]]) -> None:
        by_candidate = {self.candidate_ids[reference]: group for reference, group in groups}
        with_a_past = IdList(id for id in by_candidate if id not in self.new_ids or id in self.rerated)
        decided = Candidate.objects.filter(id__in=with_a_past).with_decision()
        standing, protected, by_raters = {}, set(), set()
        for candidate_id, verdict_id, origin, is_imported in decided.values_list(
            "id", VERDICT, "decision__origin", "decision__round__is_imported"
        ):
            standing[candidate_id] = verdict_id
            if origin == Decision.Origin.ADJUDICATION or (origin != Decision.Origin.IMPORT and not is_imported):
                protected.add(candidate_id)
            elif origin != Decision.Origin.IMPORT:
                by_raters.add(candidate_id)
        waiting = Dispute.objects.open().filter(candidate__in=with_a_past)
        disputes = {dispute.candidate_id: dispute for dispute in waiting}
        in_app = waiting.filter(Q(opened_by__isnull=False) | ~Q(round__is_imported=True))
        protected |= set(in_app.values_list("candidate_id", flat=True))
        old_answers = answers_read(standing.values())
        ratings = ratings_of(self.round, with_a_past, self.codebook) if self.round else {}
        answers, unsettled = {}, []
        for id, group in by_candidate.items():
            old = old_answers[standing[id]] if id in standing else None
            if id in ratings:
                # An empty final cell leaves the word with the raters.
                group = [replace(entry, keys=frozenset(entry.bug)) for entry in group]
            counts = self.report.replaced, self.report.unchanged
            answer = self._revised(group, old, is_protected=id in protected, is_raters=id in by_raters)
            if id in by_raters and id in self.rerated:
                # The decision that it meets is this import's own.
                self.report.replaced, self.report.unchanged = counts
                self.report.added += 1
            if id in disputes and id in ratings and id not in protected:
                # The file's own last word settles what its raters have just disputed.
                answer = answer or (old if id in self.rerated else None)
                earlier = old.bugs if old and id not in self.rerated else ()
                settled = {key for bug in earlier for key in bug} | {key for entry in group for key in entry.bug}
                if answer:
                    answer, is_settled = with_agreed_labels(answer, settled, ratings[id])
                    unsettled += [] if is_settled else [disputes[id].again()]
            if answer:
                answers[id] = answer
        if self.dry_run and not self.round:
            # With no raters, nothing in the report depends on these rows.
            return
        verdict_ids = verdicts_create(list(answers.values()), self.codebook)
        rows = [(id, verdict_id, _note(by_candidate[id])) for id, verdict_id in zip(answers, verdict_ids, strict=True)]
        fields = ["candidate_id", "verdict_id", "reason"]
        decision_rows_append(fields, rows, origin="import", source_import_id=self.record.id)
        disputes_open(unsettled)


def _note(group: list[Entry]) -> str:
    return group[0].note if len(group) == 1 else "\n".join(dict.fromkeys(e.note for e in group if e.note))


def _imported_round_create(study: Study) -> Round:
    taken = set(study.rounds.values_list("name", flat=True))
    name = next(name for n in count(1) if (name := f"imported ({n})".removesuffix(" (1)")) not in taken)
    now = timezone.now()
    return study.rounds.create(
        name=name, is_imported=True, state=Round.State.CLOSED, opened_at=now, closed_at=now, codebook=[]
    )
