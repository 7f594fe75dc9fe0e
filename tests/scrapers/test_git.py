from datetime import date

import pytest

from bugstudy.errors import Refusal
from scrapers.items.repositories import repository_find
from scrapers.models import Item, Repository
from scrapers.services import items_incomplete, scrape_start
from scrapers.sources.git.locations import GitLocation
from scrapers.storing.coverage import is_scraped
from tests.github_standin import File, Remark
from tests.scrapers.clones import read
from tests.scrapers.scraping import exported, finish, scrape, stubs


def patches(item):
    return {file["filename"]: file["patch_note"] or file["patch"] for file in item["files"]}


def test_squashes_merges_bot_landings_and_plain_commits(clone):
    squash = clone.commit("Fix a (#1)\n\nFixes #9", {"a.py": "two\n"})
    clone.git("checkout", "-b", "side")
    clone.commit("Work (#77)", {"b.py": "b\n"})
    clone.commit("More work", {"c.py": "c\n"})
    clone.git("checkout", "main")
    clone.commit("Sync (#3160)\n\nPull Request resolved: https://github.com/Acme/Widget/pull/3", {"d.py": "d\n"})
    clone.git("merge", "--no-ff", "side", "--message", "Merge pull request #2 from x/side\n\nAdd b and c")
    foreign = clone.commit("Sync (#4)\n\nPull Request resolved: https://github.com/acme/other/pull/4")
    repeat = clone.commit("Fix a (#1)", {"a.py": "three\n"})
    items = read(clone)
    assert {key: (item["kind"], item["title"]) for key, item in items.items()} == {
        1: ("pull_request", "Fix a"),
        2: ("pull_request", "Add b and c"),
        3: ("pull_request", "Sync"),
        clone.root: ("commit", "Begin"),
        foreign: ("commit", "Sync (#4)"),
        repeat: ("commit", "Fix a (#1)"),
    }
    assert (items[1]["commit"], items[1]["landed_at"]) == (squash, "2020-01-01T00:00:00Z")
    assert items[1]["links"] == [{"kind": "closes", "target": "acme/widget#9"}]
    assert patches(items[1]) == {"a.py": "@@ -1 +1 @@\n-one\n+two"}
    assert patches(items[2]) == {"b.py": "@@ -0,0 +1 @@\n+b", "c.py": "@@ -0,0 +1 @@\n+c"}
    assert patches(items[clone.root]) == {"a.py": "@@ -0,0 +1 @@\n+one"}
    assert read(clone) == items == read(clone, again=True)
    assert not items_incomplete(Item.objects.exclude(scraped_at=None).values_list("id", flat=True))


def test_awkward_files(clone):
    clone.commit("Prepare", {"old.py": "same\n" * 9, "link": "text\n", "run.sh": "x\n"})
    (clone.path / "link").unlink()
    (clone.path / "link").symlink_to("a.py")
    (clone.path / "run.sh").chmod(0o755)
    files = {
        "a.py": None,
        "old.py": None,
        "new.py": "same\n" * 9,
        'ü "q"\t*.txt': "-- x\n++ y\ndiff --git a/z b/z\n:100644\r\nend",
        "logo.png": b"\x89PNG\0",
        "latin.txt": b"caf\xe9\n",
        "late nul.txt": b"x\n" * 5000 + b"\0\n",
        "empty": "",
    }
    clone.commit("All sorts (#1)", files)
    item = read(clone)[1]
    found, by_name = patches(item), {file["filename"]: file for file in item["files"]}
    assert found.pop("late nul.txt").endswith("+x\n+\ufffd")
    assert found == {
        "a.py": "@@ -1 +0,0 @@\n-one",
        "new.py": "",
        "run.sh": "",
        "empty": "",
        "link": "@@ -1 +0,0 @@\n-text\n@@ -0,0 +1 @@\n+a.py\n\\ No newline at end of file",
        'ü "q"\t*.txt': "@@ -0,0 +1,5 @@\n+-- x\n+++ y\n+diff --git a/z b/z\n+:100644\r\n+end\n"
        "\\ No newline at end of file",
        "logo.png": "The file is binary, or larger than 8 MB.",
        "latin.txt": "@@ -0,0 +1 @@\n+caf\ufffd",
    }
    assert (by_name["new.py"]["status"], by_name["new.py"]["previous_filename"]) == ("renamed", "old.py")
    assert (by_name['ü "q"\t*.txt']["additions"], by_name["a.py"]["deletions"]) == (5, 1)


