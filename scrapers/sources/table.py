"""The sources that a repository is scraped from. Each is a folder beside this file, and a row here."""

from collections.abc import Callable
from typing import Any, NamedTuple

from scrapers.sources.git import job as git
from scrapers.sources.github import crawl as github


class Source(NamedTuple):
    label: str
    job_title: str
    # From the repository's name and the source's own options, what its job needs beside the name and the window.
    arguments: Callable[..., dict[str, Any]]
    # The dotted path of the job's handler. It hands `ItemRecord`s to `scrapers.storing`.
    handler: str


SOURCES = {
    "github": Source("GitHub", "Scrape {}", github.arguments, "scrapers.sources.github.crawl.scrape"),
    "git": Source("git history", "Read the git history of {}", git.arguments, "scrapers.sources.git.job.scrape"),
}
# Handlers by kind of job. Queued jobs hold these names.
JOBS = {f"scrape_{key}": source.handler for key, source in SOURCES.items()} | {
    "scrape_item": "scrapers.sources.github.fetch.item_scrape",
    "fetch_items": "scrapers.sources.github.fetch.items_fetch",
}
SHORT_JOBS: dict[str, Any] = {"scrape_item": True, "fetch_items": lambda arguments: len(arguments["item_ids"]) <= 20}
