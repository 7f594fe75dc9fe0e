"""Find members' names in what the team wrote, which an anonymous package would otherwise carry unread."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import yaml

from annotations.models import Member, Study
from annotations.studies.presets import PAPER_PRESET, preset_folder
from bugstudy.errors import Choice, Question
from findings.replication.records import Records

# Accounts and imported raters are often named for their part, which gives nobody away.
ROLE_WORDS = re.compile(
    r"(adjudicator|admin|annotator|author|coder|default|final|first|labell?er|lead|local|member|model|one|owner|rater"
    r"|researcher|reviewer|root|second|student|test|the|third|three|two|user|viewer|you|dr|mr|ms|prof)s?",
    re.IGNORECASE,
)
# Scripts that put no spaces between words.
UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
LETTER = r"[^\W\d_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
# Others' text, and what holds pseudonyms, public names or hashes.
NOT_THE_TEAMS = {"items", "members", "repositories", "repository_name", "matched", "checksum"}
NOT_THE_TEAMS |= {"measure", "paths", "without"}
PLACES = {
    "study": "the study's settings",
    "projects": "the projects",
    "exclusion_reasons": "the codebook",
    "dimensions": "the codebook",
    "codes": "the codebook",
    "rounds": "a round's copy of the codebook",
    "snapshots": "a snapshot",
    "verdicts": "a free-text label",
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
    return Question("The anonymous package would name members of the study:", choices, details)


class MemberNames:
    def __init__(self, study: Study, pseudonyms: Mapping[str, str]) -> None:
        people = study.members.filter(is_model=False).select_related("user")
        forms = {form: pseudonyms[member.name] for member in people for form in _forms(member)}
        # A whole name goes before its parts.
        ordered = sorted(forms, key=lambda form: (-len(form), form))
        self._pseudonyms = [forms[form] for form in ordered]
        self._pattern = re.compile("|".join(f"({_expression(form)})" for form in ordered) or "(?!)")

    def places_in(self, records: Records) -> list[str]:
        """Each text that names someone, once, with where it stands."""
        places: dict[str, str] = {}
        for section, rows in records.items():
            for text in set(_texts({section: rows})) - places.keys() - _preset_texts():
                if found := self._pattern.search(text):
                    around = " ".join(text[max(found.start() - CONTEXT, 0) : found.end() + CONTEXT].split())
                    places[text] = f"“{found[0]}” in {PLACES.get(section, section.replace('_', ' '))}: {around}"
        return sorted(places.values())

    def replaced(self, value: Any) -> Any:
        """A text, or JSON of any depth, with pseudonyms in place of names."""
        if isinstance(value, str):
            return value if value in _preset_texts() else self._replaced_text(value)
        if isinstance(value, list | tuple):
            return list(map(self.replaced, value))
        if not isinstance(value, dict):
            return value
        result = {key: each if key in NOT_THE_TEAMS else self.replaced(each) for key, each in value.items()}
        if isinstance(result.get("bugs"), list):
            # An answer's labels go by their dimensions' keys.
            result["bugs"] = [{self.replaced(key): label for key, label in bug.items()} for bug in result["bugs"]]
        return result

    def _replaced_text(self, text: str) -> str:
        # A dimension's key must stay one.
        is_key = re.fullmatch(r"[a-z0-9_]+", text)

        def pseudonym(found: re.Match[str]) -> str:
            name = self._pseudonyms[(found.lastindex or 1) - 1]
            return name.lower().replace(" ", "_") if is_key else name

        return self._pattern.sub(pseudonym, text)


def _forms(member: Member) -> set[str]:
    """Their name, account and address, whole and in parts."""
    account = [member.user.username, member.user.get_full_name(), member.user.email] if member.user else []
    forms = set()
    for whole in filter(None, [member.name, *account]):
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


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([each for key, each in value.items() if key not in NOT_THE_TEAMS])
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _texts(each)


@cache
def _preset_texts() -> frozenset[str]:
    """These come with BugStudy. A member who shares a name with one of the paper's authors is not named by them."""
    files = preset_folder(PAPER_PRESET).iterdir()
    return frozenset(_texts([yaml.safe_load(file.read_bytes()) for file in files if file.name.endswith(".yaml")]))
