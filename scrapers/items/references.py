"""Items as people name them: by a link, or by a number or hash with its repository."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from django.db import transaction

from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList, rows_insert
from bugstudy.errors import Refusal
from scrapers.items.repositories import REPOSITORY_NAME, repository_find, repository_get_or_create
from scrapers.models import Item, item_reference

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


# An item's title and body.
TextOf = Callable[[Reference], tuple[str, str]]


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


def references_unify(references: Sequence[Reference]) -> list[Reference]:
    """Spell alike the references that name one item: by its repository's name today, and one form of hash or link."""
    names: dict[str | None, str | None] = {None: None}
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(reference.repository for reference in references if reference.repository):
        known = repository_find(name)
        names[name] = known.name if known else spellings.setdefault(name.lower(), name)
    hashes = defaultdict(set)
    for reference in references:
        if reference.commit:
            hashes[names[reference.repository]].add(reference.commit)
    forms = {name: _hash_forms(str(name), given) for name, given in hashes.items()}
    links = _link_forms({reference.url for reference in references if reference.kind == "link"})
    first: dict[tuple[object, ...], Reference] = {}
    unified = []
    for reference in references:
        repository = names[reference.repository]
        commit = reference.commit and forms[repository][reference.commit]
        if repository != reference.repository or commit != reference.commit or reference.url in links:
            url = links.get(reference.url, reference.url)
            reference = reference._replace(repository=repository, commit=commit, url=url)
        unified.append(first.setdefault(reference[1:], reference))
    return unified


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


def _link_forms(given: set[str]) -> dict[str, str]:
    """The links that give way to their twin with or without TLS: to the one that is stored, or else to https."""
    twins = {url: link_twin(url) for url in given}
    stored = {
        url
        for urls in batches({*twins, *twins.values()})
        for url in Item.objects.filter(repository=None, url__in=urls).values_list("url", flat=True)
    }
    return {
        url: twin
        for url, twin in twins.items()
        if url not in stored and (twin in stored or (twin in given and twin.startswith("https:")))
    }


def _hash_forms(repository: str, given: set[str]) -> dict[str, str]:
    """For each hash, the form in which its commit is stored, or else the longest that was given."""
    commits = Item.objects.filter(repository__names__key=repository.lower(), kind=Item.Kind.COMMIT)
    stored = set(commits.values_list("commit", flat=True))
    ordered = sorted(given | stored)
    forms = {}
    for commit in given:
        longest, place = commit, bisect_left(ordered, commit) + 1
        while place < len(ordered) and ordered[place].startswith(commit):
            if not ordered[place].startswith(longest):
                raise Refusal(f"{commit} begins the hashes of several commits of {repository}. Give more of it.")
            longest, place = ordered[place], place + 1
        starts = (longest[:length] for length in range(len(longest), SHORTEST_HASH - 1, -1))
        forms[commit] = next((start for start in starts if start in stored), longest)
    return forms


def items_find(references: Iterable[Reference]) -> dict[Reference, int]:
    """The ids of those items that exist. The references have been through `references_unify`."""
    groups: dict[tuple[str | None, str], dict[Any, Reference]] = defaultdict(dict)
    for reference in references:
        field = "number" if reference.number else "commit" if reference.commit else "url"
        groups[reference.repository, field][reference.number or reference.commit or reference.url] = reference
    ids = {}
    for (name, field), by_key in groups.items():
        repository = repository_find(name) if name else None
        if name and not repository:
            continue
        items = Item.objects.filter(repository=repository, **({"kind": Item.Kind.COMMIT} if field == "commit" else {}))
        for keys in batches(by_key):
            wanted = IdList(keys) if field == "number" else keys
            for key, item_id in items.filter(**{f"{field}__in": wanted}).values_list(field, "id"):
                ids[by_key[key]] = item_id
    return ids


@transaction.atomic
def items_get_or_create(references: Sequence[Reference], *, text_of: TextOf = lambda reference: ("", "")) -> list[int]:
    """The items' ids, in order. Unknown ones become stubs, with the title and body that `text_of` gives."""
    references = references_unify(references)
    ids = items_find(references)
    ids |= stubs_create([reference for reference in dict.fromkeys(references) if reference not in ids], text_of=text_of)
    return [ids[reference] for reference in references]


def repository_ids_for(references: Iterable[Reference]) -> dict[str | None, int | None]:
    """By name. Unknown repositories are made."""
    names = dict.fromkeys(reference.repository for reference in references)
    return {name: repository_get_or_create(name=name).id if name else None for name in names}


def stubs_create(missing: Sequence[Reference], *, text_of: TextOf) -> dict[Reference, int]:
    """The same for references that `items_find` has just not found. The caller holds a transaction."""
    repository_ids = repository_ids_for(missing)
    rows_insert(
        Item,
        ["kind", "repository_id", "number", "commit", "url", "title", "body"],
        ((str(new.kind), repository_ids[new.repository], *new[2:], *text_of(new)) for new in missing),
        # A scrape may store one of them meanwhile.
        skip_existing=True,
    )
    return items_find(missing)
