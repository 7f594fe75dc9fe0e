"""The job that reads a repository's git history."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db import transaction

from bugstudy.database.batching import batches
from bugstudy.errors import Refusal
from bugstudy.jobs.runner import Run
from scrapers.items.hosts import web_url
from scrapers.items.landings import message_read, message_split
from scrapers.items.records import FileRecord, ItemRecord
from scrapers.items.repositories import repository_get_or_create
from scrapers.items.windows import Window
from scrapers.models import Item, Repository
from scrapers.sources.git.commands import Git
from scrapers.sources.git.history import Commit, commits_named, main_line
from scrapers.sources.git.locations import GitLocation, head_of
from scrapers.sources.git.patches import files_of
from scrapers.storing.coverage import scrape_record
from scrapers.storing.items import git_store, names_of
from scrapers.storing.merging import commit_identify
from scrapers.storing.summaries import scrape_summary

COMMITS_AT_ONCE = 500
# What is held in memory, and written while raters wait for SQLite's one lock.
ITEMS_TO_A_SAVE = 100
CHARACTERS_TO_A_SAVE = 4_000_000
SHALLOW = "The clone is shallow and ends at this commit, so what it changed is unknown."
NO_TREE = "The clone lacks the objects that say what this commit changed."


class Wanted(NamedTuple):
    hash: str
    number: int | None


def arguments(name: str, git: GitLocation | None = None) -> dict[str, Any]:
    """A page gets the repository as the GitHub host serves it. Only the command line makes a `GitLocation`."""
    if git and not isinstance(git, GitLocation):
        raise Refusal("git history can be read from a path or URL only by the `scrape` command.")
    return {"git": (git or GitLocation.on_github(name)).address}


def scrape(run: Run) -> dict[str, Any]:
    """The stored items are the checkpoint: whatever git has already filled is passed over."""
    name, window = run.arguments["name"], Window.from_json(run.arguments)
    run.report(message=f"Reading the git history of {name}.")
    git = GitLocation(run.arguments["git"]).opened(fetch="head" not in run.checkpoint)
    head = run.checkpoint.setdefault("head", head_of(git))
    repository = repository_get_or_create(name=name)
    is_shallow = git.run("rev-parse", "--is-shallow-repository") == "true"
    wanted = list(dict.fromkeys([*_landed(git, head, repository, window), *_stubs(git, repository)]))
    done = run.checkpoint.get("done", 0) if run.arguments["again"] else 0
    for batch in batches(wanted[done:], COMMITS_AT_ONCE):
        unread = _unread(repository, batch, again=run.arguments["again"])
        for records in _in_portions(_records(git, repository, unread, is_shallow=is_shallow)):
            with transaction.atomic():
                git_store(repository := repository_get_or_create(name=name), records)
                run.report(total=len(wanted))
        run.checkpoint["done"] = done = done + len(batch)
        run.report(done=done, total=len(wanted))

    oldest = min(commit.committed_at for commit in main_line(git, head)) if is_shallow else None
    with transaction.atomic():
        # A shallow clone that begins inside the window has not covered it.
        if not oldest or oldest < window.start:
            scrape_record(repository=repository, source="git", window=window, newest_commit=head)
        run.report()
    warnings = []
    if oldest and oldest >= window.start:
        warnings.append(f"The clone is shallow, with nothing before {oldest:%Y-%m-%d}: deepen it.")
    # A quiet repository looks the same, so only the user can tell.
    if window.until and (newest := commits_named(git, [head])[0].committed_at.date()) < window.until:
        warnings.append(f"The clone ends on {newest}, before the window does: check that it is up to date.")
    return scrape_summary(run, repository, window, " ".join(warnings))


def _landed(git: Git, head: str, repository: Repository, window: Window) -> Iterator[Wanted]:
    """A number belongs to the first commit that bears it, inside the window or not. Later ones stay commits."""
    names = names_of(repository)
    issues = repository.items.filter(kind=Item.Kind.ISSUE, is_from_github=True)
    taken = set(issues.values_list("number", flat=True))
    start, end = window.start, window.end
    for commit in main_line(git, head):
        number = message_read(commit.message, names).number
        wanted = Wanted(commit.hash, None if number in taken else number)
        # git knows when a commit was written, but not when a pull request was opened.
        was_created_inside = window.any_date and not wanted.number and start <= commit.authored_at <= end
        if was_created_inside or start <= commit.committed_at <= end:
            yield wanted
        taken.add(number)


def _stubs(git: Git, repository: Repository) -> Iterator[Wanted]:
    """Commits that were imported by their hash, short or full, wherever in the clone they are."""
    stubs = list(repository.items.filter(kind=Item.Kind.COMMIT, scraped_at=None))
    answers = git.run("cat-file", "--batch-check", lines=[stub.commit for stub in stubs]) if stubs else ""
    for stub, answer in zip(stubs, answers.splitlines(), strict=True):
        hash, kind, *_ = answer.split()
        if kind == "commit" and hash.startswith(stub.commit):
            commit_identify(item=stub, commit=hash)
            yield Wanted(hash, None)


def _unread(repository: Repository, batch: list[Wanted], *, again: bool) -> list[Wanted]:
    if again:
        return batch
    read = repository.items.filter(is_from_git=True, commit__in=[wanted.hash for wanted in batch])
    known = set(read.values_list("commit", "number"))
    return [wanted for wanted in batch if wanted not in known]


def _records(git: Git, repository: Repository, batch: list[Wanted], *, is_shallow: bool) -> Iterator[ItemRecord]:
    numbers: dict[str, list[int | None]] = {}
    for wanted in batch:
        numbers.setdefault(wanted.hash, []).append(wanted.number)
    commits, names = commits_named(git, list(numbers)), names_of(repository)
    home = "" if web_url() == "https://github.com" else f"{web_url()}/{repository.name}"
    for commit in commits:
        if is_shallow and not commit.first_parent:
            yield from (_record(commit, number, names, home, None, SHALLOW) for number in numbers[commit.hash])
    whole = [commit for commit in commits if commit.first_parent or not is_shallow]
    for commit, files in files_of(git, whole) if whole else ():
        yield from (_record(commit, number, names, home, files, NO_TREE) for number in numbers[commit.hash])


def _record(
    commit: Commit, number: int | None, names: set[str], home: str, files: list[FileRecord] | None, excuse: str
) -> ItemRecord:
    message = message_read(commit.message, names) if number else message_split(commit.message)
    return ItemRecord(
        kind=Item.Kind.PULL_REQUEST if number else Item.Kind.COMMIT,
        number=number,
        commit=commit.hash,
        url=home and (f"{home}/pull/{number}" if number else f"{home}/commit/{commit.hash}"),
        title=message.title,
        body=message.body,
        author=commit.author,
        state="closed",
        # git does not know when a pull request was opened.
        created_at=None if number else commit.authored_at,
        closed_at=commit.committed_at,
        landed_at=commit.committed_at,
        files=files,
        withheld=[excuse] if files is None else [],
    )


def _in_portions(records: Iterator[ItemRecord]) -> Iterator[list[ItemRecord]]:
    portion, size = [], 0
    for record in records:
        portion.append(record)
        size += sum(len(file.patch or "") for file in record.files or ())
        if len(portion) == ITEMS_TO_A_SAVE or size > CHARACTERS_TO_A_SAVE:
            yield portion
            portion, size = [], 0
    if portion:
        yield portion
