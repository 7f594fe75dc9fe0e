"""Tell from a commit's message, or a bot's comment, which pull request landed."""

import re
from collections.abc import Collection
from dataclasses import dataclass

NUMBER = r"([1-9][0-9]{0,8})(?![0-9])"
PULL_URL = rf"https?://[^/\s]+/([\w.-]+/[\w.-]+)/pull/{NUMBER}"
# The trailers of Facebook's and PyTorch's bots, and of Node.js's commit queue.
TRAILER = re.compile(rf"(?:Pull[ -]Request[ -]resolved|^PR-URL): *{PULL_URL}", re.IGNORECASE | re.MULTILINE)
CROSS_LINK = re.compile(rf"X-link: {PULL_URL}")
MERGE_SUBJECT = re.compile(rf"Merge pull request #{NUMBER}")
SQUASH_SUBJECT = re.compile(rf"\(#{NUMBER}\)$")
# A quoted line is someone's reply, not the bot's word.
LANDING_COMMENT = re.compile(
    r"^[^>\n]{0,100}?(?:merged this pull request|This pull request has been merged) in [`\[]?"
    r"(?:https?://[^/\s]+/)?(?:([\w.-]+/[\w.-]+)(?:@|/commit/))?([0-9a-f]{7,64})\b",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Message:
    """A commit's message. With a `number`, the title and body are the pull request's."""

    title: str
    body: str
    number: int | None = None


def message_split(text: str) -> Message:
    title, _, body = text.strip().partition("\n")
    return Message(title.strip(), body.strip())


def message_read(text: str, names: Collection[str]) -> Message:
    """`names` are all the repository's names, in lower case."""
    plain = message_split(text)
    merge, squash = MERGE_SUBJECT.match(plain.title), SQUASH_SUBJECT.search(plain.title)
    if trailers := "/pull/" in text and TRAILER.findall(text):
        # One change may land in several repositories, under a subject that has another one's number.
        number = next((number for name, number in trailers if name.lower() in names), None)
    elif named := merge or squash:
        homes = {name.lower() for name, number in CROSS_LINK.findall(text) if number == named[1]}
        number = None if homes and homes.isdisjoint(names) else named[1]
    else:
        number = None
    if number is None:
        return plain
    if merge and plain.body:
        plain = message_split(plain.body)
    elif squash:
        plain = Message(plain.title[: squash.start()].rstrip(), plain.body)
    return Message(plain.title, plain.body, int(number))


def commit_in_comment(text: str, names: Collection[str]) -> str:
    """The commit in which a comment says that its pull request was merged, or ""."""
    return next((commit for name, commit in LANDING_COMMENT.findall(text) if not name or name.lower() in names), "")