def test_patches_are_whole_wherever_a_read_ends(clone, monkeypatch):
    clone.commit("Two files (#1)", {"a.py": "two\n\n@@\n", "b.py": "--\nb", "logo.png": b"\0"})
    clone.commit("None (#2)")
    whole = read(clone)
    for size in (1, 7, 60):
        monkeypatch.setattr("scrapers.sources.git.patches.BYTES_AT_ONCE", size)
        assert read(clone, again=True) == whole
    assert patches(whole[1])["a.py"] == "@@ -1 +1,3 @@\n-one\n+two\n+\n+@@"


def test_a_missing_or_huge_blob_costs_only_its_own_patch(clone):
    clone.commit(
        "Data (#1)", {"a.py": "two\n", "lost[1].txt": "lost\n", "huge": "x" * 9_000_000, "long": "y\n" * 400_000}
    )
    clone.commit("After (#2)", {"a.py": "three\n"})
    clone.lose("HEAD:lost[1].txt")
    (clone.path / "lost[1].txt").unlink()
    items = read(clone)
    assert patches(items[1]) == {
        "a.py": "@@ -1 +1 @@\n-one\n+two",
        "huge": "The file is binary, or larger than 8 MB.",
        "long": "The patch is longer than 1 MB.",
        "lost[1].txt": "The clone lacks this file's content.",
    }
    assert [file["additions"] for file in items[1]["files"] if file["filename"] == "long"] == [400_000]
    assert patches(items[2]) == {"a.py": "@@ -1 +1 @@\n-two\n+three"}


def test_a_missing_tree_is_marked(clone):
    clone.commit("One (#1)", {"a.py": "two\n"})
    clone.lose(f"{clone.root}^{{tree}}")
    clone.commit("Two (#2)", {"a.py": "three\n"})
    items = read(clone)
    assert "lacks the objects" in items[1]["withheld"][-1] and items[2]["files"]


def test_a_window_takes_whole_utc_days_in_any_order(clone):
    times = ["2020-03-01T00:30:00+01:00", "2020-04-01T00:59:59+01:00", "2020-04-01T00:00:00Z", "2020-03-01T00:00:00Z"]
    for number, at in enumerate([*times, *["2010-01-01T00:00:00Z"] * 8], 1):
        clone.commit(f"Change (#{number})", at=at)
    window = {"since": date(2020, 3, 1), "until": date(2020, 3, 31)}
    assert set(read(clone, **window)) == {2, 4}
    assert is_scraped(repository_find("acme/widget"), **window)
    assert not is_scraped(repository_find("acme/widget"), **window, source="github")


def test_any_date_takes_commits_that_were_written_inside_the_window(clone):
    clone.commit("Change (#1)")
    window = {"since": date(2019, 1, 1), "until": date(2019, 1, 1)}
    assert not read(clone, **window, any_date=False)
    assert not is_scraped(repository_find("acme/widget"), **window, by="created")
    assert set(read(clone, **window, any_date=True)) == {clone.root}
    assert is_scraped(repository_find("acme/widget"), **window, by="created")


def test_a_clone_that_ends_before_the_window_says_so(clone):
    location = GitLocation.typed(str(clone.path))
    assert "The clone ends on 2020-01-01" in scrape(git=location, until=date(2020, 1, 2)).message
    assert "The clone ends" not in scrape(git=location, until=date(2020, 1, 1)).message


def test_a_bare_repository_and_a_url_that_gains_commits(clone, tmp_path):
    clone.commit("One (#1)", {"a.py": "two\n"})
    clone.git("clone", "--bare", ".", tmp_path / "bare.git")
    clone.git("-C", tmp_path / "bare.git", "symbolic-ref", "HEAD", "refs/heads/never-pushed")
    assert read(tmp_path / "bare.git") == read(clone.path.as_uri())
    clone.commit("Two (#2)", {"a.py": "three\n"})
    assert patches(read(clone.path.as_uri())[2]) == {"a.py": "@@ -1 +1 @@\n-two\n+three"}


