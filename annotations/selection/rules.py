"""The selection rule, and what it makes of each scraped item."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from datetime import date, datetime
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Q

from annotations.models import Project, Study, item_moment
from annotations.text import text_check
from bugstudy.analysis.codebook import name_key
from bugstudy.errors import Refusal
from scrapers.models import Item, ItemLink

MOST_TERMS = 200
LONGEST_TERM = 100

CHOICES = {
    "kinds": {"pull_request": "Pull requests", "issue": "Issues", "commit": "Commits without a pull request"},
    "state": {"landed": "Landed (for an issue: closed)", "closed": "Closed", "open": "Open", "any": "Any"},
    "date": {"landed": "Landed (for an issue: closed)", "closed": "Closed", "created": "Created"},
    "match": {"anywhere": "Anywhere", "word_start": "At a word's start"},
}


class Step(StrEnum):
    """Why the rule leaves an item out. The first that applies counts."""

    KIND = "Of another kind"
    STATE = "In another state"
    NO_DATE = "Without the date that the window needs"
    WINDOW = "Outside the window"
    LINKED_FIX = "Without a linked fix"
    EXCLUDED_LABEL = "With an excluded label"
    REQUIRED_LABEL = "Without a required label"
    KEYWORDS = "Without a keyword"


@dataclass(frozen=True)
class Rule:
    """`Study.selection`, checked. A key that is left out has its default."""

    kinds: tuple[str, ...] = ("pull_request",)
    state: str = "landed"
    date: str = "landed"
    linked_fix: bool = False
    keywords: tuple[str, ...] = ()
    match: str = "anywhere"
    required_labels: tuple[str, ...] = ()
    excluded_labels: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Rule":
        defaults = {field.name: field.default for field in fields(cls)}
        if unknown := data.keys() - defaults.keys():
            raise Refusal(f"A selection rule has no key {min(unknown)[:80]!r}. Its keys are: {', '.join(defaults)}.")
        values: dict[str, Any] = {key: _value_checked(key, value, defaults[key]) for key, value in data.items()}
        rule = cls(**values)
        if not rule.kinds:
            raise Refusal("Choose at least one kind of item.")
        if rule.state == "open" and rule.date != "created":
            raise Refusal(f"An open item has no {rule.date} date. Set the window by the date created.")
        if both := set(map(name_key, rule.required_labels)) & set(map(name_key, rule.excluded_labels)):
            raise Refusal(f"The label {min(both)!r} is both required and excluded. Take it off one list.")
        return rule

    def to_json(self) -> dict[str, Any]:
        return {key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()}

    @cached_property
    def _patterns(self) -> list[tuple[str, re.Pattern[str]]]:
        # Unlike \b, this takes an underscore for a gap between words, as in "test_fix".
        start = r"(?<![^\W_])" if self.match == "word_start" else ""
        return [(keyword, re.compile(start + re.escape(name_key(keyword)))) for keyword in self.keywords]

    def keywords_in(self, text: str) -> list[str]:
        text = name_key(text)
        return [keyword for keyword, pattern in self._patterns if pattern.search(text)]


def keywords_in_list(text: str) -> list[str]:
    """Keywords as people type or paste a list of them. A space is part of a keyword, as in "out of memory"."""
    return [keyword.strip().strip("\"'“”") for keyword in re.split(r"[,;\r\n]", text)]


def _value_checked(key: str, value: Any, default: Any) -> Any:
    if isinstance(default, tuple):
        if not isinstance(value, list | tuple) or not all(isinstance(term, str) for term in value):
            raise Refusal(f"The rule's {key} must be a list of text.")
        if len(value) > MOST_TERMS or any(len(term) > LONGEST_TERM for term in value):
            raise Refusal(f"The rule's {key} can hold {MOST_TERMS} entries of up to {LONGEST_TERM} characters each.")
        text_check("".join(value), f"The rule's list of {key}")
        value = tuple({name_key(term): term.strip() for term in value if term.strip()}.values())
    elif type(value) is not type(default):
        raise Refusal(f"The rule's {key} must be {'true or false' if isinstance(default, bool) else 'text'}.")
    if key in CHOICES and not set(value if isinstance(value, tuple) else [value]) <= CHOICES[key].keys():
        raise Refusal(f"The rule's {key} must be among: {', '.join(CHOICES[key])}.")
    return value


class _Evidence(NamedTuple):
    id: int
    repository_id: int
    kind: str
    state: str
    title: str
    labels: list[str]
    landed_at: datetime | None
    # The date that the rule goes by.
    moment: datetime | None

    def has_state(self, state: str) -> bool:
        is_closed = self.state == "closed" or self.landed_at is not None
        has_landed = is_closed if self.kind == "issue" else self.landed_at is not None
        return {"any": True, "open": not is_closed, "closed": is_closed, "landed": has_landed}[state]


class Outcome(NamedTuple):
    item_id: int
    project_id: int
    # One of the two is empty.
    left_out: Step | None
    matched: tuple[str, ...] = ()


def outcomes(study: Study, rule: Rule) -> Iterator[Outcome]:
    """One for each scraped item of the study's repositories. It goes to the first project whose window holds it."""
    projects = defaultdict(list)
    for project in study.projects.prefetch_related("repositories"):
        for repository in project.repositories.all():
            projects[repository.id].append(project)
    linked_ids = _ids_with_a_linked_fix(list(projects)) if rule.linked_fix else set()
    scraped = Item.objects.filter(repository__in=list(projects), scraped_at__isnull=False).order_by("id")
    rows = scraped.annotate(moment=item_moment(rule.date)).values_list(*_Evidence._fields)
    for item in map(_Evidence._make, rows.iterator(chunk_size=5000)):
        day, homes = item.moment.date() if item.moment else None, projects[item.repository_id]
        home = next((project for project in homes if _window_holds(project, day)), None)
        if item.kind not in rule.kinds:
            result: Step | tuple[str, ...] = Step.KIND
        elif not item.has_state(rule.state):
            result = Step.STATE
        elif home is None:
            result = Step.WINDOW if day else Step.NO_DATE
        elif rule.linked_fix and item.id not in linked_ids:
            result = Step.LINKED_FIX
        else:
            result = _match(rule, item)
        place = item.id, (home or homes[0]).id
        yield Outcome(*place, result) if isinstance(result, Step) else Outcome(*place, None, result)


