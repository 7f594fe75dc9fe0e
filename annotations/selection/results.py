"""What a rule takes of a study's scraped items. This is the slow part of a plan, and needs no lock."""

from collections import Counter, defaultdict
from typing import Any

from annotations.access.evidence import items_seen
from annotations.models import Study
from annotations.selection.outcomes import FILES_UNKNOWN, STANDS_IN, Outcome, Sieve, Step
from annotations.selection.rules import Rule
from bugstudy.database.bulk import IdList


class RuleResult:
    def __init__(self, study: Study, rule: Rule) -> None:
        rule.new_paths_check(study.selection)
        self._study, self.rule = study, rule
        # By item id.
        self.matches: dict[int, Outcome] = {}
        # All by project id.
        self.scraped: Counter[int] = Counter()
        self.left_out: dict[Step, Counter[int]] = defaultdict(Counter)
        self.taken: Counter[int] = Counter()
        self.found_by_description: Counter[int] = Counter()
        self.files_unknown: Counter[int] = Counter()
        self.stand_ins: Counter[int] = Counter()
        # Of the rule's kinds, state and windows, and those among them that were read from git alone.
        self.within: Counter[int] = Counter()
        self.without_labels: Counter[int] = Counter()

        self._projects = self._projects_read()
        sieve = Sieve(study, rule)
        self.backports = sieve.backports
        # Outcomes that differ only in their item are counted together.
        alike: dict[tuple[Any, ...], int] = defaultdict(int)
        for outcome in sieve:
            alike[outcome[1:]] += 1
            if outcome.matched:
                self.matches[outcome.item_id] = outcome
        for parts, count in alike.items():
            self._count(Outcome(0, *parts), count)

    def can_be_applied(self) -> bool:
        """Whether the projects and the backports in use are as they were, and the study still sees each item taken.

        Other changes to the evidence do not matter: they count as made after the rule was applied.
        """
        return (
            self._projects == self._projects_read()
            and self.backports.is_up_to_date()
            and items_seen(self._study).filter(id__in=IdList(self.matches)).count() == len(self.matches)
        )

    def _projects_read(self) -> set[tuple[Any, ...]]:
        return set(self._study.projects.values_list("id", "since", "until", "repositories"))

    def _count(self, outcome: Outcome, count: int) -> None:
        project_id = outcome.project_id
        self.scraped[project_id] += count
        (self.left_out[outcome.left_out] if outcome.left_out else self.taken)[project_id] += count
        self.found_by_description[project_id] += count if outcome.is_found_by_description else 0
        self.files_unknown[project_id] += count if FILES_UNKNOWN in outcome.matched else 0
        self.stand_ins[project_id] += count if STANDS_IN in outcome.matched else 0
        if outcome.left_out not in (Step.KIND, Step.STATE, Step.NO_DATE, Step.WINDOW, Step.PART):
            self.within[project_id] += count
            self.without_labels[project_id] += 0 if outcome.has_labels else count
