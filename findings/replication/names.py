"""Find members' names and email addresses in what the team wrote, and replace them in an anonymous package."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import count
from operator import is_
from types import NoneType
from typing import Any
from urllib.parse import quote, unquote

import yaml

from annotations.models import Member, Study
from annotations.studies.presets import PAPER_PRESET, preset_folder
from bugstudy.database.lazy_rows import LazyRows
from bugstudy.errors import Choice, Question
from findings.replication.records import PREDICTED_VERDICTS, Records

# Accounts and imported raters are often named for their part, which gives nobody away.
ROLE_WORDS = re.compile(
    r"(adjudicator|admin|annotator|author|coder|default|final|first|labell?er|lead|local|member|model|one|owner|rater"
    r"|researcher|reviewer|root|second|student|test|the|third|three|two|user|viewer|you|dr|mr|ms|prof)s?",
    re.IGNORECASE,
)
# Scripts that put no spaces between words.
UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
LETTER = r"[^\W\d_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
ADDRESS = re.compile(r"(?<![\w.+%-])[\w.+%-]{1,64}@(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}(?![\w-])")
# Every address has this, and it is far quicker to search for.
DOMAIN_START = re.compile(r"@[\w-]{1,63}\.")
OTHER_ADDRESS = "[an email address]"
# Letters that people type as plain ones, though Unicode has no accent to take off them.
PLAIN_LETTERS = str.maketrans(
    dict(zip("øØłŁđĐðÐıħĦ’", "oOlLdDdDihH'", strict=True))
    | {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "þ": "th", "Þ": "Th"}
)
# As Müller is also written Mueller.
SPELLED_OUT = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "Ø": "Oe", "Å": "Aa"}
)
ACCENT = re.compile("[\u0300-\u036f]")
# With a row for each item, an import of several sheets names the items for their sheets.
ROW_OF_A_SHEET = re.compile(r"(.+) row [0-9]+")
# Others' text, and what holds pseudonyms, public names or hashes.
NOT_THE_TEAMS = {"items", "members", "repositories", "repository_name", "matched", "checksum"}
NOT_THE_TEAMS |= {"measure", "paths", "without"}
# The largest section has only numbers.
NUMBERS_SECTION = "probabilities"
WITHOUT_WORDS = {int, float, bool, NoneType}
PLACES = {
    "study": "the study's settings",
    "projects": "the projects",
    "exclusion_reasons": "the codebook",
    "dimensions": "the codebook",
    "codes": "the codebook",
    "codebook_steps": "the codebook's log",
    "codebook_changes": "the codebook's log",
    "model_drafts": "a model's prompt",
    "code_versions": "the codebook's log",
    "rounds": "a round's copy of the codebook",
    "snapshots": "a snapshot",
    "own_items": "an item's key or title",
    "verdicts": "a free-text label",
    PREDICTED_VERDICTS: "a free-text label",
    "claims": "a claim",
    "claim_terms": "a claim",
}
MOST_SHOWN = 10
CONTEXT = 40


def names_question(places: list[str]) -> Question:
    """Ask what an anonymous package is to do with the members' names in these places."""
    more = len(places) - MOST_SHOWN
    choices = (
        Choice("names", ("replace",), "put pseudonyms there, such as Rater 1, in the package only"),
        Choice("names", ("keep",), "keep these words, which name nobody"),
    )
    details = (*places[:MOST_SHOWN], *([f"and {more:,} more"] if more > 0 else []))
    return Question(
        "The anonymous package would name members of the study, or hold an email address:", choices, details
    )


