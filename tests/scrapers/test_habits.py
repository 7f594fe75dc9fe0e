"""The ways in which projects land changes. The right diffs are git's own `diff --numstat`."""

from datetime import date, datetime, timedelta
from itertools import count

import pytest

from bugstudy.errors import Refusal
from scrapers.items.repositories import repository_find, repository_get_or_create
from scrapers.models import Item
from scrapers.sources.git.locations import GitLocation
from scrapers.storing.audit import audit
from scrapers.storing.coverage import is_scraped
from tests.github_standin import File
from tests.scrapers.clones import read
from tests.scrapers.scraping import exported, scrape

TRAILER = "\n\nPR-URL: https://github.com/acme/widget/pull/"
PULL, SECOND, HOUR, DAY = "pull_request", timedelta(seconds=1), timedelta(hours=1), timedelta(days=1)
BOTH_ORDERS = pytest.mark.parametrize("order", ["git github", "github git", "git github git github"])


def counts(item):
    return {file["filename"]: (file["additions"], file["deletions"]) for file in item["files"]}


def scrape_in(order, clone):
    for source in order.split():
        read(clone) if source == "git" else scrape()
    return exported()


def warnings(*window):
    return audit(repository_find("acme/widget"), *window).warnings


def test_a_plain_merge_is_walked_into_and_a_pull_request_is_not(clone):
    with clone.merged("Merge branch '1.x'"):
        clone.commit("Fix on the release branch (#21)", {"b.py": "b\n"})
        direct = clone.commit("Pushed to the release branch", {"c.py": "c\n"})
        with clone.merged("Merge pull request #22 from x/fix\n\nFix d"):
            clone.commit("Try (#20)", {"d.py": "d\n"}, author="writer")
            with clone.merged("Merge pull request #1 from y/in-the-fork"):
                clone.commit("Help", {"e.py": "e\n"})
            shared = clone.commit("Finish", {"d.py": "dd\n"}, author="writer")
    # This branch began inside #22, and must not bring that one's commits in again.
    with clone.merged("Merge branch 'later'", start=shared):
        later = clone.commit("Later", {"f.py": "f\n"})
    job = scrape(git=GitLocation.typed(str(clone.path)))
    items = exported()
    assert set(items) == {21, 22, clone.root, direct, later}
    assert (items[22]["title"], items[22]["author"]) == ("Fix d", "writer")
    assert counts(items[22]) == {"d.py": (1, 0), "e.py": (1, 0)}
    assert "reaches 11 commits in the window: 6 in pull requests, 3 in none, and 2 plain merges." in job.message


def test_pull_requests_inside_a_rollup_a_batch_or_a_lasting_branch(clone):
    with (
        clone.merged("Auto merge of #30 - x:rollup, r=x\n\nRollup of 1 pull requests"),
        clone.merged("Rollup merge of #3 - y:fix, r=x\n\nFix b\n\nWhy"),
    ):
        clone.commit("Work", {"b.py": "b\n"})
    with clone.merged("Merge pull request #31 from acme/develop"):
        clone.commit("Fix c (#4)", {"c.py": "c\n"})
    for name in "de":
        clone.git("checkout", "-b", name, "main")
        clone.commit("Work", {f"{name}.py": "x\n"})
    clone.git("checkout", "main")
    clone.git("merge", "--no-ff", "d", "e", "-m", "Merge #32 #33\n\n32: Fix d r=x a=y\n\nWhy\n\n33: Fix e r=x a=y")
    items = read(clone)
    assert set(items) == {clone.root, 3, 4, 30, 31, 32, 33}
    found = [(items[number]["title"], *counts(items[number])) for number in (3, 4, 32, 33)]
    assert found == [(f"Fix {name}", f"{name}.py") for name in "bcde"]


