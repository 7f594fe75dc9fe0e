"""Label Studio, through its API only: its pages make the server call GitHub."""

import json
from pathlib import Path
from typing import Any

from benchmarks.peers.tool import PASSWORD, SYMPTOMS, Tool, environment_with, examples

TOKEN = "0" * 40
CHOICES = "".join(f'<Choice value="{symptom}"/>' for symptom in SYMPTOMS)
FORM = f'<View><Text name="text" value="$text"/><Choices name="symptom" toName="text">{CHOICES}</Choices></View>'


def annotation(symptom: str) -> dict[str, Any]:
    return {"result": [{"from_name": "symptom", "to_name": "text", "type": "choices", "value": {"choices": [symptom]}}]}


class LabelStudio(Tool):
    name = "Label Studio"
    first_page = "/health/"

    def __init__(self, folder: Path, environments: Path) -> None:
        super().__init__(folder)
        self.programs = environment_with(environments / "label-studio", ["label-studio==1.23.2"])
        self.environment |= {
            "LABEL_STUDIO_BASE_DATA_DIR": str(folder),
            "COLLECT_ANALYTICS": "false",
            "LATEST_VERSION_CHECK": "false",
            "SENTRY_DSN": "",
            "FRONTEND_SENTRY_DSN": "",
            "FEATURE_FLAGS_OFFLINE": "true",
        }

    def commands(self) -> list[list[Any]]:
        place = ["--no-browser", "--internal-host", "127.0.0.1", "--port", str(self.port)]
        account = ["--username", "rater@example.invalid", "--password", PASSWORD, "--user-token", TOKEN]
        return [[self.programs / "label-studio", "start", *place, *account, "--enable-legacy-api-token"]]

    def sign_in(self) -> None:
        self.http.headers["Authorization"] = f"Token {TOKEN}"

    def labelled_file(self, count: int) -> bytes:
        tasks = [
            {"data": {"title": item.title, "text": item.text}, "annotations": [annotation(item.symptom)]}
            for item in examples(count)
        ]
        return json.dumps(tasks).encode()

    def new_project(self, file: bytes) -> str:
        project = self.call("POST", "/api/projects/", json={"title": "Benchmark", "label_config": FORM}).json()
        path = f"/api/projects/{project['id']}"
        self.call("POST", f"{path}/import", data=file, headers={"Content-Type": "application/json"})
        return path

    def import_labelled(self, file: bytes) -> None:
        self.labelled = self.new_project(file)

    def export(self) -> bytes:
        return self.call("GET", f"{self.labelled}/export?exportType=JSON").content

    def count_exported(self, export: bytes) -> int:
        return sum(bool(task["data"]["text"] and task["annotations"]) for task in json.loads(export))

    def begin_labelling(self, count: int) -> None:
        tasks = [{"data": {"title": item.title, "text": item.text}} for item in examples(count)]
        self.unlabelled = self.new_project(json.dumps(tasks).encode())
        self.task = self.call("GET", f"{self.unlabelled}/next/").json()

    def submit_and_next(self) -> str:
        self.call("POST", f"/api/tasks/{self.task['id']}/annotations/", json=annotation("Crash"))
        self.task = self.call("GET", f"{self.unlabelled}/next/").json()
        return self.task["data"]["text"]
