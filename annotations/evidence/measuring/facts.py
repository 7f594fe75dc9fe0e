"""What the evidence says of some candidates. Each part is read when it is first needed, in a fixed number of queries.

A candidate that the evidence says nothing about is absent from that part. Nothing stands in for it.
"""

import operator
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Case, Count, Expression, IntegerField, Max, Q, Value, When
from django.db.models.functions import Length, Replace

from annotations.access.evidence import comments_seen, shared_id
from annotations.evidence.fixes.counting import Fix, fixes_of
from annotations.evidence.fixes.stated import CHANGE_KINDS, reports_of
from annotations.models import Candidate, CandidateQuerySet, CarriedFacts
from bugstudy.database.bulk import IdList
from scrapers.items.records import BINARY, has_cut_files
from scrapers.models import ChangedFile, Item

NUMBERS = ("days_to_fix", "days_open", "days_to_land", "comments", "people")
SECONDS_A_DAY = 86_400
# A line of a hunk's body begins with a space, a sign or a backslash, so only headings begin with "@@".
HUNKS = Case(
    When(patch__gt="", then=Length("patch") - Length(Replace("patch", Value("\n@@"), Value("\n@"))) + 1),
    output_field=IntegerField(),
)


class File(NamedTuple):
    path: str
    status: str
    # It has no lines to count. For any other file, None below is unknown.
    is_binary: bool
    additions: int | None
    deletions: int | None
    hunks: int | None

    @property
    def lines(self) -> int | None:
        return None if self.additions is None or self.deletions is None else self.additions + self.deletions


class Source(NamedTuple):
    id: int
    kind: str
    created_at: datetime | None
    landed_at: datetime | None
    is_from_git: bool
    is_from_tracker: bool
    details_are_due: bool
    withheld: list[str]
    author: str

    @property
    def has_whole_discussion(self) -> bool:
        is_read = self.is_from_tracker and not self.details_are_due and self.kind != Item.Kind.COMMIT
        return is_read and all(has_cut_files([note]) for note in self.withheld)


def _days(start: datetime | None, end: datetime | None) -> float | None:
    """An issue that was opened after its fix landed is no report of the bug."""
    return round((end - start).total_seconds() / SECONDS_A_DAY, 3) if start and end and start <= end else None


def _known(values: Iterable[tuple[int, float | None]]) -> dict[int, float]:
    return {id: value for id, value in values if value is not None}