def test_a_page_reads_the_configured_host_only(clone, github):
    job = finish(scrape_start(name="acme/widget", source="git"), expect="failed")
    assert job.arguments["git"] == f"{github.url}/acme/widget.git"
    assert github.log[0].path == "/acme/widget.git/info/refs" and github.log[0].token
    assert "cannot be cloned" in job.message and github.token not in job.message
    assert not Repository.objects.exists()


def test_a_shallow_clone_says_so_and_invents_no_patch(clone, tmp_path):
    clone.commit("One (#1)", {"b.py": "b\n"})
    clone.commit("Two (#2)", {"c.py": "c\n"})
    clone.git("clone", "--depth=2", clone.path.as_uri(), tmp_path / "shallow")
    assert "shallow" in scrape(git=GitLocation.typed(str(tmp_path / "shallow"))).message
    items = exported()
    assert items[1]["files"] == [] and "shallow" in items[1]["withheld"][-1]
    assert not is_scraped(repository_find("acme/widget"))
    assert set(patches(item := read(clone)[1])) == {"b.py"} and "shallow" not in str(item["withheld"])


def test_short_hashes_are_filled_or_merged(clone):
    squash = clone.commit("One (#1)", {"a.py": "two\n"})
    read(clone, since=date(2030, 1, 1))
    ids = stubs(*(f"acme/widget@{hash[:7]}" for hash in (clone.root, squash)))
    assert set(read(clone)) == {1, clone.root, squash}
    assert [Item.objects.get(id=id).title for id in ids] == ["Begin", "One (#1)"]
    assert [Item.objects.get(id=id).is_only_named for id in ids] == [False, True]


def test_a_commit_is_only_named_until_a_scrape_reaches_it(clone):
    [item_id] = stubs(f"acme/widget@{clone.root}")
    for since, is_only_named in ((date(2030, 1, 1), True), (None, False)):
        read(clone, since=since)
        assert Item.objects.get(id=item_id).is_only_named == is_only_named


@pytest.mark.parametrize("order", ["git, github", "github, git"])
def test_the_two_sources_fill_the_same_items(clone, github, api, order):
    widget = github.add("acme/widget")
    first = clone.commit("The commit's title (#1)", {"a.py": "two\n"}, at="2020-01-01T12:59:58Z")
    widget.pull(1, "GitHub's title", commit=first, files=[File("a.py")], comments=[Remark("Thanks")])
    second = clone.commit("By a bot\n\nPull Request resolved: https://github.com/acme/widget/pull/2")
    widget.pull(2, "Looks abandoned", is_abandoned=True)
    third = clone.commit("Names an issue (#3)", {"a.py": "three\n"})
    widget.issue(3, "An issue")
    for source in order.split(", "):
        read(clone) if source == "git" else scrape()
    items = exported()
    assert set(items) == {1, 2, 3, clone.root, third}
    assert (items[1]["title"], items[1]["landed_at"]) == ("GitHub's title", "2020-01-01T13:00:00Z")
    assert (len(items[1]["comments"]), items[1]["withheld"]) == (1, [])
    assert patches(items[1]) == {"a.py": "@@ -1 +1 @@\n-one\n+two"}
    assert (items[2]["commit"], items[2]["landed_at"]) == (second, "2020-01-01T00:00:00Z")
    assert (items[3]["kind"], items[3]["landed_at"], items[3]["files"]) == ("issue", None, [])
    assert patches(items[third]) == {"a.py": "@@ -1 +1 @@\n-two\n+three"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("--upload-pack=touch x", "no folder"),
        ("ext::sh -c x", "no folder"),
        ("", "no folder"),
        ("ssh://-oProxyCommand=x/y", "takes an https"),
        ("https://secret@github.invalid/acme/widget", "no password or token"),
        ("inner", "cannot be read as a git repository"),
    ],
)
def test_addresses_are_checked(clone, monkeypatch, text, message):
    (clone.path / "inner").mkdir()
    monkeypatch.chdir(clone.path)
    with pytest.raises(Refusal, match=message) as refusal:
        GitLocation.typed(text)
    assert "secret" not in str(refusal.value)
