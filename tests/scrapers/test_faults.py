"""Under each of GitHub's faults, nothing is lost and nothing is doubled."""

import socket

import pytest

from bugstudy.jobs.services import job_resume
from scrapers.items.repositories import repository_find
from scrapers.models import Item, Repository
from scrapers.services import scrape_start
from scrapers.sources.github.pages import GONE
from scrapers.storing.coverage import is_scraped
from tests.github_standin import FAULTS, Remark
from tests.scrapers.scraping import assert_complete, exported, finish, scrape, stubs


def is_details(request):
    return "issueOrPullRequest" in request.body["query"] if request.body else request.path.endswith("/2")


def once(github, when, action):
    def hook(request):
        if when(request):
            github.hooks.remove(hook)
            action()
        return False

    github.hooks.append(hook)


@pytest.mark.parametrize(
    ("api", "fault"),
    [(api, fault) for api in ("graphql", "rest") for fault in FAULTS if api == "graphql" or "graphql" not in fault],
    indirect=["api"],
)
def test_every_third_request_fails(api, widget, github, fault):
    github.fail(fault, every=3, times=1000)
    job = scrape()
    assert_complete(widget)
    assert bool(job.waits) == ("primary" in fault or "secondary" in fault)


@pytest.mark.parametrize(
    ("fault", "seconds"), [("secondary_429", [1, 1, 1]), ("secondary_without_a_time", [60, 120, 240])]
)
def test_a_limit_frees_the_worker_and_says_until_when(widget, github, fault, seconds):
    github.fail(fault, after=2, times=3)
    told = []
    job = finish(
        scrape_start(name="acme/widget"),
        while_waiting=lambda job: told.append(f"Waiting until {job.run_after:%Y-%m-%d %H:%M:%S} UTC" in job.message),
    )
    assert job.waits == pytest.approx(seconds, abs=2) and told == [True] * 3


def test_a_quota_smaller_than_one_item_still_gets_there(api, widget, github):
    github.limits = dict.fromkeys(github.limits, 2)
    job = finish(scrape_start(name="acme/widget"), while_waiting=lambda job: github.renew_quota())
    assert_complete(widget)
    assert job.waits and all(3500 < wait < 3700 for wait in job.waits)
    assert github.token not in str([job.arguments, job.checkpoint, job.message, job.result])


def test_an_outage_ends_in_a_failure_that_can_be_resumed(api, widget, github):
    once(github, is_details, lambda: github.fail("502", times=10**6))
    job = finish(scrape_start(name="acme/widget"), expect="failed")
    assert "keeps failing" in job.message and len(job.waits) == 5
    assert "not been read" in exported()[2]["withheld"][0]
    assert not is_scraped(repository_find("acme/widget"))
    github.hooks.clear()
    job_resume(job=job)
    finish(job)
    assert_complete(widget)


@pytest.mark.parametrize("length", [4, 9])
def test_a_burst_of_502s_costs_nothing(api, widget, github, length):
    once(github, is_details, lambda: github.fail("502", times=length))
    scrape()
    assert_complete(widget)


def test_no_network_is_said_at_once(db, settings):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        settings.GITHUB_API_URL = f"http://127.0.0.1:{ours.getsockname()[1]}"
        job = finish(scrape_start(name="acme/widget"), expect="failed")
    assert "cannot be reached" in job.message and not job.waits and not Repository.objects.exists()


def test_pages_shrink_until_github_answers(widget, github):
    github.most_items_in_a_query = 2
    scrape()
    assert_complete(widget)


@pytest.mark.parametrize("part", ["", "labels", "comments", "reviewThreads", "files"])
def test_partial_data_is_asked_for_again(widget, github, part):
    left = iter(range(3))
    github.withholds = lambda entry, asked: (entry.number, asked) == (2, part) and next(left, None) is not None
    scrape()
    assert_complete(widget)


