"""The Collect page tells the truth about its jobs."""

import threading
import time

import pytest
from playwright.sync_api import expect

from annotations.selection.by_hand import candidate_choose, candidates_add
from annotations.selection.projects import project_save
from bugstudy.jobs.models import Job
from bugstudy.jobs.runner import job_run
from scrapers.sources.github.client import Client
from tests.scrapers.scraping import finish

COLLECT = "/studies/compilers/collect/"


@pytest.fixture
def silence(github):
    """The stand-in takes requests, and answers none until this is set."""
    over, answer = threading.Event(), github.answer
    github.asked = []
    github.answer = lambda request: (github.asked.append(request), over.wait(20), answer(request))[-1]
    yield over
    over.set()


@pytest.mark.parametrize("token", [True, False], ids=["graphql", "rest"])
def test_a_silent_server_is_told_from_the_first_timeout_until_it_answers(team, github, settings, monkeypatch, token):
    settings.GITHUB_TOKEN = github.token if token else ""
    monkeypatch.setattr("scrapers.sources.github.client.TIMEOUT_SECONDS", 1)
    github.add("apache/tvm").pull(1, "Fix it")
    client, boxes, answer = team.client(team.lead), [], github.answer
    client.post(COLLECT + "scrape/", {"project": team.study.projects.first().id, "confirmed": "yes"})
    # The first request hangs and the second fails, so that only the third is answered.
    delays = iter([1.2])
    github.answer = lambda request: (time.sleep(delay := next(delays, 0)), None if delay else answer(request))[-1]
    github.fail("500")
    request = Client._request

    def look_and_request(*arguments):
        boxes.append(client.get(COLLECT + "jobs/").text)
        return request(*arguments)

    monkeypatch.setattr(Client, "_request", look_and_request)
    finish(Job.objects.get())

    assert ["No answer" in box and "gave no answer" in box for box in boxes[:4]] == [False, True, True, False]
    assert ["Running" in box for box in boxes[:4]] == [True, False, False, True]


def test_a_wait_is_not_called_over_before_the_server_answers(team, github, monkeypatch):
    monkeypatch.setattr("scrapers.sources.github.client.SECONDS_BEFORE_RETRIES", ())
    github.add("apache/tvm").pull(1, "Fix it")
    github.fail("500", times=2)
    team.client(team.lead).post(COLLECT + "scrape/", {"project": team.study.projects.first().id})
    seen, request = [], Client._request

    def look_and_request(*arguments):
        seen.append(Job.objects.values_list("is_stalled", "message").get())
        return request(*arguments)

    monkeypatch.setattr(Client, "_request", look_and_request)
    finish(Job.objects.get())

    assert [is_stalled for is_stalled, _ in seen[:4]] == [False, True, True, False]
    assert all("GitHub is failing" in message for _, message in seen[1:3])


def test_without_a_token_a_silent_server_does_not_hold_the_click(team, github, settings, silence, monkeypatch):
    settings.GITHUB_TOKEN = ""
    monkeypatch.setattr("scrapers.sources.github.client.HASTY_TIMEOUT_SECONDS", 1)
    told = team.client(team.lead).post(COLLECT + "scrape/", {"source": "github"}).text
    assert "gave no answer" in told and "Start anyway" in told
    # The study has five repositories, and a job would ask four times for each.
    assert len(github.asked) == 1


def test_a_fetch_says_what_it_could_not_read(team, github):
    tvm, client = github.add("apache/tvm"), team.client(team.lead)
    added = candidates_add(study=team.study, links=[f"apache/tvm#{n}" for n in range(1, 5)], reason="A list.")
    client.post(COLLECT + "fetch/")
    job = finish(Job.objects.get(), expect="failed")
    page = client.get(COLLECT).text
    assert "Read 0 of 4 items" in page and "apache/tvm#1" in page and ">Done" not in page

    tvm.pull(1, "It exists after all")
    client.post(f"{COLLECT}jobs/{job.id}/resume/")
    finish(job)
    page = client.get(COLLECT).text
    assert "Read 1 of 4 items" in page and "Done in part" in page

    client.post(COLLECT + "fetch/")
    job = finish(Job.objects.latest("id"), expect="failed")
    candidate_choose(candidate=added[-1], is_selected=False, reason="A wrong link.")
    assert "selected items have changed" in client.post(f"{COLLECT}jobs/{job.id}/resume/", follow=True).text
    assert not Job.objects.unfinished().exists()


@pytest.mark.browser
def test_a_lead_corrects_a_name_dismisses_its_job_and_cancels_the_next(transactional_db, team, github, open_page):
    project = project_save(study=team.study, name="Widget", repositories=["acme/widgit"])
    page = open_page(team.lead.user)
    page.goto(COLLECT)
    page.get_by_role("button", name="Scrape Widget").click()
    expect(page.get_by_text("Queued")).to_be_visible()
    job_run((failed := Job.objects.get()).id)
    expect(page.get_by_role("button", name="Resume")).to_be_visible()

    project_save(study=team.study, project=project, name="Widget", repositories=["acme/widget"])
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#jobs")).to_contain_text("have changed since this job began")
    expect(page.get_by_role("button", name="Resume")).to_have_count(0)
    assert Job.objects.get().state == "failed"
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_text(failed.title)).to_have_count(0)

    page.get_by_role("button", name="Scrape Widget").click()
    cancel = page.get_by_role("button", name="Cancel")
    for press, release in (
        (lambda: (cancel.hover(), page.mouse.down()), page.mouse.up),
        (lambda: (cancel.focus(), page.keyboard.down("Space")), lambda: page.keyboard.up("Space")),
    ):
        press()
        # The second request shows that the answer to the first has been dealt with.
        for _ in range(2):
            page.wait_for_event("request", lambda request: request.url.endswith("/jobs/"))
        release()
        expect(page.get_by_text("Cancelled.")).to_be_visible(timeout=10_000)
        page.get_by_role("button", name="Resume").click()
        expect(page.get_by_text("Queued")).to_be_visible()
