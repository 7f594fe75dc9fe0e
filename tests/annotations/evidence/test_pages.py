"""The workbench's pages in Chromium. `open_page` fails on a script error or a CSP violation."""

from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from annotations.verdicts.answers import Answer
from scrapers.models import ChangedFile, Comment
from tests.accessibility import violations_on

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]
STUDY = "/studies/compilers/"
PATCH = '@@ -1,2 +1,2 @@\n def area(x):  # wide\n-    return len("a") * 1  # old\n+    return max("b") * 2  # new'


def test_three_thousand_files_and_a_five_megabyte_log_stay_out_of_the_page_until_asked_for(team, open_page):
    [candidate] = team.candidates(1)
    item = candidate.item
    ChangedFile.objects.create(
        item=item, filename="huge.py", status="added", patch="@@ -0,0 +1 @@\n" + "+x = 1\n" * 200_000
    )
    ChangedFile.objects.bulk_create(
        ChangedFile(item=item, filename=f"src/{number}.py", status="modified", patch=PATCH) for number in range(2999)
    )
    Comment.objects.create(item=item, source_id="1", body="```\n" + "<i32 x1> a line of log\n" * 230_000 + "FATAL\n```")
    team.open_round([candidate])
    page = open_page(team.rater_a.user)
    assert len(page.goto(STUDY + "label/").body()) < 400_000
    assert page.locator("*").count() < 8_000
    page.get_by_role("button", name="Show the end").click()
    expect(page.locator(".typed")).to_contain_text("FATAL")
    page.get_by_role("button", name="Load this large diff").click()
    expect(page.get_by_role("button", name="Show more lines (199,001 left)")).to_be_attached()
    page.get_by_label("Filter the files by path").fill("2998")
    expect(page.locator(".file")).to_have_count(1)
    expect(page.locator(".file")).to_contain_text('return max("b")')


def test_a_remote_image_loads_only_on_request(team, open_page):
    asked = []

    class Host(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.headers["Referer"])
            self.send_response(200)
            self.send_header("Content-Type", "image/svg+xml")
            self.end_headers()
            self.wfile.write(b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')

    with HTTPServer(("127.0.0.1", 0), Host) as host:
        Thread(target=host.handle_request, daemon=True).start()
        [candidate] = team.candidates(1, body=f"![The plot](http://127.0.0.1:{host.server_port}/plot.svg)")
        page = open_page(team.viewer.user)
        page.goto(f"{STUDY}items/{candidate.id}/")
        assert asked == []
        page.get_by_role("button", name="Load image").click()
        expect(page.get_by_role("img", name="The plot")).to_have_js_property("naturalWidth", 9)
        assert asked == [None]


def test_axe_finds_nothing_and_nothing_overflows_at_both_widths_light_and_dark(team, open_page):
    disputed, waiting = team.candidates(
        2, body="## Steps\n\n> It *fails*, see https://a.invalid\n\n```python\nx = 1\n```"
    )
    for item in (disputed.item, waiting.item):
        ChangedFile.objects.bulk_create(
            ChangedFile(item=item, filename=name, status="modified", patch=PATCH, additions=1, deletions=1)
            for name in ("a.py", "b.py")
        )
        Comment.objects.create(item=item, source_id="1", body="Why?", path="a.py", line=2, diff_hunk=PATCH)
    team.closed_round({disputed: (team.answer(), Answer((team.bug("Others"), team.bug())))})
    team.open_round([waiting], [team.lead])
    page, found = open_page(team.lead.user), []
    for path in ("label/", "adjudicate/", f"adjudicate/{disputed.id}/", f"items/{disputed.id}/"):
        page.goto(STUDY + path)
        page.keyboard.type("3" if path != "label/" else "061")
        for width, scheme in ((1280, "light"), (1280, "dark"), (1920, "light"), (1920, "dark")):
            page.set_viewport_size({"width": width, "height": width * 9 // 16})
            page.emulate_media(color_scheme=scheme)
            violations = violations_on(page)
            found += [(path, width, scheme, each["id"], each["nodes"][0]["html"]) for each in violations]
            assert page.evaluate("document.documentElement.scrollWidth") == width
    assert found == []
