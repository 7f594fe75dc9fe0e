"""What the selection rule makes of each scraped item."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime
from enum import StrEnum
from functools import cache, lru_cache
from itertools import islice, starmap
from typing import Any, NamedTuple

from django.db.models import F, Q, TextField, Value
from django.db.models.functions import Cast, Substr

from annotations.access.evidence import items_seen
from annotations.evidence.fixes.counting import fixes_of
from annotations.models import Project, Study, item_moment
from annotations.selection.backports import Backports
from annotations.selection.fields import fields_met
from annotations.selection.reports import ids_with_a_linked_fix
from annotations.selection.rules import Rule
from annotations.selection.words import Words
from bugstudy.analysis.codebook import name_key
from bugstudy.database.bulk import IdList, raw_rows
from scrapers.items.fields import tracker_fields
from scrapers.items.paths import path_matcher
from scrapers.items.records import has_cut_files
from scrapers.models import ChangedFile, Item

ITEMS_AT_ONCE = 900
# Among the reasons for which a candidate matched.
FILES_UNKNOWN = "not screened by path, as its files are unknown"
STANDS_IN = "a backport that counts in place of its original"


class Step(StrEnum):
    """Why the rule leaves an item out. The first that applies counts."""

    KIND = "Of another kind"
    STATE = "In another state"
    NO_DATE = "Without the date that the window needs"
    WINDOW = "Outside the window"
    PART = "Commits inside a pull request"
    REPRESENTED = "Pull requests of which the study already holds a commit"
    BACKPORT = "Backports, counted with their original"
    LINKED_FIX = "Without a linked fix"
    EXCLUDED_FIELD = "With an excluded value in a field"
    REQUIRED_FIELD = "Without a required value in a field"
    EXCLUDED_LABEL = "With an excluded label"
    REQUIRED_LABEL = "Without a required label"
    KEYWORDS = "Without a keyword"
    CANCELLED = "With a keyword only inside a cancelling word"
    EXCLUDED_WORD = "With an excluded word in the title"
    AUTHOR = "By a bot or an excluded author"
    PATHS = "Changing only excluded paths"


# The steps that guess whether an item fixes a bug, so that a recall round checks them. Rounds store these keys.
GUESSES = {
    "keywords": Step.KEYWORDS,
    "cancelling_words": Step.CANCELLED,
    "excluded_words": Step.EXCLUDED_WORD,
    "authors": Step.AUTHOR,
    "paths": Step.PATHS,
}


class Outcome(NamedTuple):
    item_id: int
    project_id: int
    # One of the two is empty.
    left_out: Step | None
    matched: tuple[str, ...] = ()
    is_found_by_description: bool = False
    # Git history has no labels.
    has_labels: bool = True


class _Labels(NamedTuple):
    """What the rule makes of an item's labels."""

    is_excluded: bool
    # Both are reasons for taking the item.
    required: list[str]
    keywords: list[str]
    has_cancelled: bool


def outcomes(study: Study, rule: Rule) -> Iterator[Outcome]:
    """One for each scraped item of the study's repositories. It goes to the first project whose window holds it."""
    return iter(Sieve(study, rule))


