import pytest
from playwright.sync_api import expect

from findings.snapshots.services import snapshot_take
from tests.accessibility import violations_on

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]

FINDINGS = "/studies/compilers/findings/"


def test_from_a_filtered_table_to_its_bugs_with_every_page_accessible(team, open_page):
    team.decide(team.answer(), team.answer("Concurrency", "Hang"))
    snapshot_take(study=team.study, name="v1")
    team.decide(team.answer(), project="Glow")
    page = open_page(team.lead.user)

    def check_access():
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert violations_on(page) == []

    page.goto(FINDINGS + "tables/symptom/")
    page.get_by_label("Glow", exact=True).check()
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("#table-symptom tr.total td")).to_have_text(["1"])
    figure = page.get_by_role("img", name="Figure of the table")
    expect(figure).not_to_have_js_property("naturalWidth", 0, timeout=60_000)
    check_access()
    page.locator("#table-symptom").get_by_role("link", name="1").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("1 bug in 1 item")
    expect(page.get_by_role("link", name="pytorch/glow#1")).to_be_visible()
    for path in ("claims/", "compare/?a-snapshot=v1"):
        page.goto(FINDINGS + path)
        check_access()
