"""`scrape` and `export_items` as people run them."""

import json
import random
import subprocess
import threading
from io import StringIO

import pytest
from django.core.management import call_command

from bugstudy.errors import Refusal
from bugstudy.jobs.models import Job
from tests.github_standin import File, Remark
from tests.github_standin.comparison import assert_stored_equals_served
from tests.processes import Installation
from tests.scrapers.clones import Clone


def run(*arguments):
    out, err = StringIO(), StringIO()
    call_command(*arguments, stdout=out, stderr=err)
    return out.getvalue(), err.getvalue()


def test_killed_at_random_points(github, tmp_path):
    widget, chance = github.add("acme/widget"), random.Random(1)
    for number in range(1, 301):
        widget.pull(number, "Fix", by_bot=number % 2, comments=[Remark("Thanks")], files=[File("a.py")])
    installation = Installation(tmp_path, **github.environment, BUGSTUDY_JOB_LEASE_SECONDS="0.3")
    asked = threading.Semaphore(0)
    github.hooks.append(lambda request: asked.release() or False)
    for _ in range(3):
        with installation.start("scrape", "acme/widget", stderr=subprocess.DEVNULL) as process:
            for _ in range(chance.randint(3, 5)):
                assert asked.acquire(timeout=120)
            threading.Event().wait(chance.random() / 20)
            process.kill()
        assert process.returncode == -9
    done = installation.run("scrape", "acme/widget")
    assert done.stdout.startswith("acme/widget: 300 pull requests (300 landed)")
    lines = installation.run("export_items", "acme/widget", "--format", "jsonl").stdout.splitlines()
    assert_stored_equals_served(map(json.loads, lines), widget, patches=False)
    assert not any(github.token.encode() in path.read_bytes() for path in tmp_path.iterdir() if path.is_file())


def test_without_a_token_the_time_comes_first(widget, settings):
    settings.GITHUB_TOKEN = ""
    out, err = run("scrape", "https://github.com/acme/widget.git", "--since", "2020-01-01", "--until", "2020-01-01")
    assert "about an hour" in err and out.startswith("acme/widget: 5 pull requests")
    items = [json.loads(line) for line in run("export_items", "ACME/Widget", "--format", "jsonl")[0].splitlines()]
    assert items[1]["files"][0]["patch"] and items[1]["landed_at"] == "2020-01-01T14:00:00Z"


def test_one_item_and_a_clone(widget, tmp_path):
    assert run("scrape", "https://github.com/acme/widget/issues/1")[0] == "acme/widget#1: It crashes\n"
    (clone := Clone(tmp_path / "clone")).commit("Fix (#2)", {"a.py": "x\n"})
    out, _ = run("scrape", "acme/widget", "--git", str(clone.path))
    assert out == (
        "acme/widget: 1 pull requests (1 landed), 1 issues, 0 commits. "
        "The branch reaches 1 commit in the window: 1 in pull requests, 0 in none, and 0 plain merges.\n"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["scrape", "widget"], "OWNER/NAME"),
        (["scrape", "acme/widget", "--since", "1/2/2020"], "YYYY-MM-DD"),
        (["scrape", "acme/widget", "--since", "2021-01-01", "--until", "2020-01-01"], "before it begins"),
        (["scrape", "acme/widget#1", "--since", "2021-01-01"], "not with one item"),
        (["scrape", "https://elsewhere.invalid/acme/widget/pull/1"], "set GITHUB_API_URL"),
        (["export_items", "acme/widget"], "has not been scraped"),
    ],
)
def test_refusals(db, arguments, message):
    with pytest.raises(Refusal, match=message):
        run(*arguments)
    assert not Job.objects.exists()