class Sieve:
    def __init__(self, study: Study, rule: Rule) -> None:
        self._study, self._rule, self._words = study, rule, Words(rule)
        # Many items have the same day, labels or fields, so each such case is judged once.
        self._place = cache(self._place_find)
        self._labels, self._fields = cache(self._labels_judge), lru_cache(10_000)(self._fields_judge)
        self._field_reasons = [f"{tracker_fields()[key].label.lower()} as required" for key, _ in rule.required_fields]
        self._projects = defaultdict(list)
        for project in study.projects.prefetch_related("repositories"):
            for repository in project.repositories.all():
                self._projects[repository.id].append(project)
        self._items = items_seen(study).filter(repository__in=list(self._projects)).order_by("id")
        own = self._items.filter(kind__in=rule.kinds).values_list("id", flat=True)
        self._linked_ids = ids_with_a_linked_fix(study, list(own)) if rule.linked_fix else set()
        self.backports = Backports(study, list(self._projects), self._moments_within)

    def __iter__(self) -> Iterator[Outcome]:
        found = starmap(self._outcome, self._evidence())
        if not self._rule.screens_paths:
            yield from found
            return
        is_excluded = path_matcher(self._rule.excluded_path_sets, self._rule.excluded_paths)
        while batch := list(islice(found, ITEMS_AT_ONCE)):
            yield from _screened_by_path(self._study, batch, is_excluded)

    def _place_columns(self) -> list[Any]:
        """The arguments of `_place`. The day is that of the date that the rule goes by."""
        day = Substr(Cast(item_moment(self._rule.date), TextField()), 1, 10)
        return ["repository_id", "kind", "state", Q(landed_at__isnull=False), day]

    def _evidence(self) -> Iterator[tuple[Any, ...]]:
        """The arguments of `_outcome`. Text that the rule does not look at is left empty."""
        rule = self._rule
        description = F("body") if rule.search_descriptions else Value("")
        fields = Cast("fields", TextField()) if rule.required_fields or rule.excluded_fields else Value("{}")
        texts = ["title", description, "author", Cast("labels", TextField()), fields]
        return raw_rows(self._items.values_list("id", *texts, "is_from_tracker", "part_of", *self._place_columns()))

    def _moments_within(self, item_ids: Iterable[int]) -> dict[int, datetime | None]:
        """The dates of those items that are of the rule's kinds, state and windows."""
        items = self._items.filter(id__in=IdList(item_ids))
        rows = items.values_list("id", item_moment(self._rule.date), *self._place_columns())
        return {id: moment for id, moment, *place in rows if not self._place(*place)[1]}

    def _place_find(
        self, repository_id: int, kind: str, state: str, has_landed: bool, day: str | None
    ) -> tuple[int, Step | None]:
        """The id of an item's project, and the step that leaves it out for its kind, state or date."""
        homes, as_date = self._projects[repository_id], date.fromisoformat(day) if day else None
        home = next((project for project in homes if _window_holds(project, as_date)), None)
        if kind not in self._rule.kinds:
            return (home or homes[0]).id, Step.KIND
        is_closed = state == "closed" or has_landed
        has_landed = is_closed if kind == "issue" else has_landed
        if not {"any": True, "open": not is_closed, "closed": is_closed, "landed": has_landed}[self._rule.state]:
            return (home or homes[0]).id, Step.STATE
        return (home.id, None) if home else (homes[0].id, Step.WINDOW if day else Step.NO_DATE)

    def _labels_judge(self, as_json: str) -> _Labels:
        rule, labels = self._rule, json.loads(as_json)
        by_key, found = (
            {name_key(label): label for label in labels},
            {each: self._words.search(each) for each in labels},
        )
        return _Labels(
            any(name_key(label) in by_key for label in rule.excluded_labels),
            [f"has the label “{by_key[key]}”" for key in map(name_key, rule.required_labels) if key in by_key],
            [f"“{keyword}” in the label “{label}”" for label, each in found.items() for keyword in each.keywords],
            any(each.has_cancelled for each in found.values()),
        )

    def _fields_judge(self, as_json: str) -> Step | None:
        fields = json.loads(as_json)
        if any(fields_met(self._rule.excluded_fields, fields)):
            return Step.EXCLUDED_FIELD
        return None if all(fields_met(self._rule.required_fields, fields)) else Step.REQUIRED_FIELD

    def _outcome(
        self,
        id: int,
        title: str,
        description: str,
        author: str,
        labels_json: str,
        fields_json: str,
        is_from_tracker: bool,
        part_of: int | None,
        *place: Any,
    ) -> Outcome:
        rule, words, labels = self._rule, self._words, self._labels(labels_json)
        (project_id, step), has_labels = self._place(*place), bool(is_from_tracker)
        if step := step or self._barred(id, part_of, fields_json, labels):
            return Outcome(id, project_id, step, (), False, has_labels)

        in_title = words.search(title)
        found, has_cancelled = labels.keywords, in_title.has_cancelled or labels.has_cancelled
        is_by_description = False
        if in_title.keywords:
            found = [f"“{keyword}” in the title" for keyword in in_title.keywords] + found
        elif description and not found:
            in_description = words.search_description(description)
            found = [f"“{keyword}” in the description" for keyword in in_description.keywords]
            is_by_description, has_cancelled = bool(found), has_cancelled or in_description.has_cancelled
        if rule.keywords and not found:
            step = Step.CANCELLED if has_cancelled else Step.KEYWORDS
        elif words.excludes_title(title):
            step = Step.EXCLUDED_WORD
        elif words.excludes_author(author):
            step = Step.AUTHOR
        matched = () if step else self._reasons(id, [*found, *labels.required])
        return Outcome(id, project_id, step, matched, is_by_description, has_labels)

    def _reasons(self, item_id: int, found: list[str]) -> tuple[str, ...]:
        reasons = [*found, *self._field_reasons, *(["has a linked fix"] if self._rule.linked_fix else [])]
        stands_in = [STANDS_IN] if item_id in self.backports.stand_in_ids else []
        return (*(reasons or ["of the chosen kind, state and dates"]), *stands_in)

    def _barred(self, item_id: int, part_of: int | None, fields_json: str, labels: _Labels) -> Step | None:
        if part_of:
            return Step.PART
        if item_id in self.backports.represented_ids:
            return Step.REPRESENTED
        if item_id in self.backports.repeat_ids:
            return Step.BACKPORT
        if self._rule.linked_fix and item_id not in self._linked_ids:
            return Step.LINKED_FIX
        if step := self._fields(fields_json):
            return step
        if labels.is_excluded:
            return Step.EXCLUDED_LABEL
        return Step.REQUIRED_LABEL if self._rule.required_labels and not labels.required else None


