import pytest

from bugstudy.errors import Refusal
from scrapers.items.references import reference_parse, repository_in

HASH = "0a1b2c3d4e5f60718293a4b5c6d7e8f901234567"


@pytest.mark.parametrize(
    ("text", "kind", "name"),
    [
        ("https://github.com/acme/opt/pull/13/files#r7", "pull_request", "acme/opt#13"),
        (" HTTP://www.GitHub.com/acme/opt/issues/13?x=1 ", "issue", "acme/opt#13"),
        ("github.com/acme/opt.js/pull/13.diff", "pull_request", "acme/opt.js#13"),
        ("https://api.github.com/repos/acme/opt/pulls/13", "pull_request", "acme/opt#13"),
        ("[#13](https://github.com/acme/opt/pull/13)", "pull_request", "acme/opt#13"),
        (f"https://github.com/acme/opt/commit/{HASH.upper()}#diff-1", "commit", "acme/opt@0a1b2c3d4e5f"),
        ("acme/opt#13", "pull_request", "acme/opt#13"),
        ("acme/opt@0a1b2c3", "commit", "acme/opt@0a1b2c3"),
        ("#13", "pull_request", "given/one#13"),
        ("Issue 13", "issue", "given/one#13"),
        ("1,300", "pull_request", "given/one#1300"),
        ("1.300", "pull_request", "given/one#1300"),
        ("13.0", "pull_request", "given/one#13"),
        ("1234567", "commit", "given/one@1234567"),
        ("https://Tracker.example.org/browse/OPT-9/", "link", "https://tracker.example.org/browse/OPT-9"),
        ("https://tracker.example.org/show?id=9#c3", "link", "https://tracker.example.org/show?id=9"),
    ],
)
def test_reads_each_way_to_name_an_item(text, kind, name):
    reference = reference_parse(text, "given/one")
    assert (reference.kind, str(reference)) == (kind, name)


@pytest.mark.parametrize(
    "text",
    ["", "Total", "0", "13.000", "1.3", "#99999999999", "javascript:alert(1)", "https://a.org/1 https://a.org/2"],
)
def test_refuses_what_names_no_single_item(text):
    with pytest.raises(Refusal, match="names no item"):
        reference_parse(text, "given/one")


def test_a_number_needs_its_repository():
    with pytest.raises(Refusal, match="needs its repository"):
        reference_parse("13")


@pytest.mark.parametrize("text", ["acme/opt", "https://github.com/acme/opt.git", "github.com/acme/opt/pull/1"])
def test_finds_the_repository(text):
    assert repository_in(text) == "acme/opt"
