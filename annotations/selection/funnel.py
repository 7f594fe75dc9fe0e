"""From scraped items to bugs, with every reason for which one was left out."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from annotations.access.blindness import decided_items
from annotations.access.viewer import Viewer
from annotations.models import VERDICT, Project, Study
from annotations.selection import plans
from annotations.selection.outcomes import Step
from annotations.selection.plans import Plan
from annotations.selection.reports import report_fixes

BY_DESCRIPTION = "With a keyword only in the description"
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
    # By project id, of the selected items.
    reports: Counter[int] = field(default_factory=Counter)
    reports_with_a_fix: Counter[int] = field(default_factory=Counter)
    # The decided items that wait for adjudication too, as on one of their labels.
    also_waiting: int = 0

    @property
    def report_rows(self) -> list[Row]:
        """How many of the selected reports have a fix. These are no steps: a report counts with or without one."""
        counts = {"Selected reports": self.reports, "Reports with a fix": self.reports_with_a_fix}
        rows = [Row(name, [each[project.id] for project in self.projects], True) for name, each in counts.items()]
        return rows if self.reports else []

    def stage(self, name: str, counts: Counter[int]) -> None:
        self.rows.append(Row(name, [counts[project.id] for project in self.projects], True))

    def step(self, name: str, counts: Counter[int], sign: int = -1) -> None:
        if any(counts.values()):
            self.rows.append(Row(name, [sign * counts[project.id] for project in self.projects], False))


def funnel_of_plan(study: Study, plan: Plan, *, as_applied: bool) -> Funnel:
    """Down to the selected items: as they will be once the plan is applied, or else as they stand."""
    funnel = Funnel(list(study.projects.all()))
    funnel.stage("Scraped", plan.result.scraped)
    for step in Step:
        if step == Step.KEYWORDS:
            funnel.step(step.value, plan.result.left_out[step] + plan.result.found_by_description)
            funnel.step(BY_DESCRIPTION, plan.result.found_by_description, 1)
        else:
            funnel.step(step.value, plan.result.left_out[step])
    funnel.stage("Taken by the rule", plan.result.taken)
    for name, sign in SIGNS.items():
        funnel.step(name, plan.exceptions[name], sign)
    if not as_applied:
        pending = plan.selected.copy()
        pending.subtract(plan.selected_now)
        funnel.step("Waiting for the rule to be applied", pending)
    funnel.stage("Selected", plan.selected if as_applied else plan.selected_now)
    places = plan.places if as_applied else plan.places_now
    for item_id, fixes in report_fixes(study, places).items():
        funnel.reports[places[item_id]] += 1
        funnel.reports_with_a_fix[places[item_id]] += bool(fixes)
    return funnel


def funnel_add_decisions(funnel: Funnel, viewer: Viewer) -> None:
    """On from the selected items to the bugs."""
    decided, study = decided_items(viewer), viewer.study
    included, bugs = decided.with_bugs().count_by("project_id"), decided.bugs_by_project()
    excluded: dict[str, Counter[int]] = defaultdict(Counter)
    for (project_id, reason), count in decided.excluded().count_by("project_id", f"{VERDICT}__exclusion__name").items():
        excluded[reason][project_id] = count
    undecided = study.candidates.selected().undecided()
    funnel.step("Not decided yet", undecided.undisputed().count_by("project_id"))
    funnel.step("Waiting for adjudication", undecided.disputed().count_by("project_id"))
    for reason in sorted(excluded):
        funnel.step(f"Excluded: {reason}", excluded[reason])
    funnel.step("Duplicates of another item", decided.duplicates().count_by("project_id"))
    funnel.stage("Items with a bug", included)
    funnel.step("Further bugs in those items", bugs - included, 1)
    funnel.stage("Bugs", bugs)
    funnel.also_waiting = decided.disputed().count()
