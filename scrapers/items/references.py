"""Items as people name them: by a link, or by a number or hash with its repository."""

import re
from typing import NamedTuple

from bugstudy.errors import Refusal
from scrapers.items.repositories import REPOSITORY_NAME
from scrapers.models import item_reference

LARGEST_NUMBER = 2**31 - 1
# In bytes. PostgreSQL cannot index much more.
LONGEST_LINK = 2000
SHORTEST_HASH = 7

_NAME = r"(?P<repository>[A-Za-z0-9][A-Za-z0-9_.-]{0,98}/[A-Za-z0-9_.-]{1,100}?)(?:\.git)?"
_GITHUB = rf"(?:(?:https?://)?(?:(?:www\.|redirect\.)?github\.com|api\.github\.com/repos)/|git@github\.com:){_NAME}"
_HASH = rf"(?P<commit>[0-9a-f]{{{SHORTEST_HASH},64}})"
_PAGE = rf"(?:(?P<page>pulls?|issues?)/(?P<number>[0-9]{{1,18}})|commits?/{_HASH})"
GITHUB_ITEM = re.compile(rf"{_GITHUB}/+{_PAGE}(?:[/?#]\S*|\.diff|\.patch|[.,;])?", re.I | re.A)
GITHUB_REPOSITORY = re.compile(rf"{_GITHUB}(?:[/?#]\S*)?", re.I | re.A)
SHORTHAND = re.compile(rf"{_NAME} ?(?:#(?P<number>[0-9]{{1,18}})|@{_HASH})", re.I | re.A)
# Spreadsheets and pandas write 1234 as 1,234, 1.234 or 1234.0. Seven digits with no "#" are a hash.
NUMBER = re.compile(
    r"(?:(?P<page>pr|pull(?: request)?|issue|gh)[ -]?)?(?:# ?|(?![0-9]{7}))"
    r"(?P<number>[0-9]{1,18}|[1-9][0-9]{0,2}(?:[,' ]|\.(?!000))[0-9]{3})(?:\.0{1,2})?",
    re.I,
)
DIGIT_GROUPING = str.maketrans("", "", ",.' ")
HASH = re.compile(_HASH, re.I)
WEB_LINK = re.compile(r"(?P<site>https?://[^\s/?#\0]+)(?P<rest>[^\s\0]*)", re.I)
WRAPPED = re.compile(r"<(\S+)>|\[[^\]]*\]\((\S+)\)")
COMMENT_ANCHOR = re.compile(r"#(?:c|comment[-_:]?|note_|msg)[0-9]+$")

# Pages of one post or ticket. The groups are what all forms of its link have in common.
POSTS = [
    re.compile(pattern, re.I)
    for pattern in (
        r"([^/]+)/(?:questions|q)/([0-9]+)(?:[/?#].*)?",  # Stack Exchange
        r"([^/]+/a)/([0-9]+)(?:[/?#].*)?",
        r"([^/]+/t)/(?:[^/]*[^/0-9][^/]*/)?([0-9]+)(?:[/?#].*)?",  # Discourse
        r"(.+)/(?:browse|projects/[^/]+/issues)/([A-Z][A-Z0-9_]*-[0-9]+)(?:[/?#].*)?",  # Jira
        r"(.+/show_bug\.cgi)\?(?:[^#]*&)?id=([0-9]+)(?:[&#].*)?",  # Bugzilla
        r"(.+?)(?:/-)?/((?:issues|merge_requests|discussions)/[0-9]+)(?:[/?#].*)?",  # GitLab and the like
        r"(?:[a-z]+\.)?(reddit\.com)/(?:r/[^/]+/)?comments/(\w+)(?:[/?#].*)?",
    )
]
TRACKING = re.compile(r"[?&]utm_[a-z]+=[^&#]*")


class Reference(NamedTuple):
    """A bare number is taken for a pull request. A scrape corrects that, as the two share their numbers."""

    kind: str
    repository: str | None = None
    number: int | None = None
    commit: str = ""
    url: str = ""

    def __str__(self) -> str:
        return item_reference(self.repository, self.number, self.commit, self.url)


def reference_find(text: str, repository: str | None = None) -> Reference | None:
    """The item that the text names, if any. The `repository` of a bare number or hash stays None unless given."""
    text = text.strip()
    if len(text) > LONGEST_LINK:
        return None
    if text.startswith(("<", "[")) and (wrapped := WRAPPED.fullmatch(text)):
        text = wrapped[1] or wrapped[2]
    if text.count("://") > 1 and re.search(r"[,;|]https?://", text):
        return None
    if found := GITHUB_ITEM.fullmatch(text) or SHORTHAND.fullmatch(text) or NUMBER.fullmatch(text):
        parts = found.groupdict()
        repository = parts.get("repository") or repository
        if repository and repository.endswith(("/.", "/..")):
            return None
        if not parts["number"]:
            return Reference("commit", repository, None, parts["commit"].lower())
        number = int(parts["number"].translate(DIGIT_GROUPING))
        kind = "issue" if (parts.get("page") or "").lower().startswith("issue") else "pull_request"
        return Reference(kind, repository, number) if 0 < number <= LARGEST_NUMBER else None
    if HASH.fullmatch(text):
        return Reference("commit", repository, None, text.lower())
    if (link := WEB_LINK.fullmatch(text)) and len(text.encode(errors="replace")) <= LONGEST_LINK:
        return Reference("link", url=link["site"].lower() + COMMENT_ANCHOR.sub("", link["rest"]).rstrip("/"))
    return None


def reference_parse(text: str, repository: str | None = None) -> Reference:
    """Like `reference_find`, but refuses text that names no item, or names one only in part."""
    reference = reference_find(text, repository)
    if reference is None:
        raise Refusal(f"{text.strip()[:120]!r} names no item. Give one link, or OWNER/NAME#NUMBER, or OWNER/NAME@HASH.")
    if not reference.url and not REPOSITORY_NAME.fullmatch(reference.repository or ""):
        raise Refusal(f"{text.strip()[:120]!r} needs its repository. Give a link, or the repository as OWNER/NAME.")
    return reference


def repository_in(text: str) -> str | None:
    """The repository that the text names: OWNER/NAME, or any link into it."""
    text = text.strip()
    found = GITHUB_REPOSITORY.fullmatch(text) or SHORTHAND.fullmatch(text)
    name = found["repository"] if found else text.removesuffix("/").removesuffix(".git")
    return name if REPOSITORY_NAME.fullmatch(name) else None


def url_identity(url: str) -> str:
    """Equal for the forms of one page's link, and for the spellings of one key."""
    if not (link := WEB_LINK.fullmatch(url)):
        return url.casefold()
    # An import can make several items of one page, and numbers them so.
    url, mark, row = url.partition("#row-")
    if mark:
        return f"{url_identity(url)}#row-{row}"
    page = link["site"].partition("://")[2].lower().removeprefix("www.") + link["rest"]
    if post := next(filter(None, (pattern.fullmatch(page) for pattern in POSTS)), None):
        return "//" + " ".join(post.groups()).lower()
    return "//" + COMMENT_ANCHOR.sub("", TRACKING.sub("", page)).rstrip("/")


def link_twin(url: str) -> str:
    """An http link under https, and the reverse. Other text stays as it is."""
    scheme, colon, rest = url.partition(":")
    return {"http": "https", "https": "http"}.get(scheme.lower(), scheme) + colon + rest