def _window_holds(project: Project, day: date | None) -> bool:
    if day is None:
        return not project.since and not project.until
    return (project.since or day) <= day <= (project.until or day)


def _ids_with_a_linked_fix(repository_ids: list[int]) -> set[int]:
    """Issues that a landed change closes, and changes that close an issue."""
    links = ItemLink.objects.filter(
        Q(source__repository__in=repository_ids) | Q(target__repository__in=repository_ids),
        kind=ItemLink.Kind.CLOSES,
        source__kind__in=[Item.Kind.PULL_REQUEST, Item.Kind.COMMIT],
    ).exclude(target__kind=Item.Kind.PULL_REQUEST, target__scraped_at__isnull=False)
    fixed_ids = links.filter(source__landed_at__isnull=False).values_list("target_id", flat=True)
    return {*links.values_list("source_id", flat=True), *fixed_ids}


def _match(rule: Rule, item: _Evidence) -> Step | tuple[str, ...]:
    labels = {name_key(label): label for label in item.labels}
    if any(name_key(label) in labels for label in rule.excluded_labels):
        return Step.EXCLUDED_LABEL
    required = [f"has the label “{labels[key]}”" for key in map(name_key, rule.required_labels) if key in labels]
    if rule.required_labels and not required:
        return Step.REQUIRED_LABEL
    found = [f"“{keyword}” in the title" for keyword in rule.keywords_in(item.title)]
    found += [f"“{keyword}” in the label “{label}”" for label in item.labels for keyword in rule.keywords_in(label)]
    if rule.keywords and not found:
        return Step.KEYWORDS
    return (*found, *required, *["has a linked fix"] * rule.linked_fix) or ("of the chosen kind, state and dates",)
