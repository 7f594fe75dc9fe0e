"""What applying a rule would change. The preview, the funnel and the change itself all read this one plan."""

from collections import Counter, defaultdict
from typing import NamedTuple

from django.db.models import PROTECT

from annotations.models import Candidate, Study
from annotations.selection.rules import Outcome, Rule, Step, outcomes

# Rows of the funnel between the rule's result and the selection.
BY_HAND = "Added by hand"
IMPORTED = "Imported, though the rule does not take them"
KEPT = "Kept, as they are in a round or decided"
REMOVED = "Removed by hand"
FROM_ELSEWHERE = "Counted here by hand or import, not in the rule's project"
ELSEWHERE = "Counted in another project by hand or import"


class Standing(NamedTuple):
    """The part of a candidate that a rule may set."""

    project_id: int
    matched: tuple[str, ...] | None
    is_selected: bool


class Plan:
    def __init__(self, study: Study, rule: Rule) -> None:
        self.new: list[Outcome] = []
        self.changed: dict[Standing, list[int]] = defaultdict(list)
        self.dropped_ids: list[int] = []
        # Left behind by an import that was undone, which is nobody's choice against them. They become the rule's.
        self.revived_ids: list[int] = []
        self.added_count = self.moved_count = 0
        # All by project id. `selected` is as it will be, `selected_now` as it is.
        self.scraped: Counter[int] = Counter()
        self.left_out: dict[Step, Counter[int]] = defaultdict(Counter)
        self.taken: Counter[int] = Counter()
        self.exceptions: dict[str, Counter[int]] = defaultdict(Counter)
        self.selected: Counter[int] = Counter()
        self.selected_now: Counter[int] = Counter()

        taken = {}
        for outcome in outcomes(study, rule):
            self.scraped[outcome.project_id] += 1
            (self.left_out[outcome.left_out] if outcome.left_out else self.taken)[outcome.project_id] += 1
            if outcome.matched:
                taken[outcome.item_id] = outcome
        in_use_ids = _ids_in_use(study)
        rows = study.candidates.values_list(
            "id", "item_id", "origin", "reason", "project_id", "matched", "is_selected", "is_undone"
        )
        for candidate_id, item_id, origin, reason, project_id, matched, is_selected, is_undone in rows.iterator(5000):
            now = Standing(project_id, None if matched is None else tuple(matched), is_selected)
            found = taken.pop(item_id, None)
            if found and is_undone:
                self.revived_ids.append(candidate_id)
                origin, reason = Candidate.Origin.RULE, ""
            self._place(candidate_id, now, found, origin, bool(reason), candidate_id in in_use_ids)
        self.new = list(taken.values())
        self.added_count += len(self.new)
        self.selected.update(outcome.project_id for outcome in self.new)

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
        return [text.format(count) for text, count in remarks.items() if count]

    @property
    def summary(self) -> str:
        counts = f"{self.selected_count:,} selected: {self.added_count:,} new, {len(self.dropped_ids):,} dropped."
        return " ".join([counts, *self.remarks])

    @property
    def changes_anything(self) -> bool:
        return bool(self.new or self.changed or self.dropped_ids)

    def _place(
        self, candidate_id: int, now: Standing, outcome: Outcome | None, origin: str, is_by_hand: bool, is_in_use: bool
    ) -> None:
        self.selected_now[now.project_id] += now.is_selected
        follows_rule = origin in (Candidate.Origin.RULE, Candidate.Origin.RECALL)
        if origin == Candidate.Origin.RULE and not (outcome or is_by_hand or is_in_use):
            self.dropped_ids.append(candidate_id)
            return
        project_id = outcome.project_id if outcome and follows_rule else now.project_id
        is_selected = now.is_selected or bool(outcome and not is_by_hand)
        then = Standing(project_id, outcome.matched if outcome else None, is_selected)
        if then != now:
            self.changed[then].append(candidate_id)
        self.added_count += is_selected and not now.is_selected
        self.moved_count += project_id != now.project_id
        self.selected[project_id] += is_selected

        if outcome and not is_selected:
            self.exceptions[REMOVED][outcome.project_id] += 1
        elif outcome and outcome.project_id != project_id:
            self.exceptions[ELSEWHERE][outcome.project_id] += 1
            self.exceptions[FROM_ELSEWHERE][project_id] += 1
        elif is_selected and not outcome:
            is_by_hand = is_by_hand or origin == Candidate.Origin.HAND
            self.exceptions[BY_HAND if is_by_hand else KEPT if follows_rule else IMPORTED][project_id] += 1


def _ids_in_use(study: Study) -> set[int]:
    """Candidates on which someone's work hangs: assignments, decisions, disputes, or a duplicate's reference."""
    ids: set[int] = set()
    for relation in Candidate._meta.get_fields(include_hidden=True):
        if getattr(relation, "on_delete", None) is PROTECT:
            name = relation.remote_field.name  # type: ignore[union-attr]
            rows = relation.related_model._base_manager.filter(**{f"{name}__study": study})  # type: ignore[union-attr]
            ids.update(rows.values_list(name, flat=True).distinct())
    return ids
