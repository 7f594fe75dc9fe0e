"""Get a replication package as a member does."""

from bugstudy.jobs.models import Job
from bugstudy.jobs.runner import job_run


def package_made(client, slug, **form):
    """The package's page, after its job has run."""
    page = f"/studies/{slug}/export/package/"
    assert client.post(page, form).status_code == 302
    job_run(Job.objects.filter(kind="package").latest("id").id)
    return client.get(page)


def package_downloaded(client, slug, **form):
    assert "Download the package" in package_made(client, slug, **form).text
    return client.get(f"/studies/{slug}/export/package/download/").getvalue()
