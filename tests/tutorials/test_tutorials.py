"""Both tutorials, as they are written. The repository is made up, and every label is synthetic."""

import csv
import io
import re
import zipfile
from collections import Counter
from fractions import Fraction

import pytest
import requests
from playwright.sync_api import expect

from tests.processes import Installation
from tests.tutorials.made_up import history_write
from tests.tutorials.reader import Reader
from tests.tutorials.walk import PATIENCE, Walk, tutorial_reader

pytestmark = pytest.mark.browser
FIXES = 60


def kappa_by_hand(pairs):
    first, second = (Counter(side) for side in zip(*pairs, strict=True))
    observed = Fraction(sum(one == other for one, other in pairs), len(pairs))
    by_chance = Fraction(sum(first[code] * second[code] for code in first), len(pairs) ** 2)
    return f"{float((observed - by_chance) / (1 - by_chance)):.3f}"


def top_code(bug):
    return bug["root_cause"].partition(" > ")[0]


@pytest.fixture
def new_page(chromium):
    pages = []
    yield lambda: pages.append(chromium.new_page()) or pages[-1]
    for page in pages:
        page.close()


def test_the_tutorial_leads_from_the_first_start_to_the_package(shared, new_page, tmp_path):
    history = history_write(tmp_path / "history", FIXES)
    with tutorial_reader(tmp_path, history, shared / "paper/dataset.xlsx") as reader:
        walk = Walk(reader, page := new_page(), new_page())
        walk.repeat_the_papers_study()
        walk.scrape_and_screen()
        walk.invite()
        walk.label_a_round()
        walk.close_the_round()
        ours, theirs = walk.answers.values()
        causes = [(top_code(ours[item]), top_code(theirs[item])) for item in ours]
        assert len(causes) == 30 and len({*causes}) > len({*dict(causes)})
        expect(page.get_by_role("row", name="Root cause").first).to_contain_text(kappa_by_hand(causes))

        walk.adjudicate()
        decided = walk.api("GET", "export/").json()
        as_csv = csv.DictReader(io.StringIO(walk.api("GET", "export/?format=csv").content.decode("utf-8-sig")))
        assert len(decided) == 30 and [*map(top_code, as_csv)] == [*map(top_code, decided)]
        for bug in decided:
            assert bug["root_cause"] in {side[f"apache/tvm#{bug['number']}"]["root_cause"] for side in (ours, theirs)}
        assert requests.get(f"{reader.server.url}/api/v1/studies/tvm-today/export/").status_code == 401

        walk.run_a_model()
        walk.estimate()
        expect(page.get_by_text(f"Estimated for {FIXES} items from 30 drawn").first).to_be_visible()
        # The paper's share of crashes in TVM.
        assert re.search(r"Crash.*65\.(1|09)", walk.compare())
        package = zipfile.ZipFile(walk.download_the_package())

    assert not reader.steps
    assert [name for name in package.namelist() if "then-and-now" in name]
    assert "stand-in" in package.read(next(name for name in package.namelist() if "methods" in name)).decode()


def test_a_spreadsheet_gives_its_kappa_in_the_browser_and_by_command(new_page, tmp_path):
    with Reader("from-a-spreadsheet.md", Installation(tmp_path / "home"), tmp_path) as reader:
        file = reader.save("labels.csv")
        kappa = kappa_by_hand([row[1:] for row in csv.reader(file.read_text().splitlines()[1:])])
        reader.run()
        (page := new_page()).set_default_timeout(PATIENCE)
        page.goto(reader.server.link)
        reader.go(page, "Import a spreadsheet")
        reader.field(page, "File").set_input_files(file)
        reader.press(page, "Upload")
        reader.press(page, "Preview")
        reader.press(page, "Import")
        reader.go(page, "See kappa")

        expect(page.get_by_role("row", name="Cause").first).to_contain_text(kappa)
        assert kappa in reader.run()
        assert f"kappa is {kappa}" in reader.text and not reader.steps
