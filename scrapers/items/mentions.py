"""Find the issues and pull requests that a text names, as in "fixes #12"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from scrapers.items.hosts import web_url
from scrapers.items.landings import NUMBER

# Stack traces number their frames "#1", and templates hide examples in comments.
NOT_PROSE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|<!--.*?(?:-->|\Z)|^ *#[0-9]+ +0x", re.DOTALL | re.MULTILINE)
NAME = r"[\w.-]{1,100}/[\w.-]{1,100}"
MENTION = re.compile(
    rf"(?:https?://([^/\s]+)/({NAME})/(issues|pull)/|(?<![\w&/.-])({NAME})?#|(?<![\w/.-])gh-){NUMBER}(?!\w)",
    re.IGNORECASE,
)
CLOSING_WORD = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+\Z", re.IGNORECASE)
# What stands between the numbers of one list.
LIST_GAP = re.compile(r"[\W_]*(?:and\W+)?", re.IGNORECASE)
PHRASE_WORDS, PHRASE_CHARACTERS = 4, 120


class Mention(NamedTuple):
    # "" for the text's own.
    repository: str
    number: int
    likely_kind: str
    is_closing: bool = False
    # The last words before it, as `phrase_of` writes them.
    phrase: str = ""


def phrase_of(text: str) -> str:
    """The text's words in lower case, without signs: "Master Issue:" gives "master issue"."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def mentions(text: str) -> Iterator[Mention]:
    if not any(sign in text for sign in ("#", "://", "GH-", "gh-")):
        return
    prose, phrase, end = NOT_PROSE.sub(" ", text), "", 0
    for match in MENTION.finditer(prose):
        host, linked_name, page, name, number = match.groups()
        before, end = prose[max(match.start() - PHRASE_CHARACTERS, end) : match.start()], match.end()
        if not LIST_GAP.fullmatch(before):
            # A number on a line of its own goes by the heading above it.
            line = next(filter(None, map(phrase_of, reversed(before.splitlines()))), "")
            phrase = " ".join(line.split()[-PHRASE_WORDS:])
        if not host or host.lower() in ("github.com", web_url().partition("://")[2].lower()):
            closes = page != "pull" and CLOSING_WORD.search(prose, max(match.start() - 20, 0), match.start())
            kind = "pull_request" if page == "pull" else "issue"
            yield Mention(linked_name or name or "", int(number), kind, bool(closes), phrase)