def test_a_history_that_was_merged_in_takes_no_numbers(clone):
    for number in (500, 501, 502):
        clone.commit(f"Change (#{number})")
    with clone.merged("Merge another project"):
        foreign = clone.commit("Theirs (#7)", {"b.py": "b\n"})
        clash = clone.commit("Theirs too (#501)", {"c.py": "c\n"}, at="2019-12-01T00:00:00Z")
    items = read(clone)
    assert set(items) == {clone.root, 500, 501, 502, foreign, clash} and items[501]["title"] == "Change"


@BOTH_ORDERS
def test_a_pull_request_of_several_commits_has_their_whole_change(clone, github, order):
    clone.commit(f"test: show it{TRAILER}5", {"test.py": "t\n", "a.py": "two\nthree\n"})
    last = clone.commit(f"unix: fix it{TRAILER}5", {"a.py": "two\nfour\n", "fix.c": "f\n"})
    revert = clone.commit(f'Revert "unix: fix it"{TRAILER}5', {"fix.c": None})
    github.add("acme/widget").pull(5, "Fix", is_abandoned=True, commit_count=2, files=clone.files(clone.root, last))
    items = scrape_in(order, clone)
    assert set(items) == {clone.root, 5, revert}
    assert counts(items[5]) == clone.numstat(clone.root, last) and items[5]["files"][0]["patch"]


def test_commits_that_landed_apart_leave_out_what_came_between(clone):
    clone.commit(f"One{TRAILER}5", {"a.py": "two\n", "b.py": "b\n"})
    clone.commit("Between (#6)", {"c.py": "c\n"})
    clone.commit(f"Two{TRAILER}5", {"a.py": "three\n"})
    item = read(clone)[5]
    assert (item["title"], counts(item)) == ("One; Two", {"a.py": (2, 2), "b.py": (1, 0)})
    assert "one after another" in item["withheld"][-1]


@BOTH_ORDERS
@pytest.mark.parametrize("subject", ["Finish", "Finish (#5)"])
def test_a_rebase_merge_is_one_item(clone, github, api, order, subject):
    before = clone.commit("Pushed just before", {"a.py": "two\n"})
    clone.commit("Begin the fix", {"a.py": "three\n", "b.py": "b\n"})
    clone.commit("Go on", {"a.py": "four\n"})
    tip = clone.commit(subject, {"a.py": "five\n"})
    squash = clone.commit("Squashed under another title", {"a.py": "six\n"}, at="2020-01-02T00:00:00Z")
    widget = github.add("acme/widget")
    widget.pull(5, "Fix", commit=tip, commit_count=3, files=clone.files(before, tip), at="2020-01-01T00:00:00Z")
    widget.pull(6, "Other", commit=squash, commit_count=4, files=clone.files(tip, squash), at="2020-01-02T00:00:00Z")
    items = scrape_in(order, clone)
    assert set(items) == {clone.root, before, 5, 6}
    assert (counts(items[5]), counts(items[6])) == (clone.numstat(before, tip), clone.numstat(tip, squash))
    assert order == "git github" or all(file["patch"].startswith("@@") for file in items[5]["files"])


@BOTH_ORDERS
def test_merge_scripts_and_closes_land_a_pull_request_but_not_an_issue(clone, github, api, order):
    widget, messages = github.add("acme/widget"), {}
    for number, trailer in {1: "Closes #1 from x/fix", 2: "Fixes #3\nCloses GH-2", 3: "Closes #3"}.items():
        message = f"Change {number}\n\n{trailer}"
        messages[number] = clone.commit(message, {f"{number}.py": "x\n"})
        widget.commit(message, "2020-01-01T00:00:00Z", messages[number])
    for number in (1, 2):
        widget.pull(number, "Looks abandoned", is_abandoned=True, files=[File(f"{number}.py", "added", 1, 0)])
    widget.issue(3, "An issue")
    items = scrape_in(order, clone)
    assert set(items) == {clone.root, 1, 2, 3, messages[3]}
    assert [items[number]["commit"] for number in (1, 2, 3)] == [messages[1], messages[2], None]


