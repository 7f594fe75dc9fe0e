"""Run scrapes in the test's own thread, and read what they stored."""

from django.conf import settings
from django.utils import timezone

from bugstudy.jobs.models import Job
from bugstudy.jobs.runner import job_run
from scrapers.items.exports import items_exported
from scrapers.items.references import reference_parse
from scrapers.items.repositories import repository_find, repository_get_or_create
from scrapers.models import Item
from scrapers.services import scrape_start
from tests.github_standin.comparison import assert_stored_equals_served


def finish(job, *, expect="done", while_waiting=lambda job: None):
    """Run the job to its end, skipping each wait. `job.waits` has them, in seconds."""
    job.waits = []
    for _ in range(500):
        job_run(job.id)
        job.refresh_from_db()
        if job.is_finished:
            break
        job.waits.append((job.run_after - timezone.now()).total_seconds())
        while_waiting(job)
        Job.objects.filter(id=job.id).update(run_after=timezone.now())
    assert job.state == expect, job.message
    return job


def scrape(name="acme/widget", **options):
    return finish(scrape_start(name=name, source="git" if "git" in options else "github", **options))


def exported(name="acme/widget"):
    return {item["number"] or item["commit"]: item for item in items_exported(repository_find(name))}


def assert_complete(repository, *, patches=None):
    has_token = bool(settings.GITHUB_TOKEN)
    items = items_exported(repository_find(repository.name))
    assert_stored_equals_served(items, repository, patches=not has_token if patches is None else patches)


def stubs(*texts):
    """The ids of new shared items that hold only their keys, as when a study names them."""
    ids = []
    for text in texts:
        fields = reference_parse(text, "acme/widget")._asdict()
        fields["repository"] = fields["repository"] and repository_get_or_create(name=fields["repository"])
        ids.append(Item.objects.create(**fields).id)
    return ids
