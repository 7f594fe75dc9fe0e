"""A newcomer's five minutes, from the first page to the findings."""

import pytest
from playwright.sync_api import expect

from bugstudy.accounts.services import owner_get_or_create

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


def test_a_newcomer_labels_two_items_sees_kappa_adjudicates_and_reads_the_findings(open_page):
    page = open_page(owner_get_or_create())
    # The first agreement page waits for the server to import scikit-learn.
    page.set_default_timeout(300_000)
    page.goto("/")
    page.get_by_role("button", name="Open the practice study").click()
    page.get_by_role("link", name="Label items").click()
    # The first is the second rater's answer too, and the other is not.
    for title, keys in (("Fix float16 models", "0112\n"), ("Fix overflow in buffer sizes", "-1\n")):
        expect(page.get_by_role("heading", name=title)).to_be_visible()
        page.keyboard.type(keys)
    expect(page.locator("#progress-text")).to_contain_text("2 of 24")

    page.get_by_role("button", name="Stop here and see kappa").click()
    expect(page.get_by_role("row", name="Inclusion").first).to_contain_text("50.0%")
    page.get_by_role("link", name="Adjudicate 1 item").click()
    page.get_by_role("link", name="Start with the first").click()
    expect(page.get_by_label("Search Decision")).to_be_focused()
    page.keyboard.type("3others\n13It is a slip of its own kind.\n")
    page.get_by_role("link", name="See the findings").click()

    table = page.get_by_role("table").filter(has=page.get_by_role("rowheader", name="Concurrency")).first
    expect(table.get_by_role("row", name="Others").get_by_role("cell").last).to_have_text("1")
