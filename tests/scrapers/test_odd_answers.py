"""GitHub's answers that look like something else."""

import pytest

from scrapers.models import Item
from scrapers.services import items_fetch_start, items_incomplete, scrape_start
from scrapers.sources.github.pages import GONE
from tests.github_standin.faults import LIFETIME, NO_PERMISSION, Reply
from tests.scrapers.scraping import assert_complete, exported, finish, scrape


@pytest.mark.parametrize("has_graphql", [True, False])
@pytest.mark.parametrize(("refusal", "reason"), [("contents", NO_PERMISSION), ("lifetime", LIFETIME)])
def test_a_refused_token_shows_githubs_reason_at_once(widget, github, has_graphql, refusal, reason):
    github.refuses_token, github.has_graphql = refusal, has_graphql
    job = finish(scrape_start(name="acme/widget"), expect="failed")
    assert reason in job.message and not job.waits and len(github.log) <= 4


def test_huge_pull_requests_small_pages_and_bots(api, widget):
    widget.edit(2, is_huge=True, most_files_a_page=30, author="dependabot[bot]")
    scrape(patches=True)
    assert_complete(widget, patches=True)


def test_a_transferred_issue_is_marked_and_stops_nothing(api, widget):
    widget.transferred.add(1)
    scrape()
    assert {number: item["withheld"] for number, item in exported().items() if item["withheld"]} == {1: [GONE]}


@pytest.mark.parametrize("field", ["isPrivate", "fullDatabaseId"])
def test_an_older_schema_is_read_through_rest(widget, github, field):
    github.unknown_fields.append(field)
    assert all(wait <= 0 for wait in scrape().waits)
    assert_complete(widget, patches=True)


@pytest.mark.parametrize("status", [403, 422, 500])
def test_a_failing_patch_neither_stalls_the_others_nor_sticks(widget, github, status):
    github.hooks.append(lambda request: request.path.endswith("/2/files") and Reply(status, {"message": "No"}))
    job = scrape(patches=True)
    assert "failed to give the patches of 1 item." in job.message and not job.waits
    ids = list(Item.objects.values_list("id", flat=True))
    assert items_incomplete(ids) == [Item.objects.get(number=2).id]
    assert "failed to give the patches" in exported()[2]["withheld"][0]
    github.hooks.clear()
    finish(items_fetch_start(item_ids=ids))
    assert_complete(widget, patches=True)
