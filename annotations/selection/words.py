"""Find a rule's words in an item's text, and tell its author."""

import re
from typing import NamedTuple

from annotations.selection.rules import Rule
from bugstudy.analysis.codebook import name_key
from scrapers.registry import TRACKERS

# Unlike \b, these take an underscore for a gap between words, as in "test_fix".
WORD_START, WORD_END = r"(?<![^\W_])", r"(?![^\W_])"
# What a pull request's template leaves in every description: comments, and boxes that the author did not tick.
TEMPLATE = re.compile(r"<!--.*?(?:-->|\Z)|^[ \t]*[-*+] \[ \][^\n]*", re.DOTALL | re.MULTILINE)
# A tracker may give these without the "[bot]" that git has.
BOTS = {"dependabot", "dependabot-preview", "renovate", "pre-commit-ci", "greenkeeper", "imgbot"}
# They land what people wrote, and git can name them as its author.
LANDING_BOTS = {"bors", "mergify", "kodiakhq"}


class Found(NamedTuple):
    keywords: list[str]
    has_cancelled: bool


NOTHING = Found([], False)


class Words:
    def __init__(self, rule: Rule) -> None:
        start = WORD_START if rule.match == "word_start" else ""
        self._keywords = [(word, name_key(word), re.compile(start + _pattern(word))) for word in rule.keywords]
        self._cancelling = [re.compile(_pattern(word)) for word in rule.cancelling_words]
        self._excluded = [re.compile(f"{WORD_START}{_pattern(word)}s?{WORD_END}") for word in rule.excluded_words]
        self._authors, self._excludes_bots = set(map(_account, rule.excluded_authors)) - {""}, rule.exclude_bots

    def search(self, text: str) -> Found:
        """The keywords that stand somewhere outside a cancelling word."""
        text = name_key(text)
        # Most texts have no keyword, which `in` tells much faster than a pattern.
        present = [(word, pattern) for word, key, pattern in self._keywords if key in text and pattern.search(text)]
        if not present:
            return NOTHING
        if not self._cancelling:
            return Found([word for word, _ in present], False)
        # From each place inside a cancelling word, how far that word reaches.
        reach: dict[int, int] = {}
        for match in (match for pattern in self._cancelling for match in pattern.finditer(text)):
            reach |= {place: max(match.end(), reach.get(place, 0)) for place in range(*match.span())}
        standing = [
            word
            for word, pattern in present
            if any(match.end() > reach.get(match.start(), 0) for match in pattern.finditer(text))
        ]
        return Found(standing, len(standing) < len(present))

    def search_description(self, text: str) -> Found:
        return self.search(TEMPLATE.sub(" ", text))

    def excludes_title(self, title: str) -> bool:
        return any(pattern.search(name_key(title)) for pattern in self._excluded)

    def excludes_author(self, author: str) -> bool:
        return bool(self._authors and _account(author) in self._authors) or (self._excludes_bots and _is_bot(author))


def _pattern(word: str) -> str:
    return re.escape(name_key(word))


def _account(author: str) -> str:
    return name_key(author).removeprefix("@").removesuffix("[bot]")


def _is_bot(author: str) -> bool:
    is_named_so = name_key(author).endswith(("[bot]", "-bot", "_bot")) or author.endswith((" Bot", " bot"))
    account = _account(author)
    if account in LANDING_BOTS or any(account in tracker.landing_bots for tracker in TRACKERS):
        return False
    return is_named_so or account in BOTS or any(account in tracker.bots for tracker in TRACKERS)