def _window_holds(project: Project, day: date | None) -> bool:
    if day is None:
        return not project.since and not project.until
    return (project.since or day) <= day <= (project.until or day)


def _has_all_files(item: Item) -> bool:
    """Given that it lists any. Git has the last word on files."""
    return item.is_from_git or not (item.details_are_due or has_cut_files(item.withheld))


def _screened_by_path(study: Study, batch: list[Outcome], is_excluded: Callable[[str], bool]) -> Iterator[Outcome]:
    """One file of its fix outside the excluded paths keeps an item. Only a whole list of files can leave it out."""
    fixes = fixes_of(study.id, [each.item_id for each in batch if each.matched])
    change_ids = IdList(fix.item_id for own in fixes.values() for fix in own if fix.item_id)
    rows = Item.objects.filter(id__in=change_ids).only("is_from_git", "details_are_due", "withheld")
    whole_ids = {item.id for item in rows if _has_all_files(item)}
    listed_ids, kept_ids = set(), set()
    for item_id, *paths in ChangedFile.objects.filter(item__in=change_ids).values_list(
        "item_id", "filename", "previous_filename"
    ):
        listed_ids.add(item_id)
        if item_id not in kept_ids and not all(is_excluded(path) for path in paths if path):
            kept_ids.add(item_id)
    whole_ids &= listed_ids
    for outcome in batch:
        own_ids = {fix.item_id for fix in fixes.get(outcome.item_id, ())}
        if not own_ids or not own_ids.isdisjoint(kept_ids):
            yield outcome
        elif own_ids <= whole_ids:
            yield outcome._replace(left_out=Step.PATHS, matched=())
        else:
            yield outcome._replace(matched=(*outcome.matched, FILES_UNKNOWN))