def test_what_stays_withheld_is_marked_and_completed_later(widget, github):
    scrape()
    widget.edit(2, title="Edited")
    github.withholds = lambda entry, part: (entry.number, part) == (2, "files")
    assert "1 lack some details" in scrape().message
    item = exported()[2]
    assert (item["withheld"], len(item["files"])) == (["GitHub did not give all of the changed files."], 121)
    github.withholds = lambda entry, part: False
    scrape()
    assert_complete(widget)


def test_one_item_that_always_times_out_does_not_stop_the_rest(widget, github):
    github.fail("graphql_timeout", times=10**6, when=lambda r: is_details(r) and 3 in r.body["variables"].values())
    scrape()
    assert {number: item["withheld"] for number, item in exported().items() if item["withheld"]} == {
        3: ["GitHub failed to give this item (status 502)."]
    }


def test_an_issue_deleted_mid_crawl_is_marked(api, widget, github):
    once(github, lambda request: is_details(request) or request.path.endswith("/1"), lambda: widget.delete(1))
    scrape()
    assert (exported()[1]["title"], exported()[1]["withheld"]) == ("It crashes", [GONE])


def test_items_edited_added_and_deleted_mid_list(api, db, github):
    widget = github.add("acme/widget")
    for number in range(1, 251):
        widget.issue(number, f"Issue {number}")

    def meddle():
        widget.edit(5, title="Edited after it was read", comments=[Remark("New")])
        widget.edit(240, title="Edited before it was read")
        widget.delete(150)
        widget.pull(251, "New", at="2020-06-01T00:00:00Z", by_bot=True)

    once(github, lambda r: r.parameters.get("after") or (r.body and r.body["variables"].get("cursor")), meddle)
    scrape()
    assert_complete(widget)


def test_an_item_edited_after_its_details_were_read(api, widget, github):
    def is_later(request):
        if request.body:
            return "databaseId" in request.body["query"] and any(map(is_details, github.log))
        return request.path.endswith("/6")

    once(github, is_later, lambda: widget.edit(2, comments=[Remark("Rewritten")]))
    scrape()
    assert len(exported()[2]["comments"]) == 1 + 31 + 144
    assert_complete(widget)


def test_a_rename_merges_what_was_stored_under_both_names(api, widget):
    scrape()
    widget.rename("acme/gadget")
    stub, other = stubs("acme/gadget#2", "acme/gadget#5")
    scrape("ACME/widget")
    assert Repository.objects.get().name == "acme/gadget"
    assert repository_find("acme/widget") == repository_find("acme/gadget")
    assert Item.objects.get(number=2).id == stub and Item.objects.get(id=other).landed_at
    assert {link["target"] for link in exported()[2]["links"]} == {"acme/gadget#1", "acme/gadget#4"}
    assert_complete(widget)


def test_a_bots_trailer_under_a_former_name_still_counts(api, widget):
    widget.rename("acme/gadget")
    scrape("acme/widget")
    assert_complete(widget)


def test_a_name_taken_over_by_a_new_repository_is_not_merged(api, widget, github):
    widget.rename("acme/gadget")
    scrape("acme/widget")
    (successor := github.add("acme/widget")).issue(1, "Unrelated")
    scrape("acme/widget")
    assert_complete(widget)
    assert_complete(successor)


def test_a_repository_made_anew_does_not_overwrite_the_old_evidence(widget, github):
    scrape()
    github.repositories.clear()
    github.add("acme/widget").issue(1, "Unrelated")
    assert "another repository" in finish(scrape_start(name="acme/widget"), expect="failed").message
    assert_complete(widget)


def test_a_token_that_arrives_while_the_job_waits(widget, github, settings):
    settings.GITHUB_TOKEN, github.limits["anonymous"] = "", 15
    finish(
        scrape_start(name="acme/widget", patches=True),
        while_waiting=lambda job: setattr(settings, "GITHUB_TOKEN", github.token),
    )
    assert_complete(widget, patches=True)
