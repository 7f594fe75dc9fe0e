"""GitHub's REST API, as far as BugStudy and Perceval use it."""

import re
from urllib.parse import urlencode

from tests.github_standin.faults import Reply
from tests.github_standin.world import page_after, sha

MOST_FILES = 3000
DEEP_PAGE = "Pagination with the page parameter is not supported for large datasets"


def answer(github, request):
    if user := re.fullmatch(r"/users/([^/]+)(/orgs)?", request.path):
        return Reply(200, [] if user[2] else {"login": user[1], "name": user[1]})
    if route := re.fullmatch(r"/(?:repos/([^/]+/[^/]+)|repositories/(\d+))(.*)", request.path):
        name, id, rest = route.groups()
        repository = github.find(name) if name else next((r for r in github.repositories if r.id == int(id)), None)
        if repository and name and name.lower() != repository.name.lower():
            location = f"{request.base}/repositories/{repository.id}{rest}?{urlencode(request.parameters)}"
            return Reply(301, {"message": "Moved Permanently"}, {"location": location.removesuffix("?")})
        if repository and (reply := Routes(repository, request, rest).answer()):
            return reply
    return Reply(404, {"message": "Not Found"})


class Routes:
    def __init__(self, repository, request, rest):
        self.repository, self.request, self.rest = repository, request, rest
        self.asked = request.parameters
        self.size, self.page = min(int(self.asked.get("per_page", 30)), 100), int(self.asked.get("page", 1))

    def answer(self):
        repository = self.repository
        match self.rest.split("/")[1:]:
            case []:
                born = min((entry.created_at for entry in repository.entries.values()), default=None)
                return Reply(
                    200,
                    {
                        "id": repository.id,
                        "full_name": repository.name,
                        "created_at": born,
                        "private": repository.is_private,
                    },
                )
            case ["issues"]:
                return self.issues()
            case ["commits"] if not repository.commits:
                return Reply(409, {"message": "Git Repository is empty."})
            case ["commits"]:
                rows = repository.history(self.asked.get("since"), self.asked.get("until"))
                return self.numbered(rows, lambda row: self.commit(row[1]))
            case ["commits", start]:
                found = [commit for commit in repository.commits if commit.sha.startswith(start)]
                if len(found) != 1:
                    return Reply(422, {"message": f"No commit found for SHA: {start}"})
                self.size = 300
                reply = self.numbered(found[0].files[:MOST_FILES], file)
                reply.body = self.commit(found[0]) | {"files": reply.body}
                return reply
            case ["issues", number, *_] if int(number) in repository.transferred:
                return Reply(301, {"message": "Moved Permanently"}, {"location": ""})
            case ["issues", number, *_] if int(number) in repository.deleted:
                return Reply(410, {"message": "This issue was deleted"})
            case [("issues" | "pulls") as kind, number, *part] if entry := repository.entries.get(int(number)):
                return self.of_entry(entry, kind, "/".join(part)) if kind == "issues" or entry.is_pull else None

    def of_entry(self, entry, kind, part):
        match kind, part:
            case "issues", "":
                return Reply(200, self.issue(entry))
            case "pulls", "":
                return Reply(200, self.pull(entry))
            case "issues", "comments":
                return self.numbered(entry.comments, remark)
            case "pulls", "reviews":
                return self.numbered(entry.reviews, remark)
            case "pulls", "comments":
                return self.numbered([each for thread in entry.threads for each in thread], remark)
            case "pulls", "files" if self.size > entry.most_files_a_page:
                return Reply(422, {"message": "Sorry, this diff is taking too long to generate."})
            case "pulls", "files":
                return self.numbered(entry.files[:MOST_FILES], file)
            case "pulls", "commits":
                return Reply(200, [{"sha": entry.head}])

    def link(self, **relations):
        url = f"{self.request.base}/repositories/{self.repository.id}{self.rest}"
        links = (f'<{url}?{urlencode(self.asked | asked)}>; rel="{name}"' for name, asked in relations.items())
        return {"link": ", ".join(links)}

    def numbered(self, rows, shown):
        last = -(-len(rows) // self.size)
        headers = self.link(next={"page": self.page + 1}, last={"page": last}) if self.page < last else {}
        return Reply(200, [shown(row) for row in rows[(self.page - 1) * self.size :][: self.size]], headers)

    def issues(self):
        """By cursor, with no link to the last page."""
        state, since, cursor = self.asked.get("state", "open"), self.asked.get("since", ""), self.asked.get("after")
        if self.page > 10 and not cursor:
            return Reply(422, {"message": DEEP_PAGE})
        descending = self.asked.get("direction", "desc") == "desc"
        rows = [
            (key, entry)
            for key, entry in self.repository.ordered(self.asked.get("sort", "created"))
            if entry.updated_at > since and state in ("all", "closed" if entry.closed_at else "open")
        ]
        rows = [] if since.startswith("1970") else rows[::-1] if descending else rows
        rows = rows if cursor else rows[(self.page - 1) * self.size :]
        entries, cursor = page_after(rows, cursor, self.size, descending=descending)
        headers = self.link(next={"after": cursor, "page": self.page + 1}) if cursor else {}
        return Reply(200, [self.issue(entry) for entry in entries], headers)

    def common(self, entry):
        page = "pull" if entry.is_pull else "issues"
        return {
            "id": entry.number,
            "number": entry.number,
            "html_url": f"https://github.com/{self.repository.name}/{page}/{entry.number}",
            "title": entry.title,
            "body": entry.body,
            "user": user(entry.author),
            "state": "closed" if entry.closed_at else "open",
            "labels": [{"name": label} for label in entry.labels],
            "comments": len(entry.comments),
            "assignee": None,
            "assignees": [],
            **{name: getattr(entry, name) for name in ("created_at", "updated_at", "closed_at")},
        }

    def issue(self, entry):
        mark = {"pull_request": {"merged_at": entry.merged_at}} if entry.is_pull else {}
        return self.common(entry) | {"reactions": {"total_count": 0}} | mark

    def pull(self, entry):
        return self.common(entry) | {
            "merged": bool(entry.merged_at),
            "merged_at": entry.merged_at,
            "merged_by": None,
            "merge_commit_sha": entry.commit if entry.merged_at else sha("a trial merge"),
            "head": {"sha": entry.head},
            "requested_reviewers": [],
            "base": {"ref": entry.base},
            "commits": entry.commit_count,
            "review_comments": sum(map(len, entry.threads)),
            "changed_files": len(entry.files),
        }

    def commit(self, commit):
        person = {"name": "contributor-1", "date": commit.date}
        return {
            "sha": commit.sha,
            "html_url": f"https://github.com/{self.repository.name}/commit/{commit.sha}",
            "author": None,
            "commit": {"message": commit.message, "author": person, "committer": person},
        }


def user(login):
    return login and {"login": login}


def remark(remark):
    row = {"id": remark.id, "user": user(remark.author), "body": remark.body, "url": "", "html_url": ""}
    if remark.state:
        return row | {"state": remark.state, "submitted_at": remark.created_at}
    place = {name: getattr(remark, name) for name in ("path", "line", "side", "diff_hunk")} if remark.path else {}
    return row | place | {"created_at": remark.created_at, "reactions": {"total_count": 0}}


def file(file):
    row = {name: getattr(file, name) for name in ("filename", "status", "additions", "deletions")}
    return row | {name: value for name in ("patch", "previous_filename") if (value := getattr(file, name))}