@pytest.mark.parametrize("by", ["path", "url"])
def test_refs_pull_tells_which_number_is_a_pull_request(clone, by):
    clone.git("update-ref", "refs/pull/2/head", clone.root)
    issue = clone.commit("One\n\nCloses #1")
    clone.commit("Two\n\nCloses #1, closes #2")
    clone.git("update-ref", "refs/pull/3/head", clone.root)
    others = clone.commit("Another's\n\nClose acme/gadget#3, close acme/widget#1")
    clone.commit("Three\n\nClose acme/widget#3")
    items = read(clone if by == "path" else clone.path.as_uri())
    assert set(items) == {clone.root, issue, others, 2, 3} and items[3]["title"] == "Three"


@pytest.mark.parametrize("by", ["path", "url"])
def test_another_branch_and_its_backports(clone, by):
    where = clone if by == "path" else clone.path.as_uri()
    clone.git("branch", "1.x")
    picked = [clone.commit(f"Fix {name} (#{number})", {name: "x\n"}) for number, name in enumerate("bcde", 1)]
    clone.git("checkout", "1.x")
    later = {"at": "2020-01-05T00:00:00Z"}
    copy = clone.commit("Fix b (#1)", {"b": "adapted\n"}, **later)
    clone.commit("[1.x] Fix c (GH-2) (#12)", {"c": "adapted\n"}, **later)
    clone.commit("Merge pull request #3 from x/d (#13)\n\nPort d", {"d": "adapted\n"}, **later)
    clone.commit(f"Reworded (#14)\n\n(cherry picked from commit {picked[3]})", {"e": "adapted\n"}, **later)
    clone.commit("Only here (#15)", {"f": "x\n"}, **later)
    clone.git("checkout", "main")
    assert read(where, branch="1.x")[15]["base_branch"] == "1.x"
    assert warnings() == ["acme/widget: Only 1.x was read, not the default branch."]
    items = read(where)
    originals = {key: item["backport_of"] for key, item in items.items() if item["backport_of"]}
    assert originals == {key: f"acme/widget#{number}" for number, key in enumerate([copy, 12, 13, 14], 1)}
    assert items[1]["commit"] == picked[0] and not warnings()
    with pytest.raises(Refusal, match="not the name of a branch"):
        read(where, branch="--upload-pack=x")


def test_backports_on_github(db, github, api):
    widget, fix = github.add("acme/widget"), {"files": [File("a.py")]}
    widget.pull(1, "Fix the crash", **fix)
    widget.pull(2, "[2.1] Fix the crash", base="2.1", **fix)
    widget.pull(3, "Port it", body="Backport of #2.", base="2.0")
    widget.pull(4, "Fix the backport of #1", base="2.1")
    widget.pull(5, "Fix the crash", base="2.1", files=[File("other.py")])
    widget.pull(6, "Backport #1, #4", base="1.0")
    widget.pull(7, "Fix a typo", files=[File("README", patch="@@ -1 +1 @@\n-a\n+b")])
    widget.pull(8, "Fix a typo", files=[File("README", patch="@@ -1 +1 @@\n-c\n+d")])
    for number in range(9, 12):
        widget.pull(number, f"Change {number}")
    assert "count with their originals: 2." in scrape().message
    assert {n: item["backport_of"] for n, item in exported().items() if item["backport_of"]} == dict.fromkeys(
        (2, 3), "acme/widget#1"
    )


def test_an_unknown_habit_and_a_crowded_day_are_told(clone):
    for number in range(1, 21):
        clone.commit(f"Change (#{number})", at="2020-02-01T00:00:00Z")
    for number in range(21, 27):
        clone.commit(f"Change\n\nLanded-as: !{number}", at=f"2021-01-{number}T00:00:00Z")
    job = scrape(git=GitLocation.typed(str(clone.path)))
    assert "20 changes share the commit date 2020-02-01" in job.message
    [unknown] = warnings(date(2021, 1, 1))
    assert "6 of 6 changes are commits that name no pull request" in unknown
    assert not warnings(None, date(2020, 1, 31))


