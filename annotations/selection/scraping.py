"""Scrape for a study. Pages and the API name only projects: no address that a web user typed is ever called."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from scrapers.sources.table import JOBS

from annotations.models import Project, Study
from bugstudy.accounts.models import User
from bugstudy.errors import Refusal
from bugstudy.jobs.models import Job
from scrapers.models import Item, Repository
from scrapers.services import items_fetch_start, scrape_estimate, scrape_start
from scrapers.storing.coverage import is_scraped
from scrapers.storing.items import incomplete

MOST_ESTIMATES = 8


def study_jobs(study: Study) -> QuerySet[Job]:
    return Job.objects.filter(scope=study.job_scope, kind__in=JOBS)


def _targets(study: Study, projects: Iterable[Project]) -> list[tuple[Repository, Project]]:
    if study.is_synthetic:
        raise Refusal("This study's items are invented, so there is nothing to scrape. Start a study of your own.")
    targets = [(repository, project) for project in projects for repository in project.repositories.order_by("id")]
    if not targets:
        raise Refusal("There is no repository to scrape. Give a project one first.")
    return targets


def scrape_estimates(study: Study, projects: Iterable[Project]) -> list[str]:
    """How long each first scrape from GitHub takes without a token. An update is quick, and gets no line."""
    first = [
        (repository, project)
        for repository, project in _targets(study, projects)
        if not is_scraped(repository, project.since, project.until, source="github")
    ]
    lines = []
    for repository, project in first[:MOST_ESTIMATES]:
        try:
            estimate = scrape_estimate(name=repository.name, since=project.since, until=project.until)
            lines.append(f"{repository}: {estimate}")
        except Refusal as refusal:
            lines.append(f"{repository}: {refusal}")
    rest = len(first) - len(lines)
    return [*lines, f"Repositories not estimated, as that too spends the quota: {rest:,}."] if rest else lines


@transaction.atomic
def projects_scrape_start(*, study: Study, projects: Iterable[Project], source: str, user: User) -> list[Job]:
    """One job for each repository. Where its window has been scraped before, the job reads only what has changed."""
    common: dict[str, Any] = {"source": source, "user": user, "scope": study.job_scope}
    return [
        scrape_start(name=repository.name, since=project.since, until=project.until, **common)
        for repository, project in _targets(study, projects)
    ]


def incomplete_items(study: Study) -> QuerySet[Item]:
    """The selected items that lack patches, or are known only by name."""
    selected = study.candidates.filter(is_selected=True).values("item_id")
    return Item.objects.none() if study.is_synthetic else incomplete(Item.objects.filter(id__in=selected))


def evidence_fetch_start(*, study: Study, user: User) -> Job:
    item_ids = list(incomplete_items(study).order_by("id").values_list("id", flat=True))
    if not item_ids:
        raise Refusal("Every selected item already has its evidence.")
    return items_fetch_start(item_ids=item_ids, user=user, scope=study.job_scope)
