import pytest

from tests.github_standin import File, Remark
from tests.scrapers.clones import Clone


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    for module in ("client", "graphql"):
        monkeypatch.setattr(f"scrapers.sources.github.{module}.SECONDS_BEFORE_RETRIES", (0, 0, 0))


@pytest.fixture(params=["graphql", "rest"])
def api(request, github, settings):
    if request.param == "rest":
        settings.GITHUB_TOKEN = ""
    return request.param


@pytest.fixture
def widget(db, github):
    """A small repository with every awkward kind of evidence."""
    widget = github.add("acme/widget")
    place = {"path": "src/a.py", "line": 3, "diff_hunk": "@@ -1,3 +1,3 @@"}
    widget.issue(1, "It crashes", body=None, author=None, labels=["bug"], comments=[Remark("Me too", author=None)])
    widget.pull(
        2,
        "Fix the crash",
        body="Fixes #1, as #4 tried to.",
        closes=[1],
        labels=[f"area {n}" for n in range(25)],
        comments=[Remark(f"Comment {n}") for n in range(300)],
        reviews=[Remark(None, state="APPROVED") for _ in range(31)],
        threads=[
            *([Remark("Why?", side="LEFT", **place)] for _ in range(4)),
            [Remark(f"Reply {n}", **place) for n in range(140)],
        ],
        files=[*(File(f"src/{n}.py") for n in range(120)), File("logo.png", "added", 0, 0, patch=None)],
    )
    nul = File("nul.txt", patch="@@ -1 +1 @@\n-a\n+\0")
    widget.pull(3, "A NUL \0 here", body="and \0 here 🐛", author="ghost", comments=[Remark("\0")], files=[nul])
    widget.pull(
        4, "Fix it another way", is_abandoned=True, comments=[Remark("> x merged this pull request in abcdef1")]
    )
    widget.pull(5, "Landed by a bot", by_bot=True, files=[File("gone.py", "removed")])
    widget.pull(6, "Still open", is_open=True, files=[File("new.py", "renamed", previous_filename="old.py")])
    widget.issue(7, "An open question", is_open=True)
    return widget


@pytest.fixture
def clone(db, tmp_path, settings):
    settings.BUGSTUDY_HOME = tmp_path
    clone = Clone(tmp_path / "my widget")
    clone.root = clone.commit("Begin", {"a.py": "one\n"})
    return clone
