"""Read GitHub through GraphQL, many items to a request."""

import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from bugstudy.database.batching import batches
from scrapers.items.records import Absent, CommentRecord, FileRecord, ItemRecord, moment, storable
from scrapers.models import Comment, Item
from scrapers.sources.github import queries
from scrapers.sources.github.client import SECONDS_BEFORE_RETRIES, Client, Json, TooHeavy
from scrapers.sources.github.pages import (
    FILES_CUT,
    GONE,
    History,
    Listing,
    Overview,
    UnknownRepository,
    login,
    timestamp,
)

LARGEST_PAGE = 100
CONTINUATIONS_AT_ONCE = 25
PART_NAMES = {"reviewThreads": "review comments", "files": "changed files", "closingIssuesReferences": "linked issues"}
PART_NAMES |= {"closers": "pull requests that close it"}


class GraphQLReader:
    api = "graphql"
    lists = ("pull requests", "issues")

    def __init__(self, client: Client, name: str, page_size: int = LARGEST_PAGE) -> None:
        self.client, self.name, self.page_size = client, name, page_size

    @property
    def batch_size(self) -> int:
        return max(self.page_size // 2, 1)

    def _shrink(self) -> None:
        self.page_size = max(self.page_size // 2, 1)

    def _grow(self) -> None:
        self.page_size = min(self.page_size + self.page_size // 8 + 1, LARGEST_PAGE)

    def _query(self, text: str, **variables: object) -> tuple[Json, list[Json]]:
        owner, _, name = self.name.partition("/")
        data, errors = self.client.query(text, {"owner": owner, "name": name, **variables})
        if data.get("repository") is None:
            self.client.token_check(errors)
            if any(error.get("type") == "NOT_FOUND" for error in errors):
                raise UnknownRepository(self.name)
            raise TooHeavy("no data")
        return data["repository"], errors

    def _whole(self, ask: Callable[[], tuple[Json, list[Json]]]) -> Json:
        """A list with a hole would lose an item unseen, so ask again, for less, until there is none."""
        pauses = iter(SECONDS_BEFORE_RETRIES)
        while True:
            try:
                data, errors = ask()
                # Labels are read again with the details.
                if all("labels" in (error.get("path") or ()) for error in errors):
                    self._grow()
                    return data
                self.client.token_check(errors)
                raise TooHeavy("partial data")
            except TooHeavy:
                if self.page_size == 1:
                    if (pause := next(pauses, None)) is None:
                        raise
                    time.sleep(pause)
                self._shrink()

    def overview(self) -> Overview:
        data = self._whole(lambda: self._query(queries.OVERVIEW))
        self.name = data["nameWithOwner"]
        changes = [node["updatedAt"] for name in ("issues", "pullRequests") for node in data[name]["nodes"]]
        return Overview(self.name, data["databaseId"], moment(max(changes, default=None)), data["isPrivate"])

    def history(self, cursor: str | None, since: datetime, until: datetime) -> History:
        bounds = {"since": timestamp(since), "until": timestamp(until), "cursor": cursor}
        branch = self._whole(lambda: self._query(queries.HISTORY, size=self.page_size, **bounds))["defaultBranchRef"]
        if not branch:
            return History([], None)
        page = branch["target"]["history"]
        commits = [
            (node["oid"], storable(node["message"]), datetime.fromisoformat(node["committedDate"]))
            for node in page["nodes"]
        ]
        return History(commits, _next_cursor(page))

    def listing(self, name: str, cursor: str | None, since: datetime, *, is_update: bool) -> Listing:
        """In order of creation. Pull requests cannot be filtered, so an update takes the last changed first."""
        is_by_change = is_update and name != "issues"
        order = {"field": "UPDATED_AT", "direction": "DESC"} if is_by_change else {"field": "CREATED_AT"}
        text, variables = (
            (queries.ISSUES, {"since": timestamp(since)})
            if name == "issues"
            else (queries.PULL_REQUESTS, dict[str, object](order={"direction": "ASC"} | order))
        )
        page = self._whole(lambda: self._query(text, size=self.page_size, cursor=cursor, **variables))["list"]
        records = [_item(node) for node in page["nodes"]]
        if not is_by_change:
            return Listing(records, _next_cursor(page), page["totalCount"])
        changed = [record for record in records if record.updated_at and record.updated_at >= since]
        return Listing(changed, _next_cursor(page) if len(changed) == len(records) else None)

    def details(self, items: Sequence[Item]) -> list[ItemRecord | Absent]:
        """Each item is read whole, or else alone a few times, before what is missing is marked on it."""
        if len(items) == 1:
            return [self._alone(items[0])]
        try:
            results = self._details(items)
        except TooHeavy:
            self.page_size = min(self.page_size, len(items))
            return [result for half in batches(items, (len(items) + 1) // 2) for result in self.details(half)]
        self._grow()
        return [self._alone(item) if _may_improve(each) else each for item, each in zip(items, results, strict=True)]

    def _alone(self, item: Item) -> ItemRecord | Absent:
        for pause in (*SECONDS_BEFORE_RETRIES, None):
            try:
                [result] = self._details([item])
            except TooHeavy as fault:
                if pause is None:
                    # If this fails too, GitHub is down and the item is not to blame.
                    self.client.answers.clear()
                    self.overview()
                result = Absent(f"GitHub failed to give this item ({fault}).", may_return=True)
            if pause is None or not _may_improve(result):
                break
            time.sleep(pause)
        self._grow()
        return result

    def _details(self, items: Sequence[Item]) -> list[ItemRecord | Absent]:
        numbers = {f"n{index}": item.number for index, item in enumerate(items)}
        data, errors = self._query(queries.details(len(items)), **numbers)
        if any(len(error.get("path") or ()) < 2 for error in errors):
            raise TooHeavy("partial data")
        nodes = [data.get(f"i{index}") for index in range(len(items))]
        self._follow([node for node in nodes if node])
        results: list[ItemRecord | Absent] = []
        for index, node in enumerate(nodes):
            own = [error for error in errors if error["path"][1] == f"i{index}"]
            if node:
                results.append(_detailed(node, {error["path"][2] for error in own if len(error["path"]) > 2}))
            elif all(error.get("type") == "NOT_FOUND" for error in own):
                results.append(Absent(GONE))
            else:
                results.append(Absent("GitHub failed to give this item.", may_return=True))
        return results

    def _follow(self, nodes: list[Json]) -> None:
        """Read every nested connection to its end. One that breaks off gets the key "failed"."""
        while unfinished := [pair for node in nodes for pair in _unfinished(node)]:
            for batch in batches(unfinished, CONTINUATIONS_AT_ONCE):
                self._continue(batch, SECONDS_BEFORE_RETRIES)

    def _continue(self, batch: list[tuple[Json, str]], pauses: Sequence[float]) -> None:
        variables: Json = {}
        for n, (owner, name) in enumerate(batch):
            left = owner[name]["totalCount"] - len(owner[name]["nodes"])
            size = min(max(left, 1), LARGEST_PAGE >> (len(SECONDS_BEFORE_RETRIES) - len(pauses)))
            variables |= {f"id{n}": owner["id"], f"size{n}": size, f"cursor{n}": _next_cursor(owner[name])}
        text = queries.continuations([(owner["__typename"], name) for owner, name in batch])
        try:
            data, errors = self.client.query(text, variables)
        except TooHeavy:
            if not pauses:
                raise
            time.sleep(pauses[0])
            for half in batches(batch, (len(batch) + 1) // 2):
                self._continue(half, pauses[1:])
            return
        failed = {(error.get("path") or [None])[0] for error in errors}
        for n, (owner, name) in enumerate(batch):
            page = (data.get(f"c{n}") or {}).get(name)
            if not page or failed & {None, f"c{n}"} or _next_cursor(page) == _next_cursor(owner[name]):
                owner[name]["failed"] = True
            else:
                owner[name] = page | {"nodes": owner[name]["nodes"] + page["nodes"]}


def _may_improve(result: ItemRecord | Absent) -> bool:
    return result.may_return if isinstance(result, Absent) else result.is_partial


def _next_cursor(connection: Json) -> str | None:
    return connection["pageInfo"]["endCursor"] if connection["pageInfo"]["hasNextPage"] else None


def _nodes(owner: Json, name: str) -> list[Json]:
    return [node for node in (owner.get(name) or {}).get("nodes") or () if node]


def _unfinished(owner: Json) -> Iterator[tuple[Json, str]]:
    for name in queries.FIRST_SIZES:
        if (connection := owner.get(name)) and connection["nodes"] and _next_cursor(connection):
            yield from [] if connection.get("failed") else [(owner, name)]
    for thread in _nodes(owner, "reviewThreads"):
        yield from _unfinished(thread)


def _item(node: Json) -> ItemRecord:
    return ItemRecord(
        kind=Item.Kind.ISSUE if node["__typename"] == "Issue" else Item.Kind.PULL_REQUEST,
        number=node["number"],
        commit=(node.get("mergeCommit") or {}).get("oid", "") if node.get("mergedAt") else "",
        url=node["url"],
        title=storable(node["title"]),
        body=storable(node["body"]),
        author=login(node["author"]),
        state="open" if "OPEN" in (node.get("state"), node.get("issueState")) else "closed",
        labels=[storable(label["name"]) for label in _nodes(node, "labels")],
        created_at=moment(node["createdAt"]),
        updated_at=moment(node["updatedAt"]),
        closed_at=moment(node["closedAt"]),
        landed_at=moment(node.get("mergedAt")),
        head_commit=node.get("headRefOid", ""),
        base_branch=storable(node.get("baseRefName")),
        commit_count=(node.get("commits") or {}).get("totalCount"),
    )


def _comment(node: Json, kind: str, *, is_on_old_side: bool = False) -> CommentRecord:
    return CommentRecord(
        kind=kind,
        source_id=str(node["fullDatabaseId"]),
        author=login(node["author"]),
        body=storable(node["body"]),
        created_at=moment(node.get("submittedAt") or node["createdAt"]),
        review_state=node["state"].lower() if kind == Comment.Kind.REVIEW else "",
        path=storable(node.get("path")),
        line=node.get("line"),
        is_on_old_side=is_on_old_side,
        diff_hunk=storable(node.get("diffHunk")),
    )


def _detailed(node: Json, failed: set[str]) -> ItemRecord:
    record = _item(node)
    threads = _nodes(node, "reviewThreads")
    failed |= {name for name in queries.FIRST_SIZES if (node.get(name) or {}).get("failed")}
    failed |= {"reviewThreads" for thread in threads if thread["threadComments"].get("failed")}
    record.withheld = [f"GitHub did not give all of the {PART_NAMES.get(name, name)}." for name in sorted(failed)]
    record.is_partial = bool(failed)
    # What is pending is the token owner's own unsent draft.
    record.comments = [
        *(_comment(each, Comment.Kind.COMMENT) for each in _nodes(node, "comments")),
        *(_comment(each, Comment.Kind.REVIEW) for each in _nodes(node, "reviews") if each["state"] != "PENDING"),
        *(
            _comment(each, Comment.Kind.REVIEW_COMMENT, is_on_old_side=thread["diffSide"] == "LEFT")
            for thread in threads
            for each in _nodes(thread, "threadComments")
            if each["state"] != "PENDING"
        ),
    ]
    issues = _nodes(node, "closingIssuesReferences")
    record.closes = [(issue["repository"]["nameWithOwner"], issue["number"]) for issue in issues]
    # The token may see a private repository, of which a public issue must tell nothing.
    for closer in _nodes(node, "closers"):
        home = closer["repository"]
        if closer["mergedAt"] and (f"/{home['nameWithOwner']}/issues/" in record.url or not home["isPrivate"]):
            record.closed_by.append((home["nameWithOwner"], closer["number"]))
    # A very large pull request may come with no list of files, and no error.
    if record.kind == Item.Kind.PULL_REQUEST and "files" not in failed and node["files"] is not None:
        record.files = [
            FileRecord(
                filename=storable(file["path"]),
                status="removed" if file["changeType"] == "DELETED" else file["changeType"].lower(),
                additions=file["additions"],
                deletions=file["deletions"],
            )
            for file in _nodes(node, "files")
        ]
        if len(record.files) < node["changedFiles"]:
            record.withheld.append(FILES_CUT if record.files else "GitHub did not list the changed files.")
    return record
