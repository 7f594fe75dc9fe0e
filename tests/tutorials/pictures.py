"""Make docs/images/ by walking the tutorial: python -m tests.tutorials.pictures WORKBOOK"""

import io
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.processes import ROOT
from tests.tutorials.made_up import history_write
from tests.tutorials.reader import press
from tests.tutorials.walk import PATIENCE, Walk, tutorial_reader

CREDIT = "These pull requests are made up, and their labels are synthetic."
WINDOW = {"width": 1200, "height": 760}
# The part of the page that a picture shows, where that is not the window.
PARTS = {"screening": "#preview", "estimates": "section.with-figure"}


def picture_save(name, page):
    page.wait_for_load_state("networkidle")
    if name == "screening":
        expect(page.locator("#preview")).to_contain_text("ancelling")
    shot = (page.locator(PARTS[name]).first if name in PARTS else page).screenshot()
    few_colours = Image.open(io.BytesIO(shot)).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    few_colours.save(ROOT / f"docs/images/{name}.png", optimize=True)


def credit_give(page):
    here = page.url
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Credit").fill(CREDIT)
    press(page, "Save the settings")
    page.goto(here)


def sample_grow(walk, draw):
    """A second round, large enough for some findings to be told. Its raters agree, which spares adjudication."""
    page, estimates = walk.lead, walk.lead.url
    with page.expect_navigation():
        draw.click()
    walk.label_the_rest(like="owner")
    page.reload()
    press(page, "Close the round")
    page.goto(estimates)
    picture_save("estimates", page)


def main(workbook):
    expect.set_options(timeout=PATIENCE)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium-headless-shell"))
        history = history_write(Path(scratch, "history"), fixes=500)
        with tutorial_reader(Path(scratch), history, workbook) as reader:
            walk = Walk(reader, browser.new_page(viewport=WINDOW), browser.new_page(viewport=WINDOW), picture_save)
            walk.repeat_the_papers_study()
            credit_give(walk.lead)
            walk.scrape_and_screen()
            walk.invite()
            walk.label_a_round()
            walk.close_the_round()
            walk.adjudicate()
            walk.run_a_model()
            sample_grow(walk, walk.estimate())
            walk.compare()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
