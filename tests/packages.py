"""Get a replication package as a member does."""

import hashlib
import io
import json
from zipfile import ZipFile

from annotations.access.viewer import Owner
from bugstudy.jobs.models import Job
from bugstudy.jobs.runner import job_run
from findings.replication.records import PREDICTED_VERDICTS, study_records


def package_made(client, slug, **form):
    """The package's page, after its job has run."""
    page = f"/studies/{slug}/export/package/"
    assert client.post(page, form).status_code == 302
    job_run(Job.objects.filter(kind="package").latest("id").id)
    return client.get(page)


def package_downloaded(client, slug, **form):
    assert "Download the package" in package_made(client, slug, **form).text
    return client.get(f"/studies/{slug}/export/package/download/").getvalue()


def records_text(records):
    """The records as JSON, with the rows that are read only on use."""
    return json.dumps(records, default=lambda value: value.isoformat() if hasattr(value, "year") else list(value))


def package_of(records):
    """A package with these records, and no figures to compare."""
    text = records_text(records)
    files = {"study.json": text, "tables/all.json": "{}", "agreement.json": "[]"}
    sums = "".join(f"{hashlib.sha256(text.encode()).hexdigest()}  {name}\n" for name, text in files.items())
    with ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in (files | {"SHA256SUMS": sums}).items():
            archive.writestr(name, content)
    return file.getvalue()


def bare_package(study):
    """Much quicker to make and to import than a whole one."""
    records = study_records(Owner(study), anonymous=False)
    records["verdicts"] += records.pop(PREDICTED_VERDICTS)
    return package_of(records)
