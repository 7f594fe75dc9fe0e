"""How many of a study's published fixes git alone finds, and how many of its links the study does not have.

python -m benchmarks.published_fixes bugs.csv OWNER/NAME=MIRROR …

bugs.csv is `data/bugs.csv` of gdrosos/iac-bug-study-artifact, with the columns "Issue URL" and "Fix URL".
BugStudy gets the issues' links and the mirrors, and never the fixes.
"""

import argparse
import csv
import json
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.scrape_git import git
from tests.processes import Installation

PAGE = re.compile(r"https://github\.com/([^/]+/[^/]+)/(issues|pull|commit)/(\w+)")


def commits_of(mirror: str, link: str, landed: dict[str, str]) -> set[str]:
    """The commits by which a change is known: its own, or a pull request's landing and those of its branch."""
    _, page, key = PAGE.findall(link)[0]
    try:
        if page == "commit":
            return {git(mirror, "rev-parse", key).strip()}
        base = [f"^{landed[key]}^"] if key in landed else ["^HEAD"]
        own = git(mirror, "rev-list", "--ignore-missing", f"refs/pull/{key}/head", *base).split()
        return {*own, *git(mirror, "rev-parse", "--revs-only", f"refs/pull/{key}/head").split(), landed.get(key, key)}
    except subprocess.CalledProcessError:
        return {key}


def count(name: str, mirror: str, pairs: dict[str, str]) -> Counter[str]:
    with tempfile.TemporaryDirectory() as home:
        bugstudy = Installation(home).run
        bugstudy("scrape", name, "--git", mirror)
        (sheet := Path(home, "issues.csv")).write_text("link,sort\n" + "".join(f"{issue},Bug\n" for issue in pairs))
        bugstudy("import_labels", sheet, "--study", "bugs", "--item", "link", "--label", "sort", "--new-codes")
        rows = json.loads(
            bugstudy("export_labels", "--study", "bugs", "--layout", "candidates", "--format", "json").stdout
        )
        items = map(json.loads, bugstudy("export_items", name).stdout.splitlines())
        landed = {str(item["number"]): item["commit"] for item in items if item["number"]}
    found = {str(row["number"]): (row["linked:fix"] or "").split() for row in rows}
    tally = Counter[str]()
    for issue, fix in pairs.items():
        links, truth = found[PAGE.findall(issue)[0][2]], commits_of(mirror, fix, landed)
        others = [link for link in links if truth.isdisjoint(commits_of(mirror, link, landed))]
        tally.update(pairs=1, found=len(others) < len(links), links=len(links), other_links=len(others))
        for link in others:
            print(f"  {issue}: git has {link}, and the study {fix}")
    print(f"{name}: {dict(tally)}", flush=True)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("mirrors", nargs="+", metavar="OWNER/NAME=PATH")
    options, total = parser.parse_args(), Counter[str]()
    with options.pairs.open(newline="") as file:
        published = {row["Issue URL"]: row["Fix URL"] for row in csv.DictReader(file)}
    for name, mirror in (each.split("=", 1) for each in options.mirrors):
        own = {issue: fix for issue, fix in published.items() if issue.startswith(f"https://github.com/{name}/")}
        total.update(count(name, mirror, own))
    print(f"In all: {dict(total)}")


if __name__ == "__main__":
    main()
