"""From the paper's study to then against now, on TVM's real pull requests since 2021. Their labels are synthetic."""

import random

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from annotations.models import Study
from annotations.spreadsheets.imports.paper import paper_import
from scrapers.items.repositories import repository_find
from scrapers.models import Item
from tests.github_standin.history import history_records
from tests.team import Team

SYNTHETIC = "The labels are synthetic: they were drawn at random."


@pytest.mark.browser
def test_the_papers_findings_are_judged_on_a_sample_of_tvms_later_history(open_page, shared):
    owner = Team.user("owner")
    paper_import(content=(shared / "paper/dataset.xlsx").read_bytes(), lead=owner)
    fields = {"kind": "pull_request", "repository": repository_find("apache/tvm"), "state": "closed"}
    Item.objects.bulk_create(
        Item(
            **fields, number=each["number"], title=each["title"], landed_at=each["landed_at"], scraped_at=timezone.now()
        )
        for each in history_records(shared, "apache/tvm", since="2021-01-01")
    )

    page = open_page(owner)
    page.goto("/studies/dl-compilers/findings/then-and-now/")
    page.get_by_role("link", name="Repeat this study").click()
    page.get_by_label("Name of the new study").fill("TVM today")
    for project in ("Glow", "nGraph"):
        page.get_by_label(project).uncheck()
    page.get_by_label("First day").fill("2021-01-01")
    page.get_by_role("button", name="Start the new study").click()
    page.goto("/studies/tvm-today/settings/")
    page.get_by_label("Credit").fill(SYNTHETIC)
    page.get_by_role("button", name="Save the settings").click()
    page.goto("/studies/tvm-today/collect/rule/")
    page.get_by_role("button", name="Apply").click()
    page.goto("/studies/tvm-today/findings/estimates/")
    page.get_by_label("Items").fill("120")
    page.get_by_role("button", name="Draw and open a round").click()
    expect(page.get_by_text("Sample 1 is open, with 120 items.")).to_be_visible()

    team = Team.__new__(Team)
    team.study, chance = Study.objects.get(slug="tvm-today"), random.Random(0)
    candidates = team.study.candidates.count()
    assert candidates > 2000
    answers = [team.answer(symptom="Crash"), team.answer(symptom="Wrong Code"), team.not_a_bug()]
    for task in (round := team.study.rounds.get()).assignments.select_related("rater", "candidate"):
        team.submit(round, task.rater, task.candidate, *chance.choices(answers, [8, 1, 2]))
    page.reload()
    page.get_by_role("button", name="Close the round").click()

    page.goto("/studies/tvm-today/findings/estimates/")
    expect(page.get_by_text(f"Estimated for {candidates:,} items from 120 drawn").first).to_be_visible()
    page.get_by_role("link", name="Then and now").click()
    crashes = page.get_by_role("row").filter(has_text="A crash is the commonest symptom.")
    # The paper's share for TVM alone.
    expect(crashes).to_contain_text("Crash: 65.1% →")
    expect(crashes.locator(".badge")).to_have_text(["Has moved", "Holds"])
    expect(page.get_by_role("row").filter(has_text="Type problems are the commonest")).to_contain_text("Does not hold")
    expect(page.get_by_text(SYNTHETIC)).to_be_visible()
    figure = page.get_by_alt_text("Figure of each share")
    assert figure.evaluate("image => image.decode().then(() => image.naturalWidth)") > 300
