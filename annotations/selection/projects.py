"""Change a study's projects, and tell how far they have been scraped."""

import re
from collections.abc import Iterable
from datetime import date

from django.db import transaction
from django.db.models import Q

from annotations.models import Candidate, Project, Study, study_lock
from annotations.selection.coverage import Coverage, sources_needed
from annotations.selection.rules import Rule
from annotations.studies.services import project_add
from annotations.text import name_checked
from bugstudy.database.erasing import is_referred_to, rows_erase
from bugstudy.errors import Refusal
from scrapers.items.references import repository_named
from scrapers.items.repositories import repository_get_or_create
from scrapers.models import Repository
from scrapers.registry import SOURCES

MOST_REPOSITORIES = 500
OUTDATED = "Its scrape by release 0.1.0 may have missed changes, and does not count. "


def repository_names(text: str) -> list[str]:
    """Names or links, apart by spaces, commas or lines."""
    words = re.findall(r"[^\s,;]+", text)
    if len(words) > MOST_REPOSITORIES:
        raise Refusal(f"A project can have at most {MOST_REPOSITORIES} repositories.")
    return [repository_named(word) for word in words]


@transaction.atomic
def project_save(
    *,
    study: Study,
    project: Project | None = None,
    name: str,
    repositories: Iterable[str],
    since: date | None = None,
    until: date | None = None,
) -> Project:
    """Add a project, or change one. Its candidates stay as they are until the rule is applied again."""
    study_lock(study)
    found = {repository_get_or_create(name=repository) for repository in repositories}
    if project is None:
        return project_add(study=study, name=name, repositories=found, since=since, until=until)
    project = study.projects.get(id=project.id)
    name = name_checked(name, "A project's name")
    if study.projects.filter(name=name).exclude(id=project.id).exists():
        raise Refusal(f"The study already has a project named {name!r}.")
    if since and until and since > until:
        raise Refusal(f"The window of {name} ends on {until}, before it begins on {since}.")
    if (since, until, found) != (project.since, project.until, set(project.repositories.all())):
        # The old number of candidates must not be printed beside the new window.
        project.selected_at = None
    project.name, project.since, project.until = name, since, until
    project.save()
    project.repositories.set(found)
    return project


@transaction.atomic
def project_delete(*, project: Project) -> None:
    """Its scraped items stay: they belong to no study."""
    study_lock(project.study)
    is_kept = ~Q(origin=Candidate.Origin.RULE, reason="") | is_referred_to(Candidate)
    is_named = Project.objects.filter(is_referred_to(Project, but=[Candidate]), id=project.id)
    if project.candidates.filter(is_kept).exists() or is_named.exists():
        raise Refusal(
            f"{project.name} has items that were labelled, imported or chosen by hand, so it stays. "
            "Rename it, or remove its items by hand."
        )
    rows_erase(project.candidates.all())
    project.delete()


def coverage_gaps(study: Study, rule: Rule) -> dict[Project, list[Repository]]:
    """The projects whose number of candidates cannot be known yet, each with the repositories still to be scraped."""
    gaps, coverage = {}, Coverage(study)
    for project in study.projects.prefetch_related("repositories__scrapes"):
        repositories = project.repositories.all()
        missing = [repository for repository in repositories if not coverage.is_enough(repository, project, rule)]
        if missing or not repositories:
            gaps[project] = missing
    return gaps


def projects_awaiting_rule(study: Study) -> list[Project]:
    """Those with scraped evidence that the selection rule has not been applied to."""
    rule, coverage = Rule.from_json(study.selection), Coverage(study)

    def awaits(project: Project) -> bool:
        repositories = project.repositories.all()
        latest = [coverage.latest(each) for each in repositories if coverage.scrapes(each, project)]
        if project.selected_at:
            return any(scrape and scrape.finished_at > project.selected_at for scrape in latest)
        is_covered = bool(repositories) and all(coverage.is_enough(each, project, rule) for each in repositories)
        return is_covered or bool(latest and not project.candidates.filter(is_selected=True).exists())

    return list(filter(awaits, study.projects.prefetch_related("repositories__scrapes")))


def coverage_warnings(study: Study, rule: Rule) -> list[str]:
    coverage = Coverage(study)

    def sources(project: Project, missing: list[Repository]) -> str:
        keys = dict.fromkeys(key for repository in missing for key in sources_needed(rule, repository, project))
        return " and".join(f" from {SOURCES[key].label}" for key in keys)

    return [
        f"{project.name} has no count of candidates in the tables until it is scraped in full. "
        f"{OUTDATED if any(coverage.is_outdated(each, project) for each in missing) else ''}"
        f"Scrape {', '.join(map(str, missing))} over its window{sources(project, missing)}, "
        "or edit the project, and then apply the rule."
        for project, missing in coverage_gaps(study, rule).items()
        if missing and not study.is_synthetic
    ]
