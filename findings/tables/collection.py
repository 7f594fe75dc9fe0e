"""Each project's row of the collection table. Its window is one that its bugs are really from."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from datetime import date
from typing import Any, NamedTuple

from django.db.models import Count, OuterRef, Subquery
from django.db.models.functions import Coalesce

from annotations.models import Candidate, CandidateQuerySet, Study
from bugstudy.analysis.dataset import Project
from bugstudy.wording import counted


class Window(NamedTuple):
    since: date | None = None
    until: date | None = None

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Window":
        return cls(*(date.fromisoformat(fields[key]) if fields[key] else None for key in cls._fields))

    def holds(self, day: date) -> bool:
        return (self.since or day) <= day <= (self.until or day)

    def __str__(self) -> str:
        if self.since and self.until:
            return f"from {self.since} to {self.until}" if self.since != self.until else f"on {self.since}"
        return f"from {self.since} on" if self.since else f"up to {self.until}" if self.until else "over all dates"


def searched_window(project: dict[str, Any], *, has_matches: bool) -> Window | None:
    """The window that the rule last ran with, whatever it has been set to since. None where nothing was searched."""
    if (record := project.get("selection_record")) and (record["is_covered"] or has_matches):
        return Window.from_json(record)
    # Release 0.1.0 kept no record, but cleared `selected_at` when the window changed.
    return Window(project["since"], project["until"]) if project["selected_at"] else None


def projects_of(study: Study, bugs: Iterable[tuple[int, date | None]] = ()) -> list[Project]:
    """`bugs` gives each bug's project id and date."""

    def number_of(candidates: CandidateQuerySet) -> Coalesce:
        own = candidates.filter(project=OuterRef("id")).values("project")
        return Coalesce(Subquery(own.annotate(count=Count("id")).values("count")), 0)

    days = defaultdict(list)
    for project_id, day in bugs:
        days[project_id].append(day)
    candidates = Candidate.objects.all()
    projects = study.projects.values().annotate(
        matches=number_of(candidates.filter(matched__isnull=False)),
        undecided=number_of(candidates.selected().undecided()),
        waiting=number_of(candidates.selected().undecided().disputed()),
    )
    return [_project(dict(project), days[project["id"]]) for project in projects]


def _project(project: dict[str, Any], days: list[date | None]) -> Project:
    name, record = project["name"], project.get("selection_record") or {}
    searched = searched_window(project, has_matches=bool(project["matches"]))
    stated = searched or Window(project["since"], project["until"])
    dated = [day for day in days if day]
    outside, undated = [day for day in dated if not stated.holds(day)], len(days) - len(dated)
    window, notes = stated, []
    if searched and outside:
        since, until = searched
        window = Window(since and min(since, *outside), until and max(until, *outside))
        notes.append(
            f"The rule searched {name} {searched}. Its row's window is wider, to hold the "
            f"{counted(len(outside), 'bug')} dated outside that."
        )
    elif outside:
        window = Window(min(dated), max(dated))
        notes.append(f"The window of {name} runs from its first bug to its last.")
    elif not (searched or dated):
        window = Window()
    if undated and any(stated):
        notes.append(f"{name} has {counted(undated, 'bug')} with no date, of which no window is known.")
    is_counted = project["selected_at"] or record.get("is_covered")
    notes += record.get("warnings", [])
    matches = project["matches"] if is_counted else None
    return Project(project["id"], name, *window, matches, project["undecided"], tuple(notes), project["waiting"])


def project_to_json(project: Project) -> dict[str, Any]:
    return asdict(project) | {key: day.isoformat() for key in Window._fields if (day := getattr(project, key))}


def project_from_json(fields: dict[str, Any]) -> Project:
    return Project(**fields | Window.from_json(fields)._asdict() | {"notes": tuple(fields.get("notes", ()))})
