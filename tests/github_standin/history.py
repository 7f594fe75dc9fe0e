"""Serve the real pull requests of ../shared/history/. Their discussion, patches and issues are synthetic."""

import gzip
import json
import random

from tests.github_standin.world import File, Remark, shifted

HISTORY_NAMES = ("apache/tvm", "pytorch/glow", "NervanaSystems/ngraph", "NervanaSystems/ngraph-onnx")
# Above every real number. No synthetic title or label holds one of the paper's keywords.
SYNTHETIC_NUMBERS = 100_000


def history_records(shared, name, since=None, until=None):
    with gzip.open(shared / "history" / f"{name.replace('/', '__')}.jsonl.gz", "rt", encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            if str(since or "") <= record["landed_at"][:10] <= str(until or "9"):
                yield record


def fill(repository, records, *, discussion):
    for record in records:
        number, at = record["number"], record["landed_at"]
        chance = random.Random(number)
        entry = repository.pull(
            number,
            record["title"],
            at=at,
            created_at=shifted(at, hours=-chance.randrange(1, 200)),
            body=record["body"] or None,
            author=record["author"],
            commit=record["commit"],
            by_bot=record["landed_by_bot"],
            files=[_file(**file) for file in record["files"]],
        )
        if discussion:
            _discuss(repository, entry, chance)


def _file(filename, status, additions, deletions):
    if additions is None:
        return File(filename, status, 0, 0, patch=None)
    return File(filename, status, additions, deletions, f"@@ -1 +1 @@\n-synthetic line\n+synthetic line of {filename}")


def _discuss(repository, entry, chance):
    def remarks(count, text, **fields):
        author = f"reviewer-{chance.randrange(1, 20)}"
        return [Remark(f"Synthetic {text} {n + 1}.", author, entry.created_at, **fields) for n in range(count)]

    is_heated = chance.random() < 0.01
    place = {"path": entry.files[0].filename if entry.files else "README", "line": 1, "diff_hunk": "@@ -1 +1 @@"}
    entry.labels = chance.choice([[], [], ["status: accepted"]])
    entry.comments = remarks(120 if is_heated else chance.randrange(1, 5), "comment")
    entry.reviews = remarks(chance.randrange(1, 4), "review", state="APPROVED")
    thread_count = 30 if is_heated else chance.choice([0, 0, 1, 1, 2, 3, 8])
    entry.threads = [remarks(chance.randrange(1, 3), "review comment", **place) for _ in range(thread_count)]
    if chance.random() < 0.35:
        number = SYNTHETIC_NUMBERS + 2 * entry.number
        repository.issue(number, f"Synthetic report {number}", at=entry.closed_at, comments=remarks(2, "comment"))
        entry.closes = [number]
    if chance.random() < 0.1:
        number = SYNTHETIC_NUMBERS + 2 * entry.number + 1
        # It repeats a real title, so a scraper that takes it for landed gets the wrong counts.
        repository.pull(number, entry.title, at=entry.closed_at, is_abandoned=True, comments=remarks(1, "comment"))
