import pytest

from bugstudy.errors import Refusal
from scrapers.items.references import items_get_or_create, reference_parse, repository_in
from scrapers.items.repositories import repository_get_or_create
from scrapers.models import Item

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


def test_one_item_under_all_its_names(db):
    repository_get_or_create(name="acme/opt", former_names=["old/opt"])
    texts = ["acme/opt#1", "https://github.com/OLD/opt/issues/1", f"acme/opt@{HASH[:8]}", f"old/opt@{HASH}"]
    texts += ["new/one#1", "NEW/one#1", "https://a.org/1", "https://a.org/1/"]
    ids = items_get_or_create([reference_parse(text) for text in texts])
    assert ids[::2] == ids[1::2]
    assert Item.objects.count() == 4
    assert Item.objects.get(id=ids[2]).commit == HASH
    assert [items_get_or_create([reference_parse(text)])[0] for text in texts] == ids


@pytest.mark.parametrize("schemes", [("http", "https"), ("https", "http")])
def test_a_link_is_one_item_with_and_without_tls(db, schemes):
    def ids(page, *given):
        return items_get_or_create([reference_parse(f"{scheme}://bugs.a.org/{page}") for scheme in given])

    together, apart = ids(1, *schemes), [*ids(2, schemes[0]), *ids(2, schemes[1]), *ids(2, *schemes)]
    urls = dict(Item.objects.values_list("id", "url"))
    assert urls == {together[0]: "https://bugs.a.org/1", apart[0]: f"{schemes[0]}://bugs.a.org/2"}
    assert (len(set(together)), len(set(apart))) == (1, 1)


def test_refuses_a_hash_that_fits_two_commits(db):
    with pytest.raises(Refusal, match="several commits"):
        items_get_or_create([reference_parse(f"a/b@abcdef1{end}") for end in ("", "0", "1")])