class MemberNames:
    """With `keeps_names`, it only numbers the sheets that items are named for. Those may be named for anyone."""

    def __init__(self, study: Study, pseudonyms: Mapping[str, str], records: Records, *, keeps_names: bool) -> None:
        people = [] if keeps_names else study.members.filter(is_model=False).select_related("user")
        forms = {form: pseudonyms[member.name] for member in people for form in _forms(member)}
        # A whole name goes before its parts.
        ordered = sorted(forms, key=lambda form: (-len(form), form))
        self._pseudonyms = [forms[form] for form in ordered]
        self._pattern = re.compile("|".join(f"({_expression(form)})" for form in ordered) or "(?!)")
        self._longest_words = {max(form.lower().split(), key=len) for form in ordered}
        self._keeps_names = keeps_names
        keys = (ROW_OF_A_SHEET.fullmatch(item["url"]) for item in records["items"] if item["kind"] == "key")
        sheets = dict.fromkeys(found[1] for found in keys if found)
        self._sheets = {name: f"Sheet {number}" for number, name in enumerate(sheets, start=1)}
        longest_first = map(re.escape, sorted(sheets, key=len, reverse=True))
        self._sheet = re.compile(rf"(?<!\w)(?:{'|'.join(longest_first) or '(?!)'})(?= row [0-9])")

    def places_in(self, records: Records) -> list[str]:
        """Each text that names someone, once, with where it stands."""
        places: dict[str, str] = {}
        own_items = [
            [_unescaped(item["url"]), item["title"]] for item in records["items"] if not item["repository_name"]
        ]
        for section, rows in (records | {"own_items": own_items, NUMBERS_SECTION: []}).items():
            for text in set(_texts({section: rows})) - places.keys() - _preset_texts():
                if found := self._found(shown := self._without_sheets(text)):
                    start, end, _ = found[0]
                    around = " ".join(shown[max(start - CONTEXT, 0) : end + CONTEXT].split())
                    places[text] = f"“{shown[start:end]}” in {PLACES.get(section, section.replace('_', ' '))}: {around}"
        return sorted(places.values())

    def records_replaced(self, records: Records) -> Records:
        """An item with no repository has its key and title from the team. Two keys must not become one."""
        items, taken = [], {item["url"] for item in records["items"]}
        for item in records["items"]:
            if not item["repository_name"]:
                url = first = self._replaced_key(item["url"], is_link=item["kind"] == "link")
                numbers = count(2)
                while url != item["url"] and url in taken:
                    url = f"{first}-{next(numbers)}"
                taken.add(url)
                items.append(item | {"url": url, "title": self.replaced(item["title"])})
            else:
                items.append(item)
        return self.replaced(records) | {"items": items, NUMBERS_SECTION: records[NUMBERS_SECTION]}

    def replaced(self, value: Any) -> Any:
        """A text, or JSON of any depth, with pseudonyms in place of names. Parts with no name are not copied."""
        if isinstance(value, str):
            return value if not value or value in _preset_texts() else self._replaced_text(value)
        if isinstance(value, list | tuple):
            parts = [each if type(each) in WITHOUT_WORDS else self.replaced(each) for each in value]
            return value if isinstance(value, list) and all(map(is_, parts, value)) else parts
        if not isinstance(value, dict):
            return value.changed(self.replaced) if isinstance(value, LazyRows) else value
        result = {
            key: each if type(each) in WITHOUT_WORDS or key in NOT_THE_TEAMS else self.replaced(each)
            for key, each in value.items()
        }
        if bugs := _bugs_of(value):
            result["bugs"] = [{self.replaced(key): self.replaced(label) for key, label in bug.items()} for bug in bugs]
        return value if all(map(is_, result.values(), value.values())) else result

    def _replaced_key(self, key: str, *, is_link: bool) -> str:
        plain = _unescaped(key)
        replaced = self._replaced_text(plain, is_key=is_link or " " not in key)
        if replaced == plain:
            return key
        return replaced if plain == key else quote(replaced, safe=":/?#@&=+,;")

    def _without_sheets(self, text: str) -> str:
        return self._sheet.sub(lambda found: self._sheets[found[0]], text) if self._sheets else text

    def _found(self, text: str) -> list[tuple[int, int, str]]:
        """Where each name or address starts and ends, in order, and what is to stand there."""
        if self._keeps_names:
            return []
        plain, places = _without_accents(text)
        names = [
            (places[found.start()], places[found.end()], self._pseudonyms[(found.lastindex or 1) - 1])
            for found in (self._pattern.finditer(plain) if self._may_hold_a_name(plain) else ())
        ]
        # Any address goes whole, since its domain tells the institution.
        for address in ADDRESS.finditer(text) if DOMAIN_START.search(text) else ():
            inside = [name for name in names if name[0] < address.end() and name[1] > address.start()]
            names = [name for name in names if name not in inside]
            names.append((*address.span(), inside[0][2] if inside else OTHER_ADDRESS))
        return sorted(names)

    def _may_hold_a_name(self, plain: str) -> bool:
        """A quick test, which spares most prompts the slow search. Other scripts have rules of their own for case."""
        lowered = plain.lower()
        return not plain.isascii() or any(word in lowered for word in self._longest_words)

    def _replaced_text(self, text: str, *, is_key: bool = False) -> str:
        # A dimension's key must stay one.
        is_key = is_key or bool(re.fullmatch(r"\w+", text) and text.islower())
        text = self._without_sheets(text)
        for start, end, name in reversed(self._found(text)):
            text = text[:start] + (name.lower().replace(" ", "_") if is_key else name) + text[end:]
        return text


