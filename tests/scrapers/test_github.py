from datetime import date

import pytest

from bugstudy.errors import Refusal
from bugstudy.jobs.services import job_cancel, job_resume
from scrapers.items.repositories import repository_find
from scrapers.models import Comment, Item, Repository
from scrapers.services import item_scrape_start, items_fetch_start, scrape_estimate, scrape_start
from scrapers.sources.github.pages import FILES_CUT, GONE
from scrapers.storing.coverage import is_scraped
from tests.github_standin import File, Remark
from tests.github_standin.faults import Reply
from tests.scrapers.scraping import assert_complete, exported, finish, scrape, stubs


def test_stored_evidence_equals_served_evidence(api, widget):
    job = scrape()
    assert_complete(widget)
    assert job.message.startswith("acme/widget: 5 pull requests (3 landed), 2 issues, 0 commits.")
    links = {(link["kind"], link["target"]) for link in exported()[2]["links"]}
    assert links == {("closes", "acme/widget#1"), ("mentions", "acme/widget#4")}


def test_enterprise_lives_under_api_v3(api, widget, github, settings):
    settings.GITHUB_API_URL = f"{github.url}/api/v3"
    scrape(f"{github.url}/acme/widget")
    assert_complete(widget)


def test_a_host_without_graphql_is_read_through_rest(widget, github):
    github.has_graphql = False
    scrape()
    assert_complete(widget, patches=True)


def test_an_empty_repository(api, db, github):
    github.add("acme/widget")
    scrape()
    assert exported() == {}
    assert is_scraped(repository_find("acme/widget"))


def test_patches_are_fetched_only_on_request(widget, github):
    scrape()
    assert not [request for request in github.log if not request.body]
    finish(items_fetch_start(item_ids=Item.objects.filter(number__in=[1, 2]).values_list("id", flat=True)))
    items = exported()
    assert items[2]["files"][0]["patch"] == "@@ -1 +1 @@\n-before\n+after"
    assert "binary" in items[2]["files"][-1]["patch_note"]
    assert "Not fetched" in items[3]["files"][0]["patch_note"]
    scrape(patches=True)
    assert_complete(widget, patches=True)
    assert exported()[6]["files"][0]["previous_filename"] == "old.py"


def test_patches_outlive_a_new_comment_but_not_a_push(widget):
    scrape(patches=True)
    widget.edit(2, comments=[Remark("Late")])
    widget.edit(6, head="f" * 40)
    scrape()
    assert (exported()[2]["files"][0]["patch"] is None, exported()[6]["files"][0]["patch"] is None) == (False, True)


def test_an_update_reads_only_what_changed(api, widget, github):
    scrape()
    kept = Comment.objects.get(body="Comment 7").id
    github.log.clear()
    scrape()
    assert len(github.log) <= 5
    widget.edit(2, title="Fix both crashes", comments=[*widget.entries[2].comments[1:], Remark("New")])
    widget.land(widget.edit(6, by_bot=True), "2020-03-01T00:00:00Z")
    widget.issue(8, "Another", at="2020-03-02T00:00:00Z")
    untouched = Item.objects.get(number=3).scraped_at
    scrape()
    assert_complete(widget)
    assert Comment.objects.get(body="Comment 7").id == kept
    assert Item.objects.get(number=3).scraped_at == untouched


def test_a_window_takes_whole_utc_days(api, db, github):
    widget = github.add("acme/widget")
    times = ["2020-02-29T23:59:59Z", "2020-03-01T00:00:00Z", "2020-03-31T23:59:59Z", "2020-04-01T00:00:00Z"]
    for number, at in enumerate(times, 1):
        widget.pull(number, "Merged", at=at)
        widget.pull(number + 10, "Landed by a bot, and closed twenty minutes later", at=at, by_bot=True)
    widget.pull(20, "Opened years before", at="2020-03-15T00:00:00Z", created_at="2015-01-01T00:00:00Z")
    window = {"since": date(2020, 3, 1), "until": date(2020, 3, 31)}
    scrape(**window, any_date=False)
    assert set(exported()) == {2, 3, 12, 13, 20}
    repository = repository_find("acme/widget")
    assert is_scraped(repository, **window)
    assert not is_scraped(repository, **window, by="created")
    assert not is_scraped(repository, date(2020, 3, 1), date(2020, 4, 1))
    scrape(**window)
    assert set(exported()) == {2, 3, 4, 11, 12, 13, 14, 20}
    assert is_scraped(repository, **window, by="created")
    scrape(since=date(2020, 4, 1))
    assert is_scraped(repository, date(2020, 3, 1))
    scrape(since=date(1970, 1, 31))
    assert_complete(widget)


def test_a_bots_comment_shows_a_landing_that_the_history_does_not(api, widget):
    widget.edit(4, comments=[Remark("@contributor-1 merged this pull request in acme/widget@abcdef1234.")])
    scrape()
    assert (exported()[4]["commit"], exported()[4]["landed_at"]) == ("abcdef1234", widget.entries[4].closed_at)


def test_a_commit_with_another_repositorys_number_lands_nothing(api, widget):
    widget.commit("Imported from elsewhere (#4)", "2021-06-01T00:00:00Z")
    widget.commit("Sync (#4)\n\nPull Request resolved: https://github.com/acme/other/pull/4", "2020-01-01T16:00:00Z")
    scrape()
    assert exported()[4]["landed_at"] is None


