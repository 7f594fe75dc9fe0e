import re
from html import unescape

import pytest
from django.utils.html import strip_tags

from annotations.evidence.display.diffs import diff_html, patch_lines
from annotations.evidence.display.markdown import markdown_html
from scrapers.items.repositories import repository_get_or_create
from scrapers.models import ChangedFile, Comment, Item, ItemLink


def visible(html):
    return unescape(strip_tags(re.sub(r"<summary>.*?</summary>", "", html)))


def test_real_threads_keep_every_character_but_markdowns_own_marks(shared):
    paths = list((shared / "evidence").glob("*.txt"))
    assert len(paths) == 4
    for path in paths:
        text = path.read_text()
        shown = "".join(visible(markdown_html(text)).split())
        for line in text.splitlines():
            words = "".join(re.sub(r"^\s*(#+|[-*>]|\d+\.) |`", "", line).split())
            assert words in shown, f"{path.name}: {line}"


@pytest.mark.parametrize(
    "text",
    [
        "<i32 x1> and <gen*x1> $3, then <gen*x1> $5",
        "std::vector<int> in __init__ of a**b**c, with (float*)x and f(*args, **kwargs)",
        "<script>alert(1)</script> <b onclick=x>bold</b> <!-- hidden on GitHub -->",
        "[click](javascript:alert(1))",
        "for (;;) {\n    int *a = b*c*d;\n}",
        "/* a remark\n===*/ in src/*.cc and lib/*/x",
        "see setup.py\n   and 中文, $5 to $6",
    ],
)
def test_text_stays_text(text):
    html = markdown_html(text)
    assert visible(html).strip() == text
    assert set(re.findall(r"<(\w+)", html)) <= {"p", "pre", "code", "span"}


def test_markdown_is_rendered_with_no_inline_style_and_no_image():
    text = '**Bold** [x](../issues/2)\n\n|a|\n|:-:|\n|b|\n\n![plot](https://img.invalid/a.png) <img src="https://img.invalid/b">'
    html = markdown_html(text, base_url="https://github.com/a/b/pull/1")
    assert "<strong>Bold</strong>" in html
    assert 'href="https://github.com/a/b/issues/2"' in html
    assert ("<td>b</td>" in html, html.count("data-image="), "<img" in html, "style=" in html) == (
        True,
        2,
        False,
        False,
    )


def test_a_diff_is_numbered_coloured_and_unchanged():
    lines = patch_lines("@@ -9,2 +20,2 @@\n \tif (a<b) {\f\n--- strdies;\n+-- strides;\n\\ No newline at end of file")
    assert [(line.old, line.new) for line in lines[1:4]] == [(9, 20), (10, None), (None, 21)]
    html = diff_html(lines, "x.cc", colours=True)
    assert [visible(code) for code in re.findall("<code>(.*?)</code>", html)] == [
        "\tif (a<b) {\f",
        "-- strdies;",
        "-- strides;",
    ]
    assert '<span class="syntax-keyword">if</span>' in html
    assert re.findall("<mark>(.*?)</mark>", html) == ["di", "id"]


def test_the_discussion_is_in_order_with_review_comments_at_their_lines_and_linked_issues_inline(team):
    [candidate] = team.candidates(1)
    item = candidate.item
    ChangedFile.objects.create(
        item=item, filename="a.txt", status="modified", patch="@@ -1,2 +1,2 @@\n-old\n+new\n last"
    )
    Comment.objects.create(item=item, source_id="1", body="Later", created_at="2020-01-02T00:00Z")
    place = {"path": "a.txt", "line": 1, "is_on_old_side": True, "created_at": "2020-01-01T00:00Z"}
    Comment.objects.create(item=item, source_id="2", kind="review_comment", body="Why?", **place)
    elsewhere = repository_get_or_create(name="other/private")
    linked, unrelated = (Item.objects.create(kind="issue", repository=elsewhere, number=n, body="Boom") for n in (1, 2))
    ItemLink.objects.create(source=item, target=linked, kind="closes")
    client, url = team.client(team.viewer), f"/studies/compilers/items/{candidate.id}/evidence/"
    words = re.findall(r"Boom|Why\?|Later|old|new|last", visible(client.get(url).text))
    assert words == ["Boom", "Why?", "Later", "old", "Why?", "new", "last"]
    assert [client.get(url, {"item": each.id}).status_code for each in (linked, unrelated)] == [200, 404]


def test_a_long_text_can_be_read_to_its_end_in_parts(team):
    text = "".join(f"line {number} 中\n" for number in range(25_000))
    [candidate] = team.candidates(1, body=text)
    client, url, read = team.client(team.viewer), f"/studies/compilers/items/{candidate.id}/evidence/", []
    while url:
        html = client.get(url).text
        read += re.findall(r"line \d+ 中", html)
        url = (more := re.search(r'data-more="([^"]+)">Show more', html)) and unescape(more[1])
    assert read == text.splitlines()


def test_a_stub_and_an_outside_link_point_to_their_source(team):
    [stub] = team.candidates(1, scraped_at=None, title="")
    [link] = team.candidates(1, kind="link", repository=None, number=None, url="https://tracker.invalid/7")
    client = team.client(team.rater_a)
    for candidate, address in ((stub, "https://github.com/apache/tvm/pull/1"), (link, "https://tracker.invalid/7")):
        assert f'href="{address}"' in client.get(f"/studies/compilers/items/{candidate.id}/").text
    url = f"/studies/compilers/items/{stub.id}/evidence/fetch/"
    assert team.client(team.viewer).post(url, {}, content_type="application/json").status_code == 403
    job = client.post(url, {}, content_type="application/json").json()
    assert client.get(f"{url}{job['id']}/").json()["is_running"]