def _unescaped(key: str) -> str:
    """In a link, Müller is M%C3%BCller."""
    return unquote(key) if "://" in key else key


@cache
def _plain(character: str) -> str:
    parts = unicodedata.normalize("NFKD", character.translate(PLAIN_LETTERS))
    return unicodedata.normalize("NFC", ACCENT.sub("", parts))


def _without_accents(text: str) -> tuple[str, Sequence[int]]:
    """The plain text, and for each place in it, and for its end, the place in the given one."""
    if text.isascii():
        return text, range(len(text) + 1)
    pieces = list(map(_plain, text))
    return "".join(pieces), [*(place for place, piece in enumerate(pieces) for _ in piece), len(text)]


def _forms(member: Member) -> set[str]:
    """Their name, account and address, whole and in parts, and without accents."""
    account = [member.user.username, member.user.get_full_name(), member.user.email] if member.user else []
    forms = set()
    given = [unicodedata.normalize("NFC", each) for each in (member.name, *account) if each]
    for whole in {_without_accents(form)[0] for each in given for form in (each, each.translate(SPELLED_OUT))}:
        words = re.findall(r"[^\W\d_]+", whole.partition("@")[0] or whole)
        if parts := [word for word in words if len(word) > 1 and not ROLE_WORDS.fullmatch(word)]:
            forms |= {whole, *parts}
        elif len(words) > 1:
            forms.add(whole)
    return forms


def _expression(form: str) -> str:
    if UNSPACED.search(form):
        return re.escape(form)
    # "An" and "Do" are names, and "an" and "do" are not.
    spelling = re.escape(form.title() if form.islower() else form)
    if len(form) > 2:
        spelling = "(?i:" + r"\s+".join(map(re.escape, form.split())) + ")"
    return f"(?<!{LETTER}){spelling}(?!{LETTER})"


def _bugs_of(record: dict[str, Any]) -> list[dict[str, Any]]:
    """The bugs of an answer. Their labels go by their dimensions' keys, which may be any word."""
    bugs = record.get("bugs")
    return [bug for bug in bugs if isinstance(bug, dict)] if isinstance(bugs, list) else []


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([each for key, each in value.items() if key not in NOT_THE_TEAMS])
        for bug in _bugs_of(value):
            yield from _texts(list(bug.values()))
    elif isinstance(value, list | tuple | LazyRows):
        for each in value:
            if type(each) not in WITHOUT_WORDS:
                yield from _texts(each)


@cache
def _preset_texts() -> frozenset[str]:
    """These come with BugStudy. A member who shares a name with one of the paper's authors is not named by them."""
    files = preset_folder(PAPER_PRESET).iterdir()
    return frozenset(_texts([yaml.safe_load(file.read_bytes()) for file in files if file.name.endswith(".yaml")]))
