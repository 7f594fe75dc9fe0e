"""Follow a page of the docs as it is written. Its bold words name controls, and its code blocks are run."""

import re
import shlex
from collections import deque
from contextlib import ExitStack

from tests.processes import ROOT

STEP = re.compile(r"^```\w+\n(?P<block>.*?)^```|\*\*(?P<bold>.+?)\*\*", re.MULTILINE | re.DOTALL)


class Reader(ExitStack):
    """Each action must be the page's next step, so neither the text nor the product can change without the other."""

    def __init__(self, name, installation, folder, own_values=None):
        super().__init__()
        self.text, self.steps = (ROOT / "docs" / name).read_text(), deque()
        for step in STEP.finditer(self.text):
            self.steps += [step["block"]] if step["block"] else " ".join(step["bold"].split()).split(" → ")
        # What a reader has to put in place of the page's examples, by variable.
        self.own_values = own_values or {}
        self.installation, self.folder, self.server = installation, folder, None

    def named(self, name):
        assert (written := self.steps.popleft()) == name, f"The page says {written!r} here, not {name!r}."
        return name

    def go(self, page, *names):
        for name in names:
            with page.expect_navigation():
                page.get_by_role("link", name=self.named(name), exact=True).first.click()

    def press(self, page, name):
        press(page, self.named(name))

    def field(self, page, name):
        return page.get_by_label(re.compile(rf"^\s*{re.escape(self.named(name))}\s*(:|$)")).first

    def save(self, filename):
        (path := self.folder / filename).write_text(self.steps.popleft())
        return path

    def run(self):
        """Run the next code block, and give what it printed. `./run` alone stops the last server and starts one."""
        printed = ""
        for line in self.steps.popleft().replace("\\\n", "").splitlines():
            match shlex.split(line, comments=True):
                case ["export", setting]:
                    variable = setting.partition("=")[0]
                    self.installation.environment[variable] = self.own_values[variable]
                case ["./run"]:
                    port = self.server.url.rpartition(":")[2] if self.server else 0
                    self.close()
                    self.server = self.enter_context(self.installation.up(port))
                case ["./run", *arguments]:
                    printed += self.installation.run(*arguments, cwd=self.folder).stdout
                case _:
                    raise AssertionError(f"No test runs {line!r}.")
        return printed


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()
