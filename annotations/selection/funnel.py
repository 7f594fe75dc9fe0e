"""From scraped items to bugs, with every reason for which one was left out."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Count, Sum

from annotations.models import Project, Study
from annotations.selection import plans
from annotations.selection.plans import Plan
from annotations.selection.rules import Step

SIGNS = {
    plans.REMOVED: -1,
    plans.ELSEWHERE: -1,
    plans.FROM_ELSEWHERE: 1,
    plans.BY_HAND: 1,
    plans.IMPORTED: 1,
    plans.KEPT: 1,
}


class Row(NamedTuple):
    name: str
    # One for each project. A step's counts carry their sign, and lead from the stage above to the stage below.
    counts: list[int]
    is_stage: bool

    @property
    def texts(self) -> list[str]:
        """The counts and their total, as they are printed."""
        return [
            f"{count:,}" if self.is_stage or not count else f"{count:+,}" for count in (*self.counts, sum(self.counts))
        ]


@dataclass
class Funnel:
    projects: list[Project]
    rows: list[Row] = field(default_factory=list)

    def stage(self, name: str, counts: Counter[int]) -> None:
        self.rows.append(Row(name, [counts[project.id] for project in self.projects], True))

    def step(self, name: str, counts: Counter[int], sign: int = -1) -> None:
        if any(counts.values()):
            self.rows.append(Row(name, [sign * counts[project.id] for project in self.projects], False))


def funnel_of_plan(study: Study, plan: Plan, *, as_applied: bool) -> Funnel:
    """Down to the selected items: as they will be once the plan is applied, or else as they stand."""
    funnel = Funnel(list(study.projects.all()))
    funnel.stage("Scraped", plan.scraped)
    for step in Step:
        funnel.step(step.value, plan.left_out[step])
    funnel.stage("Taken by the rule", plan.taken)
    for name, sign in SIGNS.items():
        funnel.step(name, plan.exceptions[name], sign)
    if not as_applied:
        pending = plan.selected.copy()
        pending.subtract(plan.selected_now)
        funnel.step("Waiting for the rule to be applied", pending)
    funnel.stage("Selected", plan.selected if as_applied else plan.selected_now)
    return funnel


def funnel_add_decisions(funnel: Funnel, study: Study) -> None:
    """On from the selected items to the bugs. These are results: check `figures_are_withheld` first."""
    undecided, duplicates, included, bugs = (Counter[int]() for _ in range(4))
    excluded: dict[str, Counter[int]] = defaultdict(Counter)
    groups = study.candidates.filter(is_selected=True).values_list("project_id", "decision__verdict__exclusion__name")
    for project_id, reason, items, decided, duplicate, bug_count in groups.annotate(
        Count("id"),
        Count("decision__verdict"),
        Count("decision__verdict__duplicate_of"),
        Sum("decision__verdict__bug_count", default=0),
    ):
        if reason is not None:
            excluded[reason][project_id] = items
            continue
        undecided[project_id], duplicates[project_id] = items - decided, duplicate
        included[project_id], bugs[project_id] = decided - duplicate, bug_count
    funnel.step("Not decided yet", undecided)
    for reason in sorted(excluded):
        funnel.step(f"Excluded: {reason}", excluded[reason])
    funnel.step("Duplicates of another item", duplicates)
    funnel.stage("Items with a bug", included)
    funnel.step("Further bugs in those items", bugs - included, 1)
    funnel.stage("Bugs", bugs)
