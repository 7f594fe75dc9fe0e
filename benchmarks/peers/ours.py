"""BugStudy as `up` runs it, through the requests that its pages make."""

import csv
import io
import json
import re
from pathlib import Path
from typing import Any

from benchmarks.peers.tool import Tool, examples
from tests.processes import ROOT, Installation


def field_value(page: str, name: str) -> str:
    return re.findall(rf'name="{name}" value="(\w+)"', page)[0]


class BugStudy(Tool):
    study = "/studies/benchmark/"
    name = "BugStudy"
    first_page = "/"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.installation = Installation(folder / "home", PYTHONPATH=str(ROOT))
        self.environment = self.installation.environment

    def commands(self) -> list[list[Any]]:
        return [[*self.installation.program, "up", "--no-browser", "--port", str(self.port)]]

    def sign_in(self) -> None:
        self.http.get(link := self.installation.run("sign_in_link", "--url", self.url).stdout.strip())
        self.http.post(link, {"csrfmiddlewaretoken": self.http.cookies["csrftoken"]})

    def labelled_file(self, count: int) -> bytes:
        writer = csv.writer(file := io.StringIO())
        writer.writerow(["url", "title", "text", "symptom"])
        for item in examples(count):
            writer.writerow(
                [f"https://github.com/synthetic/items/pull/{item.number}", item.title, item.text, item.symptom]
            )
        return file.getvalue().encode()

    def import_labelled(self, file: bytes) -> None:
        """Upload, preview and import, as in the browser. All of it is timed."""
        mapping = self.call("POST", "/import/", files={"file": ("benchmark.csv", file)})
        path = mapping.url.removeprefix(self.url)
        form = {"role-0": "item", "role-1": "title", "role-2": "body", "role-3": "code", "dimension-3": "symptom"}
        form |= {"new_codes": "on", "columns_shown": field_value(mapping.text, "columns_shown")}
        preview = self.call("POST", path, data=form)
        self.call("POST", path, data=form | {"confirmed": field_value(preview.text, "confirmed")})

    def export(self) -> bytes:
        return self.call("GET", f"{self.study}export/download/?content=decisions&format=jsonl&with_text=on").content

    def count_exported(self, export: bytes) -> int:
        return sum(bool(row["body"] and row["symptom"]) for row in map(json.loads, export.splitlines()))

    def inside(self, call: str) -> None:
        self.installation.run("shell", "--no-imports", "-c", f"from benchmarks.peers import records; records.{call}")

    def begin_labelling(self, count: int) -> None:
        self.inside(f"add_items({count}, are_decided=False)")
        self.open_a_round(count)

    def open_a_round(self, count: int) -> None:
        self.inside(f"open_a_round({count})")
        dimensions = self.call("GET", f"{self.study}label/form/").json()["dimensions"]
        self.answer = {"bugs": [{dimension["key"]: [dimension["codes"][0]["id"]] for dimension in dimensions}]}
        self.task = self.call("GET", f"{self.study}label/next/").json()["task"]

    def submit_and_next(self) -> str:
        body = {"task": self.task["id"], "answer": self.answer, "seconds": 30}
        self.task = self.call("POST", f"{self.study}label/submit/", json=body).json()["task"]
        return self.task["evidence"]
