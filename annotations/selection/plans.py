"""What applying a rule would change. The preview, the funnel and the change itself all read this one plan."""

import json
from collections import Counter, defaultdict
from functools import cache
from typing import NamedTuple

from django.db.models import TextField
from django.db.models.functions import Cast

from annotations.models import Candidate, Study
from annotations.selection.outcomes import Outcome
from annotations.selection.results import RuleResult
from annotations.selection.rules import Rule
from annotations.selection.use import candidates_in_use
from bugstudy.database.bulk import raw_rows

# Rows of the funnel between the rule's result and the selection.
BY_HAND = "Added by hand"
IMPORTED = "Imported, though the rule does not take them"
KEPT = "Kept, as they are in a round or decided"
REMOVED = "Removed by hand"
FROM_ELSEWHERE = "Counted here by hand or import, not in the rule's project"
ELSEWHERE = "Counted in another project by hand or import"

FOLLOW_THE_RULE = (Candidate.Origin.RULE, Candidate.Origin.RECALL)


class Standing(NamedTuple):
    """The part of a candidate that a rule may set."""

    project_id: int
    matched: tuple[str, ...] | None
    is_selected: bool


def _standing(project_id: int, matched_json: str | None, is_selected: bool) -> Standing:
    matched = json.loads(matched_json or "null")
    return Standing(project_id, None if matched is None else tuple(matched), bool(is_selected))


class Plan:
    def __init__(self, study: Study, rule: Rule | RuleResult) -> None:
        """Compare the study's candidates with what a rule takes, which may have been worked out before."""
        self.result = RuleResult(study, rule) if isinstance(rule, Rule) else rule
        self.rule = self.result.rule
        self.new: list[Outcome] = []
        self.changed: dict[Standing, list[int]] = defaultdict(list)
        self.deleted_ids: list[int] = []
        # Left behind by an import that was undone, which is nobody's choice against them. They become the rule's.
        self.revived_ids: list[int] = []
        self.added_count = self.dropped_count = self.moved_count = 0
        # By the name of the funnel's row, and then by project id.
        self.exceptions: dict[str, Counter[int]] = defaultdict(Counter)
        # By item id, the project of each selected item: as it will be, and as it is.
        self.places: dict[int, int] = {}
        self.places_now: dict[int, int] = {}

        taken, matched_text = dict(self.result.matches), Cast("matched", TextField())
        columns = "id", "item_id", "origin", "reason", "is_undone", "project_id", matched_text, "is_selected"
        rows = list(raw_rows(study.candidates.values_list(*columns)))
        self._use = candidates_in_use(study, [row[0] for row in rows if row[1] not in taken])
        standing_of = cache(_standing)
        for candidate_id, item_id, origin, reason, is_undone, project_id, matched, is_selected in rows:
            now = standing_of(project_id, matched, is_selected)
            found = taken.pop(item_id, None)
            if found and is_undone:
                self.revived_ids.append(candidate_id)
                origin, reason = Candidate.Origin.RULE, ""
            then = self._place(candidate_id, now, found, origin, bool(reason))
            if is_selected:
                self.places_now[item_id] = project_id
            if then and then.is_selected:
                self.places[item_id] = then.project_id
        self.new = list(taken.values())
        self.added_count += len(self.new)
        self.places |= {outcome.item_id: outcome.project_id for outcome in self.new}
        # By project id: as it will be, and as it is.
        self.selected, self.selected_now = Counter(self.places.values()), Counter(self.places_now.values())

    @property
    def selected_count(self) -> int:
        return self.selected.total()

    @property
    def remarks(self) -> list[str]:
        remarks = {
            "No longer taken by the rule, but kept as they are in a round or decided: {:,}. "
            "To leave one out of the findings, remove it by hand.": self.exceptions[KEPT].total(),
            "Moved to another project, with any labels: {:,}.": self.moved_count,
        }
        return [text.format(count) for text, count in remarks.items() if count] + self.backport_remarks

    @property
    def backport_remarks(self) -> list[str]:
        text = (
            "Backports that are taken in place of their original, because it is outside the window or not scraped, "
            f"or because the backport is already in the study: {self.result.stand_ins.total():,}."
        )
        return [text] if self.result.stand_ins.total() else []

    @property
    def summary(self) -> str:
        counts = f"{self.selected_count:,} selected: {self.added_count:,} new, {self.dropped_count:,} dropped."
        return " ".join([counts, *self.remarks])

    @property
    def changes_anything(self) -> bool:
        return bool(self.new or self.changed or self.deleted_ids)

    def _place(
        self, candidate_id: int, now: Standing, outcome: Outcome | None, origin: str, is_by_hand: bool
    ) -> Standing | None:
        """Count a candidate, and return how it will stand. None where the rule drops it."""
        follows_rule = origin in FOLLOW_THE_RULE
        if not (outcome or is_by_hand or candidate_id in self._use.by_people) and origin == Candidate.Origin.RULE:
            self.dropped_count += now.is_selected
            if candidate_id not in self._use.by_models:
                self.deleted_ids.append(candidate_id)
            elif now != (set_aside := Standing(now.project_id, None, False)):
                self.changed[set_aside].append(candidate_id)
            return None
        project_id = outcome.project_id if outcome and follows_rule else now.project_id
        is_selected = now.is_selected or bool(outcome and not is_by_hand)
        then = Standing(project_id, outcome.matched if outcome else None, is_selected)
        if then != now:
            self.changed[then].append(candidate_id)
        self.added_count += is_selected and not now.is_selected
        self.moved_count += project_id != now.project_id

        if outcome and not is_selected:
            self.exceptions[REMOVED][outcome.project_id] += 1
        elif outcome and outcome.project_id != project_id:
            self.exceptions[ELSEWHERE][outcome.project_id] += 1
            self.exceptions[FROM_ELSEWHERE][project_id] += 1
        elif is_selected and not outcome:
            is_by_hand = is_by_hand or origin == Candidate.Origin.HAND
            self.exceptions[BY_HAND if is_by_hand else KEPT if follows_rule else IMPORTED][project_id] += 1
        return then
