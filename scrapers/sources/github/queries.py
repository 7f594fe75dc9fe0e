"""The GraphQL queries. Everything that comes from outside goes in as a variable.

GitHub charges for each connection once per possible parent, whatever comes back. Review threads hold a connection of
their own, so the first query asks for few of them, and the next for just as many as there are.
"""

from collections.abc import Sequence

PAGE = "totalCount pageInfo { hasNextPage endCursor }"
AUTHOR = "author { __typename login }"
WRITING = f"fullDatabaseId {AUTHOR} body createdAt"
FIRST_SIZES = {"labels": 20, "comments": 50, "reviews": 30, "files": 100, "closingIssuesReferences": 10}
FIRST_SIZES |= {"reviewThreads": 2, "threadComments": 30, "closers": 10}


def _connection(name: str, arguments: str = "") -> str:
    nodes = {
        "labels": "name",
        "comments": WRITING,
        "reviews": f"{WRITING} state submittedAt",
        "files": "path additions deletions changeType",
        "closingIssuesReferences": "number repository { nameWithOwner }",
        "closers": "number mergedAt repository { nameWithOwner isPrivate }",
        "threadComments": f"{WRITING} state path line diffHunk",
    }.get(name) or f"__typename id diffSide {_connection('threadComments')}"
    field = {"threadComments": "threadComments: comments", "closers": "closers: closedByPullRequestsReferences"}
    arguments = (arguments or f"first: {FIRST_SIZES[name]}") + (", includeClosedPrs: true" if name == "closers" else "")
    return f"{field.get(name, name)}({arguments}) {{ {PAGE} nodes {{ {nodes} }} }}"


def _in_repository(variables: str, selection: str) -> str:
    return (
        f"query($owner: String!, $name: String!{variables}) "
        f"{{ repository(owner: $owner, name: $name) {{ {selection} }} }}"
    )


COMMON = f"__typename id number url title body {AUTHOR} createdAt updatedAt closedAt {_connection('labels')}"
ISSUE = f"{COMMON} issueState: state"
PULL_REQUEST = f"{COMMON} state baseRefName mergedAt mergeCommit {{ oid }}"
LAST_CHANGED = "(first: 1, orderBy: {field: UPDATED_AT, direction: DESC}) { nodes { updatedAt } }"
PAGING = ", $size: Int!, $cursor: String"

OVERVIEW = _in_repository("", f"nameWithOwner databaseId isPrivate issues{LAST_CHANGED} pullRequests{LAST_CHANGED}")
HISTORY = _in_repository(
    f"{PAGING}, $since: GitTimestamp, $until: GitTimestamp",
    "defaultBranchRef { target { ... on Commit { history(first: $size, after: $cursor, since: $since, until: $until) "
    "{ pageInfo { hasNextPage endCursor } nodes { oid message committedDate } } } } }",
)
ISSUES = _in_repository(
    f"{PAGING}, $since: DateTime",
    "list: issues(first: $size, after: $cursor, filterBy: {since: $since}, "
    f"orderBy: {{field: CREATED_AT, direction: ASC}}) {{ {PAGE} nodes {{ {ISSUE} }} }}",
)
PULL_REQUESTS = _in_repository(
    f"{PAGING}, $order: IssueOrder!",
    f"list: pullRequests(first: $size, after: $cursor, orderBy: $order) {{ {PAGE} nodes {{ {PULL_REQUEST} }} }}",
)
PULL_REQUEST_PARTS = ("comments", "reviews", "reviewThreads", "files", "closingIssuesReferences")


def details(count: int) -> str:
    """Items `$n0`, `$n1`… as `i0`, `i1`…"""
    parts = " ".join(map(_connection, PULL_REQUEST_PARTS))
    query = _in_repository(
        "".join(f", $n{index}: Int!" for index in range(count)),
        " ".join(f"i{index}: issueOrPullRequest(number: $n{index}) {{ ...Details }}" for index in range(count)),
    )
    return (
        f"{query} fragment Details on IssueOrPullRequest {{ ... on Issue {{ {ISSUE} {_connection('comments')} "
        f"{_connection('closers')} }} "
        f"... on PullRequest {{ {PULL_REQUEST} headRefOid changedFiles commits(first: 1) {{ totalCount }} {parts} }} }}"
    )


def continuations(connections: Sequence[tuple[str, str]]) -> str:
    """The next page of several connections, each given by its owner's type and its own name, as `c0`, `c1`…"""
    variables = ", ".join(f"$id{n}: ID!, $size{n}: Int!, $cursor{n}: String" for n in range(len(connections)))
    selections = " ".join(
        f"c{n}: node(id: $id{n}) {{ ... on {owner} {{ {_connection(name, f'first: $size{n}, after: $cursor{n}')} }} }}"
        for n, (owner, name) in enumerate(connections)
    )
    return f"query({variables}) {{ {selections} }}"
