"""Walk docs/tutorial.md in Chromium, against a real server. Git, the workbook and the model are all on this machine."""

import re
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import requests
from playwright.sync_api import expect

from tests.model_standin import ModelStandIn
from tests.processes import Installation
from tests.tutorials import made_up
from tests.tutorials.reader import Reader, press

PATIENCE = 120_000
TYPED = {"root_cause": "Tensor Shape Problem", "symptom": "Crash", "stage": "High-Level IR Transformation"}


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def tutorial_reader(folder, history, workbook):
    """Git takes the folder `history` for TVM's address."""
    files = ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=workbook.parent))
    threading.Thread(target=files.serve_forever, args=[0.05], daemon=True).start()
    host = f"http://127.0.0.1:{files.server_port}"
    (settings := folder / "gitconfig").write_text(f'[url "file://{history}"]\ninsteadOf = {host}/apache/tvm.git\n')
    installation = Installation(
        folder / "home",
        GITHUB_API_URL=host,
        GITHUB_TOKEN="",
        GIT_CONFIG_GLOBAL=str(settings),
        BUGSTUDY_PAPER_URL=f"{host}/{workbook.name}",
    )
    with files, ModelStandIn() as model, Reader("tutorial.md", installation, folder, model.environment) as reader:
        model.hook = made_up.model_reply
        yield reader
        files.shutdown()


class Walk:
    """`pause(name, page)` is called at each place that the tutorial has a picture of."""

    def __init__(self, reader, lead, second, pause=lambda name, page: None):
        self.reader, self.lead, self.pause = reader, lead, pause
        self.pages = {"owner": lead, "rater-b": second}
        self.tokens, self.answers = {}, {name: {} for name in self.pages}
        for page in self.pages.values():
            page.set_default_timeout(PATIENCE)

    def repeat_the_papers_study(self):
        reader, page = self.reader, self.lead
        reader.run()
        page.goto(reader.server.link)
        reader.press(page, "Load the paper's 603 bugs")
        reader.go(page, "Findings", "Then and now", "Repeat this study")
        reader.field(page, "Name of the new study").fill("TVM today")
        for project in ("Glow", "nGraph"):
            reader.field(page, project).uncheck()
        reader.field(page, "First day").fill("2021-01-01")
        reader.press(page, "Start the new study")

    def scrape_and_screen(self):
        reader, page = self.reader, self.lead
        reader.field(page, "Git history").check()
        reader.press(page, "Scrape all projects")
        (ended := page.get_by_text(re.compile("^(Done|Failed)$")).first).wait_for()
        assert ended.inner_text() == "Done", page.locator("#jobs").inner_text()
        reader.go(page, "Selection rule")
        for paths in ("Documentation", "Tests", "CI"):
            reader.field(page, paths).check()
        reader.field(page, "Cancelling words").fill("default, debug, prefix, suffix")
        self.pause("screening", page)
        reader.press(page, "Apply the rule")

    def invite(self):
        reader, second = self.reader, self.pages["rater-b"]
        reader.go(self.lead, "Team")
        reader.press(self.lead, "Make a link")
        second.goto(self.lead.locator("#link").inner_text())
        reader.field(second, "Username").fill("rater-b")
        for field in second.get_by_label("Password").all():
            field.fill("a long enough phrase")
        reader.press(second, "Create an account and join")

    def label_a_round(self):
        reader, page = self.reader, self.lead
        reader.go(page, "Rounds", "Plan a round")
        reader.field(page, "A number of items").check()
        page.get_by_role("spinbutton", name=reader.named("Items")).fill("30")
        page.get_by_label("Seed").fill("2021")
        reader.press(page, "Save the plan")
        reader.press(page, "Draw and open")
        tab = reader.named("Label")
        for name, page in self.pages.items():
            page.get_by_role("navigation", name="Study").get_by_role("link", name=tab).click()
            expect(page.locator("#progress-text")).to_contain_text("0 of 30")
            number = page.locator('a[href*="/pull/"]').first.get_attribute("href").rpartition("/")[2]
            page.keyboard.type("0612")
            self.pause("labelling", page)
            page.keyboard.press("Enter")
            expect(page.locator("#progress-text")).to_contain_text("1 of 30")
            self.answers[name][f"apache/tvm#{number}"] = TYPED
            self.tokens[name] = self._token(page)
        self.label_the_rest()

    def label_the_rest(self, like=None):
        """Through the API, which is far cheaper than the page."""
        for name in self.pages:
            while (reply := self.api("GET", "assignments/next/", name)).status_code == 200:
                item = reply.json()["evidence"]["reference"]
                self.answers[name][item] = bug = made_up.labels(item, like or name)
                self.api("POST", "annotations/", name, json={"assignment": reply.json()["id"], "bugs": [bug]})

    def close_the_round(self):
        self.reader.go(self.lead, "Rounds", "Round 1")
        self.reader.press(self.lead, "Close the round")
        self.pause("kappa", self.lead)

    def adjudicate(self):
        self.reader.go(self.lead, "Adjudicate", "Start with the first")
        self.reader.named("Reason"), self.reader.named("Save the decision")
        self.take_the_first_answers()

    def take_the_first_answers(self):
        while not self.lead.get_by_role("heading", name="Nothing to adjudicate").count():
            self.lead.locator("#choice").get_by_role("radio").first.check()
            self.lead.get_by_label("Reason", exact=True).fill("Synthetic.")
            press(self.lead, "Save the decision")

    def run_a_model(self):
        reader, page = self.reader, self.lead
        reader.run()
        page.goto(reader.server.link)
        reader.go(page, "TVM today", "Agreement", "Language models", "Run a model")
        reader.field(page, "Model").fill("stand-in")
        reader.press(page, "Show the prompt")
        reader.press(page, "Start labelling")
        page.get_by_role("progressbar").wait_for(state="detached")

    def estimate(self):
        """Gives the button that draws the next round."""
        self.reader.go(self.lead, "Findings", "Estimates")
        draw = self.lead.get_by_role("button", name=re.compile(rf"{self.reader.named('Draw')} [\d,]+ more"))
        expect(draw).to_be_visible()
        self.pause("estimates", self.lead)
        return draw

    def compare(self):
        """Gives what the command prints."""
        self.reader.go(self.lead, "Then and now")
        self.pause("then-and-now", self.lead)
        return self.reader.run()

    def download_the_package(self):
        self.reader.go(self.lead, "Export", "Replication package")
        self.reader.press(self.lead, "Make the package")
        with self.lead.expect_download() as download:
            self.lead.get_by_role("link", name=self.reader.named("Download the package")).click()
        return download.value.path()

    def api(self, method, route, name="owner", **options):
        address = f"{self.reader.server.url}/api/v1/studies/tvm-today/{route}"
        reply = requests.request(method, address, headers={"Authorization": f"Bearer {self.tokens[name]}"}, **options)
        assert reply.ok, reply.text
        return reply

    def _token(self, page):
        page.goto(f"{self.reader.server.url}/studies/tvm-today/")
        page.get_by_role("link", name="API tokens").click()
        page.get_by_label("What is it for?").fill("Synthetic labels")
        page.get_by_role("checkbox").check()
        press(page, "Make a token")
        token = page.locator("#token").inner_text()
        page.goto(f"{self.reader.server.url}/studies/tvm-today/")
        return token
