"""Raters who submit over HTTP, while a lead scrapes and exports."""

import json
import random
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import requests

from tests.github_standin.comparison import assert_stored_equals_served
from tests.servers import wait_until

SYMPTOMS = ["Crash", "Wrong Code", "Hang"]
LONGEST_OUTAGE_SECONDS = 300


def inside(deployment, call):
    code = f"import json; from tests.lab import records; print(json.dumps(records.{call}))"
    return json.loads(deployment.installation.run("shell", "--no-imports", "-c", code).stdout)


class Load:
    def __init__(self, deployment, *, raters, items_each, decided=50, pause=0):
        self.deployment, self.decided, self.pause = deployment, decided, pause
        self.lead, *self.raters = inside(deployment, f"seed({raters}, {items_each}, {decided})")
        self.acknowledged, self.failures, self.exports = [], Counter(), 0
        self.stopping = threading.Event()

    def __enter__(self):
        self.pool = ThreadPoolExecutor(len(self.raters) + 1)
        self.work = [self.pool.submit(self.rate, token) for token in self.raters] + [self.pool.submit(self.export)]
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.pool.shutdown()
        for work in self.work:
            work.result()

    def call(self, token, path, body=None):
        """Send again until there is an answer, as the labelling page does. Each failure is counted by its message."""
        url, deadline = f"{self.deployment.url}/api/v1/studies/compilers/{path}", time.time() + LONGEST_OUTAGE_SECONDS
        options = {"json": body, "headers": {"Authorization": f"Bearer {token}"}, "timeout": 120}
        while time.time() < deadline:
            try:
                answer = requests.request("GET" if body is None else "POST", url, **options)
            except requests.RequestException:
                self.failures["no connection"] += 1
            else:
                if answer.status_code != 503:
                    assert answer.ok, (path, answer.status_code, answer.text)
                    return answer
                self.failures[answer.json()["error"]["message"]] += 1
            time.sleep(random.uniform(0.5, 2))
        raise TimeoutError(path)

    def rate(self, token):
        while not self.stopping.is_set() and (task := self.call(token, "assignments/next/")).status_code != 204:
            assignment, note, symptom = task.json()["id"], uuid.uuid4().hex, random.choice(SYMPTOMS)
            bug = {"root_cause": "Typo", "symptom": symptom, "stage": []}
            self.call(token, "annotations/", {"assignment": assignment, "bugs": [bug], "note": note})
            self.acknowledged.append([assignment, note, symptom])
            time.sleep(self.pause)

    def export(self):
        while not self.stopping.wait(0.5):
            assert len(self.call(self.lead, "export/?format=json&with_text=true").json()) == self.decided
            self.exports += 1

    def scrape(self, project):
        self.call(self.lead, "scrapes/", {"project": project})

    def jobs(self):
        return self.call(self.lead, "scrapes/?page_size=1000").json()["results"]

    def wait_for_labels(self, count):
        """Until this many more are acknowledged, with every rater and the export still at work."""
        wanted = len(self.acknowledged) + count
        wait_until(lambda: len(self.acknowledged) >= wanted or any(work.done() for work in self.work), seconds=900)
        assert not any(work.done() for work in self.work)

    def wait_for_jobs(self):
        wait_until(lambda: not {"queued", "running"} & {job["state"] for job in self.jobs()}, seconds=900, pause=0.5)

    def assert_nothing_is_lost(self, repositories):
        self.wait_for_jobs()
        assert {job["state"] for job in self.jobs()} == {"done"}, self.jobs()
        labels, counted = inside(self.deployment, "stored()")
        assert sorted(labels) == sorted(self.acknowledged)
        assert counted == len(labels) > 0
        for repository in repositories:
            lines = self.deployment.installation.run("export_items", repository.name, "--format", "jsonl").stdout
            assert_stored_equals_served(map(json.loads, lines.splitlines()), repository, patches=False)


def add_repository(github, name, pull_requests):
    """Synthetic pull requests inside the preset's windows."""
    repository = github.add(name)
    for number in range(1, pull_requests + 1):
        repository.pull(number, f"Fix synthetic fault {number}", at="2020-03-01T12:00:00Z")
    return repository