class Facts:
    """Every part is by candidate id."""

    def __init__(self, study_id: int, candidate_ids: Collection[int]) -> None:
        self.study_id = study_id
        self._candidate_ids = candidate_ids

    @cached_property
    def _candidates(self) -> CandidateQuerySet:
        return Candidate.objects.filter(study=self.study_id, id__in=IdList(self._candidate_ids))

    @cached_property
    def _rows(self) -> list[tuple[int, int, Source]]:
        """Each candidate's id, the id by which links know its item, and the item."""
        rows = self._candidates.values_list("id", shared_id("item__"), *(f"item__{name}" for name in Source._fields))
        return [(id, linked_id, Source(*item)) for id, linked_id, *item in rows]

    @cached_property
    def carried(self) -> dict[int, dict[str, Any]]:
        """A package's word stands until the item is scraped. That does not show a fix that was private."""
        stands = Q(candidate__item__scraped_at=None) | Q(facts__has_key="measured")
        rows = CarriedFacts.objects.filter(stands, candidate__in=self._candidates)
        return dict(rows.values_list("candidate_id", "facts"))

    @cached_property
    def fixes(self) -> dict[int, list[Fix]]:
        found = fixes_of(self.study_id, [item.id for _, _, item in self._rows])
        return {id: found[item.id] for id, _, item in self._rows}

    @cached_property
    def _fixes(self) -> dict[int, list[Source]]:
        """Of the candidates whose every fix can be read. An import may have given a report's paths without its fix."""
        items = {item.id: item for _, _, item in self._rows}
        other_ids = {fix.item_id for fixes in self.fixes.values() for fix in fixes if fix.item_id} - items.keys()
        others = Item.objects.filter(id__in=IdList(other_ids)).values_list(*Source._fields) if other_ids else ()
        items |= {row[0]: Source(*row) for row in others}
        found = {}
        for id, _, item in self._rows:
            if self.fixes[id] and all(fix.item_id for fix in self.fixes[id]):
                found[id] = [items[fix.item_id or 0] for fix in self.fixes[id]]
            elif not item.is_from_git and not item.is_from_tracker and not any(fix.item_id for fix in self.fixes[id]):
                found[id] = [item]
        return found

    @cached_property
    def files(self) -> dict[int, list[File]]:
        """A file that two fixes of one issue change is listed twice. Its hunks are not counted."""
        return self._files(hunk_count=Value(None, IntegerField()))

    @cached_property
    def files_with_hunks(self) -> dict[int, list[File]]:
        """Counting hunks reads the patches."""
        return self._files(hunk_count=HUNKS)

    def _files(self, hunk_count: Expression) -> dict[int, list[File]]:
        stored = defaultdict(list)
        rows = ChangedFile.objects.filter(item__in=IdList(fix.id for fixes in self._fixes.values() for fix in fixes))
        for item_id, path, status, note, added, deleted, hunks in rows.order_by("id").values_list(
            *("item_id", "filename", "status", "patch_note", "additions", "deletions"),
            hunk_count,
        ):
            # A package keeps no notes, and there only the lack of counts tells a binary file.
            is_binary = note == BINARY or (added is None and not note)
            stored[item_id].append(File(path, status, is_binary, added, deleted, 0 if added == deleted == 0 else hunks))
        return {
            id: [file for fix in fixes for file in stored[fix.id]]
            for id, fixes in self._fixes.items()
            if all(fix.is_from_git or (stored[fix.id] and not has_cut_files(fix.withheld)) for fix in fixes)
        } | {id: [File(*file) for file in facts["files"]] for id, facts in self.carried.items() if "files" in facts}

    @cached_property
    def fields(self) -> dict[int, dict[str, list[str]]]:
        """The values of the tracker's fields, such as the priority, by key."""
        scraped = {id: fields for id, fields in self._candidates.values_list("id", "item__fields") if fields}
        return {id: facts["fields"] for id, facts in self.carried.items() if "fields" in facts} | scraped

    def number(self, name: str) -> dict[int, float]:
        """`name` is one of `NUMBERS`."""
        carried = {id: facts[name] for id, facts in self.carried.items() if name in facts}
        return dict(getattr(self, f"_{name}")) | carried

    @cached_property
    def _days_to_land(self) -> dict[int, float]:
        return _known(
            (id, _days(fixes[0].created_at, fixes[0].landed_at))
            for id, fixes in self._fixes.items()
            if [fix.kind for fix in fixes] == [Item.Kind.PULL_REQUEST]
        )

    @cached_property
    def _days_to_fix(self) -> dict[int, float]:
        reports = reports_of(
            self.study_id, [linked_id for _, linked_id, item in self._rows if item.kind in CHANGE_KINDS]
        )
        named = Item.objects.filter(id__in=IdList(id for ids in reports.values() for id in ids), kind=Item.Kind.ISSUE)
        created = dict(named.values_list("id", "created_at"))
        days = []
        for id, linked_id, item in self._rows:
            opened: list[Any] = [created[each] for each in reports.get(linked_id, ()) if each in created]
            opened = opened if item.kind in CHANGE_KINDS else [item.created_at]
            landed: list[Any] = [fix.landed_at for fix in self._fixes.get(id, ()) if fix.kind in CHANGE_KINDS]
            # An issue that is not scraped yet may be the earliest.
            if opened and landed and None not in opened + landed:
                days.append((id, _days(min(opened), max(landed))))
        return _known(days)

    @cached_property
    def _days_open(self) -> dict[int, float]:
        """A scrape leaves an unchanged issue alone, so each counts as open up to its repository's latest news."""
        issues = self._candidates.filter(item__kind=Item.Kind.ISSUE, item__scraped_at__isnull=False)
        seen = dict(issues.order_by().values_list("item__repository").annotate(Max("item__scraped_at")))
        rows = issues.filter(item__state="open").values_list("id", "item__created_at", "item__repository")
        return _known((id, _days(opened, seen[place])) for id, opened, place in rows if id not in self._days_to_fix)

    @cached_property
    def _voices(self) -> dict[int, dict[str, int]]:
        """Each account's number of comments. A review with no text is no comment. Deleted accounts are all ""."""
        items = {item.id: (id, item.author) for id, _, item in self._rows if item.has_whole_discussion}
        voices = {id: {author: 0} for id, author in items.values()}
        comments = comments_seen(self.study_id).filter(item__in=IdList(items)).values_list("item_id", "author")
        for item_id, author, count in comments.annotate(written=Count("id", filter=~Q(body=""))):
            voices[items[item_id][0]][author] = count
        return {id: {name: n for name, n in each.items() if not name.endswith("[bot]")} for id, each in voices.items()}

    @property
    def _comments(self) -> dict[int, float]:
        return {id: sum(voices.values()) for id, voices in self._voices.items()}

    @property
    def _people(self) -> dict[int, float]:
        return {id: len(voices) for id, voices in self._voices.items()}

    def to_json(self) -> dict[int, dict[str, Any]]:
        """As `CarriedFacts` keeps them. They name no person, and hold no text but paths and the values of fields."""
        facts: dict[int, dict[str, Any]] = defaultdict(dict)
        for id, files in self.files_with_hunks.items():
            facts[id]["files"] = list(map(list, files))
        for id, fields in self.fields.items():
            facts[id]["fields"] = fields
        for name in NUMBERS:
            for id, value in self.number(name).items():
                facts[id][name] = value
        for id, carried in self.carried.items():
            if "measured" in carried:
                facts[id]["measured"] = carried["measured"]
        return dict(facts)


def carried_check(facts: Any) -> None:
    """A package is a stranger's file. Raises ValueError or TypeError."""

    def is_amount(value: Any) -> bool:
        return type(value) in (int, float) and 0 <= value < 2**53

    files = [File(*file) for file in dict(facts).get("files", [])]
    amounts = [value for file in files for value in (file.additions, file.deletions, file.hunks) if value is not None]
    amounts += [facts[name] for name in NUMBERS if name in facts]
    for value in dict(facts.get("measured", {})).values():
        amounts += map(operator.index, value) if isinstance(value, list) else [value]
    if not all(map(is_amount, amounts)) or not all(isinstance(file.path, str) for file in files):
        raise ValueError("an item's measurements are not paths and numbers")
    fields = dict(facts).get("fields", {})
    if not isinstance(fields, dict) or not all(
        isinstance(values, list) and all(isinstance(value, str) for value in values) for values in fields.values()
    ):
        raise ValueError("an item's fields are not lists of text")
