from datetime import timedelta

import pytest
from django.utils import timezone

from bugstudy.jobs.models import Job
from bugstudy.jobs.runner import job_claim, job_run


def test_a_script_scrapes_and_selects(team, caller, github):
    glow = github.add("pytorch/glow")
    glow.pull(1, "Fix the crash", by_bot=True)
    glow.pull(2, "Fix it another way", is_abandoned=True)
    lead = caller(team.lead)
    started = lead.post("scrapes/", {"project": "Glow"})
    [job] = started.json()["results"]
    assert (started.status_code, job["state"]) == (202, "queued")
    assert lead.post(f"scrapes/{job['id']}/cancel/").json()["state"] == "cancelled"
    assert lead.post(f"scrapes/{job['id']}/resume/").json()["state"] == "queued"
    job_run(job["id"])

    assert [done["id"] for done in caller(team.viewer).rows("scrapes/", state="done")] == [job["id"]]
    assert github.token not in lead.get(f"scrapes/{job['id']}/").text
    assert lead.post("selection/apply/").json()["selected"] == 1
    assert [(item["reference"], item["matched"]) for item in lead.rows("items/")] == [
        ("pytorch/glow#1", ["“fix” in the title"])
    ]


def test_only_a_lead_scrapes_and_only_the_studys_projects(team, caller, github):
    for path in ("scrapes/", "scrapes/1/cancel/", "scrapes/1/resume/", "selection/apply/"):
        assert "lead role" in caller.refusal(caller(team.rater_a).post(path), 403)
    lead = caller(team.lead)
    assert "The projects are: TVM" in caller.refusal(lead.post("scrapes/", {"project": "acme/widget"}), 400)
    assert "no such field" in caller.refusal(lead.post("scrapes/", {"git": "/a/local/clone"}), 400)
    assert lead.rows("scrapes/") == []


def test_a_running_job_gives_its_estimate(team, caller):
    job = Job.objects.create(kind="scrape_github", title="Scrape", scope=team.study.job_scope)
    job_claim(job.id).report(done=1, total=4)
    Job.objects.update(claimed_at=timezone.now() - timedelta(hours=1))

    assert caller(team.viewer).json(f"scrapes/{job.id}/")["seconds_left"] == pytest.approx(3 * 3600, rel=0.1)