def test_files_past_githubs_limit_are_marked(api, db, github):
    github.add("acme/widget").pull(1, "Vendor it all", files=[File(f"{n}.c") for n in range(3001)])
    scrape()
    assert (len(exported()[1]["files"]), exported()[1]["withheld"]) == (3000, [FILES_CUT])


def test_rest_needs_few_keys_and_marks_missing_routes(widget, github, settings):
    settings.GITHUB_TOKEN = ""
    row = {"number": 1, "title": "Fix", "state": "closed", "pull_request": {"merged_at": "2020-01-01T00:00:00Z"}}
    routes = {"": {}, "/issues": [row], "/issues/1": row, "/pulls/1/files": [{"filename": "a.py"}]}

    def bare_minimum(request):
        body = routes.get(request.path.removeprefix("/repos/acme/widget"))
        return Reply(404, {}) if body is None else Reply(200, body)

    github.hooks.append(bare_minimum)
    scrape()
    item = exported()[1]
    assert (item["landed_at"], item["files"][0]["filename"]) == ("2020-01-01T00:00:00Z", "a.py")
    assert [note.split(" (")[0] for note in item["withheld"]] == [
        f"GitHub did not give the {part}" for part in ("comments", "reviews", "review comments")
    ]


def test_stubs_are_filled_with_the_issues_that_they_close(api, widget):
    commit = widget.commit("Hot fix\n\nWhy", "2020-02-01T00:00:00Z", files=[File(f"{n}.c") for n in range(301)])
    texts = ["#2", "issue 5", "#7", "#99", commit.sha[:8], "acme/nowhere#1", "https://example.org/bug/1"]
    ids = stubs(*texts)
    finish(items_fetch_start(item_ids=ids))
    items = exported()
    assert set(items) == {1, 2, 5, 7, commit.sha}
    assert (items[5]["kind"], items[5]["landed_at"]) == ("pull_request", widget.entries[5].landed_at)
    assert (items[7]["kind"], len(items[2]["comments"])) == ("issue", 475)
    assert items[2]["files"][0]["patch"] and len(items[commit.sha]["files"]) == 301
    assert Item.objects.get(id=ids[3]).withheld == [GONE]
    assert Item.objects.get(id=ids[4]).title == "Hot fix"
    assert "no repository" in Item.objects.get(id=ids[5]).withheld[0]


def test_one_item_by_its_address(api, widget):
    job = finish(item_scrape_start(address="https://github.com/acme/widget/pull/5/files"))
    assert job.message == "acme/widget#5: Landed by a bot"
    assert exported()[5]["commit"] == widget.entries[5].commit and exported()[5]["files"][0]["patch"]
    for _ in range(2):
        finish(item_scrape_start(address=f"acme/widget@{widget.entries[3].commit[:7]}"))
    assert set(exported()) == {5, widget.entries[3].commit}
    assert not is_scraped(repository_find("acme/widget"))


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (lambda: scrape_start(name="acme/nowhere"), "shows no repository acme/nowhere"),
        (lambda: item_scrape_start(address="acme/widget#99"), "does not show acme/widget 99"),
    ],
)
def test_what_does_not_exist_leaves_nothing_behind(api, widget, start, message):
    assert message in finish(start(), expect="failed").message
    assert not Repository.objects.exists()


def test_a_bad_token_is_named_but_not_shown(widget, settings):
    settings.GITHUB_TOKEN = "expired-secret"
    message = finish(scrape_start(name="acme/widget"), expect="failed").message
    assert "refused the GITHUB_TOKEN" in message and "secret" not in message


@pytest.mark.parametrize("git", ["/etc", "https://example.org/x.git", "--upload-pack=x"])
def test_a_page_cannot_choose_where_git_reads(db, git):
    with pytest.raises(Refusal, match="only by the `scrape` command"):
        scrape_start(name="acme/widget", source="git", git=git)


def test_a_link_to_another_host_is_not_followed_there(widget, github, settings):
    settings.GITHUB_TOKEN = ""
    link = {"link": '<http://elsewhere.invalid/repos/acme/widget/pulls/3/files>; rel="next"'}
    github.hooks.append(lambda request: request.path.endswith("/6/files") and Reply(200, [], link))
    scrape()
    assert exported()[6]["files"][0]["filename"] == "nul.txt"


def test_the_time_without_a_token_is_told_beforehand(db, github, settings):
    widget = github.add("acme/widget")
    widget.pull(1, "First", created_at="2020-01-01T00:00:00Z")
    widget.pull(600, "Last", created_at="2020-01-21T00:00:00Z")
    assert scrape_estimate(name="acme/widget") is None
    settings.GITHUB_TOKEN, github.limits["anonymous"] = "", 60
    estimate = scrape_estimate(name="acme/widget", since=date(2020, 1, 11))
    assert "60 requests an hour, so some 300 items take about 20 hours" in str(estimate)


def test_a_cancelled_scrape_resumes_where_it_stopped(widget, github, settings):
    settings.GITHUB_TOKEN = ""
    job = scrape_start(name="acme/widget")
    github.fail("secondary_403", when=lambda request: request.path.endswith("/pulls/5"))
    finish(job, expect="cancelled", while_waiting=lambda job: job_cancel(job=job))
    assert (job.done, job.total) == (4, 6)
    assert not is_scraped(repository_find("acme/widget"))
    github.log.clear()
    job_resume(job=job)
    finish(job)
    assert github.log[0].path.endswith("/pulls/5") and is_scraped(repository_find("acme/widget"))
    assert_complete(widget)
