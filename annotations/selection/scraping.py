"""Scrape for a study. Pages and the API name only projects: no address that a web user typed is ever called."""

import time
from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from annotations.access.evidence import shared_id
from annotations.evidence.allowances import owner_names
from annotations.evidence.fetching import fetch_start
from annotations.models import Project, Study
from annotations.selection.coverage import Coverage
from bugstudy.accounts.models import User
from bugstudy.errors import Conflict, Refusal
from bugstudy.jobs.models import Job
from bugstudy.jobs.services import job_resume
from scrapers.items.repositories import repository_find
from scrapers.items.windows import Window
from scrapers.models import Item, Repository
from scrapers.services import NoAnswer, scrape_estimate, scrape_start
from scrapers.sources.table import JOBS
from scrapers.storing.items import incomplete

MOST_ESTIMATES = 8
# Someone waits for the page meanwhile.
SECONDS_FOR_ESTIMATES = 4


def study_jobs(study: Study) -> QuerySet[Job]:
    return Job.objects.filter(scope=study.job_scope, kind__in=JOBS)


def job_objection(study: Study, job: Job) -> str:
    """Why a stopped job must not be resumed, or "". It would go on with what the study asked for at its start."""
    if "item_ids" in job.arguments:
        selected_ids = study.candidates.selected().values_list(shared_id("item__"), flat=True)
        if set(job.arguments["item_ids"]) <= set(selected_ids):
            return ""
        return "The selected items have changed since this job began. Fetch their evidence again."
    if "since" not in job.arguments:
        return ""
    repository, window = repository_find(job.arguments["name"]), Window.from_json(job.arguments)
    if repository and study.projects.filter(repositories=repository, since=window.since, until=window.until).exists():
        return ""
    return "The project's repositories or window have changed since this job began. Scrape the project again."


def study_job_resume(*, study: Study, job: Job) -> None:
    if job.is_finished and (objection := job_objection(study, job)):
        raise Conflict(objection)
    job_resume(job=job)


def _targets(study: Study, projects: Iterable[Project]) -> list[tuple[Repository, Project]]:
    if study.is_synthetic:
        raise Refusal("This study's items are invented, so there is nothing to scrape. Start a study of your own.")
    targets = [(repository, project) for project in projects for repository in project.repositories.order_by("id")]
    if not targets:
        raise Refusal("There is no repository to scrape. Give a project one first.")
    return targets


def scrape_estimates(study: Study, projects: Iterable[Project], user: User) -> list[str]:
    """How long each first scrape from GitHub takes without a token. An update is quick, and gets no line."""
    coverage = Coverage(study)
    first = [
        (repository, project)
        for repository, project in _targets(study, projects)
        if not coverage.is_scraped(repository, project, source="github")
    ]
    lines, deadline = [], time.monotonic() + SECONDS_FOR_ESTIMATES
    for repository, project in first[:MOST_ESTIMATES]:
        if time.monotonic() > deadline:
            break
        try:
            estimate = scrape_estimate(name=repository.name, since=project.since, until=project.until, user=user)
            lines.append(f"{repository}: {estimate}")
        except NoAnswer as silence:
            return [*lines, str(silence)]
        except Refusal as refusal:
            lines.append(f"{repository}: {refusal}")
    rest = len(first) - len(lines)
    return [*lines, f"Repositories not estimated, as that too takes time and quota: {rest:,}."] if rest else lines


@transaction.atomic
def projects_scrape_start(*, study: Study, projects: Iterable[Project], source: str, user: User) -> list[Job]:
    """One job for each repository. Where its window has been scraped before, the job reads only what has changed."""
    common: dict[str, Any] = {"source": source, "user": user, "scope": study.job_scope}
    targets = _targets(study, projects)
    owner_names(study, [repository.id for repository, _ in targets])
    return [
        scrape_start(name=repository.name, since=project.since, until=project.until, **common)
        for repository, project in targets
    ]


def incomplete_items(study: Study) -> QuerySet[Item]:
    """The selected items that lack patches, or are known only by name."""
    selected = study.candidates.filter(is_selected=True).values("item_id")
    return Item.objects.none() if study.is_synthetic else incomplete(Item.objects.filter(id__in=selected))


def evidence_fetch_start(*, study: Study, user: User) -> Job:
    item_ids = list(incomplete_items(study).order_by("id").values_list("id", flat=True))
    if not item_ids:
        raise Refusal("Every selected item already has its evidence.")
    return fetch_start(study=study, item_ids=item_ids, user=user)
