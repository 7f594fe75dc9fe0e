"""doccano. Its own launcher listens on every interface, so gunicorn is started on its WSGI module instead."""

import io
import json
import subprocess
import zipfile
from pathlib import Path
from typing import Any

from benchmarks.peers.tool import PASSWORD, Tool, environment_with, examples
from tests.servers import wait_until

KIND = "DocumentClassification"


class Doccano(Tool):
    name = "doccano"
    first_page = "/"

    def __init__(self, folder: Path, environments: Path) -> None:
        super().__init__(folder)
        requirements = ["doccano==1.8.4", "marshmallow<4", "setuptools<80", "numpy<2"]
        self.programs = environment_with(environments / "doccano", requirements)
        self.environment |= {
            "DOCCANO_HOME": str(folder),
            "STANDALONE": "True",
            "DJANGO_SETTINGS_MODULE": "config.settings.production",
            "DATABASE_URL": f"sqlite:///{folder}/db.sqlite3",
            "MEDIA_ROOT": str(folder / "media"),
            "SECRET_KEY": PASSWORD,
        }
        for arguments in (["init"], ["createuser", "--username", "rater", "--password", PASSWORD]):
            subprocess.run(
                [self.programs / "doccano", *arguments], env=self.environment, check=True, capture_output=True
            )

    def commands(self) -> list[list[Any]]:
        source = next(self.programs.parent.glob("lib/*/site-packages/backend"))
        # One worker, as there is one client: its launcher's five would only slow its start.
        web = [self.programs / "gunicorn", "config.wsgi", "--bind", f"127.0.0.1:{self.port}", "--chdir", source]
        return [[*web, "--timeout", "600"], [self.programs / "doccano", "task"]]

    def sign_in(self) -> None:
        self.call("POST", "/v1/auth/login/", json={"username": "rater", "password": PASSWORD})
        # Its worker starts later than its pages, and dies if they make its queue first. The wait is not timed.
        wait_until(lambda: b" ready." in (self.folder / "log").read_bytes())
        self.new_project(self.labelled_file(1))

    def labelled_file(self, count: int) -> bytes:
        rows = ({"title": item.title, "text": item.text, "label": [item.symptom]} for item in examples(count))
        return "\n".join(map(json.dumps, rows)).encode()

    def finished(self, started: Any) -> str:
        task = started.json()["task_id"]
        wait_until(lambda: self.call("GET", f"/v1/tasks/status/{task}").json()["ready"], seconds=1800, pause=0.25)
        return task

    def new_project(self, file: bytes) -> str:
        fields = {
            "name": "Benchmark",
            "description": "-",
            "project_type": KIND,
            "resourcetype": "TextClassificationProject",
        }
        path = f"/v1/projects/{self.call('POST', '/v1/projects', json=fields).json()['id']}"
        upload = self.call(
            "POST", "/v1/fp/process/", data={"filepond": "{}"}, files={"filepond": ("items.jsonl", file)}
        )
        options = {"format": "JSONL", "task": KIND, "column_data": "text", "column_label": "label", "encoding": "utf_8"}
        self.finished(self.call("POST", f"{path}/upload", json=options | {"uploadIds": [upload.text]}))
        return path

    def import_labelled(self, file: bytes) -> None:
        self.labelled = self.new_project(file)

    def export(self) -> bytes:
        task = self.finished(self.call("POST", f"{self.labelled}/download", json={"format": "JSONL"}))
        return self.call("GET", f"{self.labelled}/download?taskId={task}").content

    def count_exported(self, export: bytes) -> int:
        with zipfile.ZipFile(io.BytesIO(export)) as archive:
            rows = [json.loads(line) for name in archive.namelist() for line in archive.open(name)]
        return sum(bool(row["text"] and row["label"]) for row in rows)

    def begin_labelling(self, count: int) -> None:
        rows = ({"title": item.title, "text": item.text, "label": []} for item in examples(count))
        self.unlabelled = self.new_project("\n".join(map(json.dumps, rows)).encode())
        self.label = self.call("POST", f"{self.unlabelled}/category-types", json={"text": "Crash"}).json()["id"]
        self.offset = -1
        self.next_example()

    def next_example(self) -> str:
        self.offset += 1
        [self.example] = self.call("GET", f"{self.unlabelled}/examples?limit=1&offset={self.offset}").json()["results"]
        return self.example["text"]

    def submit_and_next(self) -> str:
        self.call("POST", f"{self.unlabelled}/examples/{self.example['id']}/categories", json={"label": self.label})
        return self.next_example()
