"""The world as GraphQL objects: dicts whose costly or paged fields are functions of (info, **arguments)."""

from graphql import GraphQLError

from tests.github_standin.faults import LIFETIME, NO_PERMISSION
from tests.github_standin.rest_api import MOST_FILES
from tests.github_standin.world import page_after


def not_found(what):
    return GraphQLError(f"Could not resolve to {what}.", extensions={"type": "NOT_FOUND"})


def forbidden(message):
    return GraphQLError(message, extensions={"type": "FORBIDDEN"})


def too_heavy():
    return GraphQLError("Resource limits for this query exceeded.", extensions={"type": "RESOURCE_LIMITS_EXCEEDED"})


def connection(values, cursor, total):
    return {"nodes": values, "totalCount": total, "pageInfo": {"hasNextPage": bool(cursor), "endCursor": cursor}}


def listed(values, shown):
    def page(info, first, after=None, **_):
        end = int(after or 0) + first
        return connection([shown(v) for v in values[end - first : end]], str(end) * (end < len(values)), len(values))

    return page


def actor(login):
    """A bot's name lacks the "[bot]" that it has in REST."""
    return login and {"__typename": "Bot" if login.endswith("[bot]") else "User", "login": login.removesuffix("[bot]")}


def remark(remark):
    return {
        "fullDatabaseId": str(remark.id),
        "author": actor(remark.author),
        "body": remark.body or "",
        "createdAt": remark.created_at,
        "submittedAt": remark.created_at,
        "state": remark.state or "SUBMITTED",
        "path": remark.path,
        "line": remark.line,
        "diffHunk": remark.diff_hunk,
    }


def file(file):
    change = "DELETED" if file.status == "removed" else file.status.upper()
    return {"path": file.filename, "additions": file.additions, "deletions": file.deletions, "changeType": change}


def commit(commit):
    return {"oid": commit.sha, "message": commit.message, "committedDate": commit.date}


class Objects:
    def __init__(self, github):
        self.github = github
        self.root = {"repository": self.repository, "node": self.node}

    def node(self, info, id):
        repository_id, number, *thread = map(int, id.split(":"))
        repository = next(each for each in self.github.repositories if each.id == repository_id)
        if number not in repository.entries:
            raise not_found(f"a node with the global id of '{id}'")
        entry = repository.entries[number]
        return self.thread(repository, entry, *thread) if thread else self.entry(repository, entry)

    def repository(self, info, owner, name, **_):
        if not (repository := self.github.find(f"{owner}/{name}")):
            raise not_found(f"a Repository with the name '{owner}/{name}'")

        def entries(is_pull):
            def page(info, first, orderBy, after=None, filterBy=None, **_):
                since, descending = (filterBy or {}).get("since") or "", orderBy["direction"] == "DESC"
                rows = repository.ordered(orderBy["field"].removesuffix("_AT").lower())
                rows = [row for row in rows if row[1].is_pull == is_pull and row[1].updated_at >= since]
                found, cursor = page_after(rows[::-1] if descending else rows, after, first, descending=descending)
                shown = [self.entry(repository, entry) for entry in found if not entry.is_unlisted]
                return connection(shown, cursor, len(rows))

            return page

        def history(info, first, after=None, since=None, until=None):
            found, cursor = page_after(rows := repository.history(since, until), after, first, descending=True)
            return connection([commit(each) for each in found], cursor, len(rows))

        def numbered(info, number):
            if number not in repository.entries or number in repository.transferred:
                raise not_found(f"an issue or pull request with the number of {number}")
            return self.entry(repository, repository.entries[number])

        if self.github.refuses_token == "lifetime":
            raise forbidden(LIFETIME)
        branch = {"target": {"__typename": "Commit", "history": history}}
        return {
            "nameWithOwner": repository.name,
            "databaseId": repository.id,
            "issues": entries(is_pull=False),
            "pullRequests": entries(is_pull=True),
            "issueOrPullRequest": numbered,
            "isPrivate": repository.is_private,
            "defaultBranchRef": forbidden(NO_PERMISSION)
            if self.github.refuses_token == "contents"
            else branch
            if repository.commits
            else None,
        }

    def thread(self, repository, entry, place):
        return {
            "__typename": "PullRequestReviewThread",
            "id": f"{repository.id}:{entry.number}:{place}",
            "diffSide": entry.threads[place][0].side,
            "comments": listed(entry.threads[place], remark),
        }

    def entry(self, repository, entry):
        if self.github.withholds(entry, ""):
            return too_heavy()
        home = {"nameWithOwner": repository.name, "isPrivate": repository.is_private}

        def closers(info, includeClosedPrs=False, **paging):
            pulls = [
                each for each in repository.closers().get(entry.number, ()) if includeClosedPrs or not each.closed_at
            ]
            page = listed(pulls, lambda pull: {"number": pull.number, "mergedAt": pull.merged_at, "repository": home})
            return page(info, **paging)

        parts = {
            "labels": listed(entry.labels, lambda label: {"name": label}),
            "comments": listed(entry.comments, remark),
            "reviews": listed(entry.reviews, remark),
            "reviewThreads": listed(range(len(entry.threads)), lambda place: self.thread(repository, entry, place)),
            "files": None if entry.is_huge else listed(entry.files[:MOST_FILES], file),
            "closingIssuesReferences": listed(entry.closes, lambda number: {"number": number, "repository": home}),
            "closedByPullRequestsReferences": closers,
        }
        return {
            "__typename": "PullRequest" if entry.is_pull else "Issue",
            "id": f"{repository.id}:{entry.number}",
            "number": entry.number,
            "url": f"https://github.com/{repository.name}/{'pull' if entry.is_pull else 'issues'}/{entry.number}",
            "title": entry.title,
            "body": entry.body or "",
            "author": actor(entry.author),
            "state": "MERGED" if entry.merged_at else "CLOSED" if entry.closed_at else "OPEN",
            "createdAt": entry.created_at,
            "updatedAt": entry.updated_at,
            "closedAt": entry.closed_at,
            "mergedAt": entry.merged_at,
            "mergeCommit": entry.merged_at and {"oid": entry.commit},
            "headRefOid": entry.head,
            "baseRefName": entry.base,
            "commits": lambda info, first: {"totalCount": entry.commit_count},
            "changedFiles": 0 if entry.is_huge else len(entry.files),
            **{name: too_heavy() if self.github.withholds(entry, name) else part for name, part in parts.items()},
        }
