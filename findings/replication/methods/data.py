"""What the candidates are: their kinds, projects, dates and sources."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from datetime import date
from typing import Any

from bugstudy.analysis.table import Table, Value
from bugstudy.wording import counted
from findings.replication.contents import Contents
from findings.replication.methods.document import Exhibit
from findings.replication.methods.phrases import listed
from findings.replication.methods.places import Piece, Place
from findings.replication.records import Records, item_day
from findings.tables.collection import Window
from scrapers.registry import SOURCES

NOUNS = {"pull_request": "pull request", "issue": "issue", "commit": "commit"}
# More projects than this go into a table.
MOST_PROJECTS_IN_TEXT = 3

Item = dict[str, Any]


def selected_days(records: Records, ids: Container[int]) -> dict[int, date | None]:
    """By the id of each of these candidates that is selected."""
    items = {item["id"]: item for item in records["items"]}
    rows = (row for row in records["candidates"] if row["id"] in ids and row["is_selected"])
    return {row["id"]: item_day(records, items[row["item_id"]]) for row in rows}


def pieces(contents: Contents) -> Iterator[Piece]:
    records = contents.records
    items, by_project = {item["id"]: item for item in records["items"]}, defaultdict(list)
    for row in records["candidates"]:
        if row["is_selected"]:
            by_project[row["project_id"]].append(items[row["item_id"]])
    if not (projects := [project for project in records["projects"] if project["id"] in by_project]):
        yield Place.DATA, "The study has no candidates yet."
        return
    named = {project["name"]: by_project[project["id"]] for project in projects}
    total = _total([item for own in named.values() for item in own])
    if len(named) == 1:
        [(name, own)] = named.items()
        yield Place.DATA, f"The study's candidates are {total} of {name} ({_origin(records, own)})."
    elif len(named) <= MOST_PROJECTS_IN_TEXT:
        shares = (f"{len(own):,} of {name} ({_origin(records, own)})" for name, own in named.items())
        yield Place.DATA, f"The study's candidates are {total}: {listed(shares)}."
    else:
        yield Place.DATA, f"The study's candidates are {total} of {len(named):,} projects."
        yield Place.DATA, _projects_table(records, named)
    scraped = [each for project in projects for each in project["selection_record"].get("repositories", ())]
    keys = {key for repository in scraped for key in repository["sources"]}
    if sources := [source.label for key, source in SOURCES.items() if key in keys]:
        yield Place.DATA, f"We collected from {listed(sources)} with BugStudy."
    searched = {repository["name"] for repository in scraped if repository["sources"]}
    if others := sorted(searched - {item["repository_name"] for own in named.values() for item in own}):
        yield Place.DATA, f"The rule also searched {listed(others)}."
    these = "this project" if len(named) == 1 else "these projects"
    yield Place.THREATS_OF_SELECTION, f"The results may not hold beyond {these}."


def _total(items: list[Item]) -> str:
    kinds = Counter(NOUNS.get(item["kind"], "other item") for item in items)
    if kinds.keys() == {"other item"}:
        return counted(len(items), "item")
    return listed(counted(count, noun) for noun, count in kinds.most_common())


def _repositories(items: list[Item]) -> str:
    return ", ".join(sorted({item["repository_name"] for item in items if item["repository_name"]}))


def _origin(records: Records, items: list[Item]) -> str:
    return "; ".join(filter(None, [_repositories(items), _span(records, items)]))


def _span(records: Records, items: list[Item]) -> str:
    if not (dated := [day for item in items if (day := item_day(records, item))]):
        return "with no date"
    span, undated = f"dated {Window(min(dated), max(dated))}", len(items) - len(dated)
    return f"{span}, and {undated:,} with no date" if undated else span


def _projects_table(records: Records, named: dict[str, list[Item]]) -> Exhibit:
    rows: dict[str, list[Value]] = {
        name: [_repositories(own), _span(records, own).removeprefix("dated "), len(own)] for name, own in named.items()
    }
    table = Table("projects", "The projects", "Project", ["Repositories", "Dates", "Candidates"], rows)
    return Exhibit(table, "{} lists them.")
