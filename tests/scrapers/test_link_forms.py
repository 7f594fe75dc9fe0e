from scrapers.items.references import url_identity

PAGES = [
    """https://stackoverflow.com/questions/91/a-title http://www.stackoverflow.com/q/91/7
    https://stackoverflow.com/questions/91/a-title/95#95 https://stackoverflow.com/questions/91?rq=1""",
    "https://stackoverflow.com/questions/911",
    "https://stackoverflow.com/a/91 https://stackoverflow.com/a/91/7",
    "https://superuser.com/questions/91",
    "https://forum.example.org/t/a-title/91 https://forum.example.org/t/91/3 https://forum.example.org/t/new/91/2?u=a",
    "https://example.org/jira/browse/KILN-1?page=all https://example.org/jira/projects/KILN/issues/KILN-1",
    "https://example.org/jira/browse/KILN-12",
    "https://example.org/show_bug.cgi?id=4#c2 https://example.org/show_bug.cgi?format=multiple&id=4",
    "https://example.org/a/b/-/issues/4#note_1 https://example.org/a/b/issues/4",
    "https://example.org/a/b/-/merge_requests/4/diffs https://example.org/a/b/merge_requests/4",
    "https://example.org/view?id=4 http://example.org/view?id=4&utm_source=mail",
    "https://example.org/view?id=5",
    "https://stackoverflow.com/q/91#row-2",
    "KILN-1 kiln-1",
]


def test_the_forms_of_one_link_are_one_item_and_no_others_are():
    identities = [set(map(url_identity, forms.split())) for forms in PAGES]
    assert [len(own) for own in identities] == [1] * len(PAGES)
    assert len(set().union(*identities)) == len(PAGES)