def stored(*runs):
    """Each run is a count of items, their kind or "abandoned", the first one's time, and the gap between two."""
    widget, numbers = repository_get_or_create(name="acme/widget"), count(1)
    widget.scrapes.create(source="git")
    items = []
    for size, kind, start, gap in runs:
        for step, number in zip(range(size), numbers, strict=False):
            at = datetime.fromisoformat(f"{start}T00:00:00Z") + step * gap
            key = {"kind": kind, "commit": f"{number:040}"} if kind == "commit" else {"kind": PULL, "number": number}
            times = {"scraped_at": at, "closed_at": at, "landed_at": None if kind == "abandoned" else at}
            items.append(Item(repository=widget, state="closed", **key, **times))
    Item.objects.bulk_create(items)


@pytest.mark.parametrize(
    ("runs", "warning"),
    [
        ([(22, PULL, "2022-03-24", HOUR)], ""),
        ([(22, PULL, "2022-03-24", HOUR), (30, PULL, "2022-04-01", DAY)], ""),
        ([(40, PULL, "2022-03-24", SECOND), (96, PULL, "2022-04-01", 2 * HOUR)], "40 changes share the commit date"),
        ([(25, PULL, "2022-03-24", SECOND), (96, PULL, "2022-04-01", HOUR)], ""),
        (
            [(90, PULL, "2022-01-01", DAY), (20, "commit", "2022-06-01", DAY)],
            "20 changes in a row, from 2022-06-01 to 2022-06-20, are commits that name no pull request.",
        ),
        (
            [(90, PULL, "2022-01-01", DAY), (20, "abandoned", "2022-06-01", DAY)],
            "20 closed pull requests in a row, from 2022-06-01 to 2022-06-20, seem abandoned.",
        ),
        ([(90, PULL, "2022-01-01", DAY), (40, "abandoned", "2022-06-01", SECOND)], ""),
    ],
    ids=["one day", "a busy day", "a rebase", "a rollup", "a new habit", "a new habit on GitHub", "a stale bot"],
)
def test_a_rebase_is_no_busy_day_and_a_habit_may_begin_late(db, runs, warning):
    stored(*runs)
    assert [warning in each for each in warnings()] == ([True] if warning else [])


def test_github_tells_of_abandoned_pull_requests_and_of_a_short_list(db, github):
    widget = github.add("acme/widget")
    for number in range(1, 9):
        widget.pull(number, "Change", is_abandoned=number > 1, is_unlisted=number == 8)
    assert "GitHub listed 7 of the 8 pull requests that it counts." in scrape().message
    short, abandoned = warnings()
    assert "counts 8 pull requests, but listed only 7" in short and "6 of 7 closed pull requests" in abandoned
    widget.entries[8].is_unlisted = False
    scrape()
    assert 8 in exported() and len(warnings()) == 1


def test_a_bare_clone_that_must_be_named_and_a_blobless_one(clone, tmp_path, github, monkeypatch):
    clone.commit("One (#1)", {"a.py": "two\n", ".mailmap": "A <a@example.org>\n"})
    clone.git("config", "uploadpack.allowFilter", "true")
    clone.git("clone", "--bare", "--filter=blob:none", clone.path.as_uri(), tmp_path / "blobless")
    (tmp_path / "settings").write_text("[safe]\nbareRepository = explicit\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "settings"))
    job = scrape(git=GitLocation.typed(str(tmp_path / "blobless")))
    assert "lacks the content of some files of 2 items" in job.message
    assert set(counts(exported()[1])) == {"a.py", ".mailmap"} and is_scraped(repository_find("acme/widget"))
    github.add("acme/widget").pull(1, "One", files=[File("a.py")])
    scrape(patches=True)
    assert read(tmp_path / "blobless")[1]["files"][0]["patch"] == File("a.py").patch
    assert read(clone.path.as_uri())[1]["files"][1]["patch"] == "@@ -1 +1 @@\n-one\n+two"
    assert not Item.objects.filter(files__patch=None)
