from datetime import timedelta

import pytest
from django.utils import timezone

from bugstudy.jobs.models import Job
from bugstudy.jobs.runner import job_claim, job_run
from tests.github_standin import File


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


def test_a_script_previews_and_changes_the_rule(team, caller, github):
    glow = github.add("pytorch/glow")
    glow.pull(1, "Fix the crash", files=[File("a.py")]), glow.pull(2, "Fix the docs", files=[File("README.md")])
    for number in range(3, 9):
        glow.pull(number, "Fix it another way", is_abandoned=True)
    lead, change = caller(team.lead), {"rule": {"excluded_path_sets": ["docs"]}}
    job_run(lead.post("scrapes/", {"project": "Glow"}).json()["results"][0]["id"])

    preview = lead.post("selection/apply/", change | {"dry_run": True}).json()
    line = {"name": "Changing only excluded paths", "is_stage": False, "counts": {"TVM": 0, "Glow": -1, "nGraph": 0}}
    assert preview["selected"] == 1 and line in preview["funnel"] and lead.rows("items/") == []
    assert any("6 of 8 closed pull requests seem abandoned" in notice for notice in preview["notices"])
    assert lead.post("selection/apply/", change).json() == preview
    assert lead.json("")["selection"] == preview["rule"]
    assert "no key 'paths'" in caller.refusal(lead.post("selection/apply/", {"rule": {"paths": []}}), 400)


def test_a_stopped_job_is_dismissed_and_not_resumed_for_a_changed_window(team, caller, github):
    lead = caller(team.lead)
    path = "scrapes/{id}/".format(**lead.post("scrapes/", {"project": "Glow"}).json()["results"][0])
    assert "Cancel it first" in caller.refusal(lead.post(path + "dismiss/"), 409)
    lead.post(path + "cancel/")
    team.study.projects.update(since=None)
    assert "window have changed" in caller.refusal(lead.post(path + "resume/"), 409)
    assert lead.post(path + "dismiss/").json()["is_dismissed"]
