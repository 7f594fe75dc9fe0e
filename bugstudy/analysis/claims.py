"""Claims about a study, as data. docs/claims.md describes their form."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from bugstudy.errors import Refusal

FORMAT = 2
MOST_CLAIMS, MOST_CHECKS, MOST_NAMES, MOST_PROJECTS, LONGEST_TEXT = 100, 20, 50, 1000, 1000
# Each is a simulation over all pairs of projects.
MOST_CORRELATIONS = 10
BOUNDS = ("is", "at_least", "at_most")
# For each kind of check, the fields that it needs beside `kind` and `dimension`, and those that it may have.
KINDS: dict[str, tuple[set[str], set[str]]] = {
    "rank": ({"code", "is"}, {"untrue_of"}),
    "share": ({"code"}, {*BOUNDS, "of", "by_project", "untrue_of"}),
    "more": ({"code", "than"}, {"untrue_of"}),
    "occurs": ({"code", "with"}, {"except"}),
    "correlation": ({"at_least"}, set()),
}
NAME_LISTS = ("code", "than", "except")
PROJECT_FIGURE = re.compile(r"([0-9]{1,3}(?:\.[0-9]{1,6})?) ?% of ([1-9][0-9]{0,8})")

# Its values are text, lists of names, names by dimension, and figures by project. Figures stay text, as "19.20"
# says how precise it is meant to be.
Check = dict[str, Any]


@dataclass(frozen=True)
class Claim:
    text: str
    checks: tuple[Check, ...]
    # Whether it speaks of all such bugs, of which the study's are a sample, or only describes the study's.
    generalises: bool = True

    def to_json(self) -> dict[str, Any]:
        return {"text": self.text, "generalises": self.generalises, "checks": list(self.checks)}

    def is_aside(self, check: Check) -> bool:
        """Whether the check is a share published elsewhere that the sentence does not rest on."""
        if not (self.generalises and is_published(check)) or all(map(is_published, self.checks)):
            return False
        quoted = re.findall(r"([0-9]+(?:\.[0-9]+)?) ?(?:%|per ?cent)", self.text)
        return not any(abs(float(figure) - float(check["is"])) < 1 for figure in quoted)


def is_published(check: Check) -> bool:
    return "is" in check and "of" in check


def correlations_check(claims: Iterable[Claim]) -> None:
    if sum(check["kind"] == "correlation" for claim in claims for check in claim.checks) > MOST_CORRELATIONS:
        raise Refusal(f"A study's claims can check at most {MOST_CORRELATIONS} correlations in all.")


def claims_from_json(document: Any) -> list[Claim]:
    """Check the form of a claims file whose values are all text. Whether its codes exist shows on evaluation."""
    if not isinstance(document, dict) or not isinstance(document.get("claims"), list):
        raise Refusal("A claims file has `claims:`, and under it a list of claims, each with `text` and `checks`.")
    if document.get("format", "1") not in ("1", str(FORMAT)):
        raise Refusal(f"This release reads claims files of formats 1 and {FORMAT} only.")
    if not 0 < len(document["claims"]) <= MOST_CLAIMS:
        raise Refusal(f"A claims file holds 1 to {MOST_CLAIMS} claims.")
    claims = []
    for number, entry in enumerate(document["claims"], 1):
        try:
            claims.append(claim_from_json(entry))
        except Refusal as refusal:
            raise Refusal(f"Claim {number}: {refusal}") from refusal
    correlations_check(claims)
    return claims


def claim_from_json(entry: Any) -> Claim:
    if not isinstance(entry, dict) or entry.keys() - {"generalises"} != {"text", "checks"}:
        raise Refusal("A claim has `text`, `checks` and maybe `generalises`, and nothing else.")
    generalises = str(entry.get("generalises", "true")).lower()
    if generalises not in ("true", "yes", "false", "no"):
        raise Refusal("`generalises` is true or false.")
    if not isinstance(entry["checks"], list) or not 0 < len(entry["checks"]) <= MOST_CHECKS:
        raise Refusal(f"`checks` is a list of 1 to {MOST_CHECKS} checks.")
    return Claim(_text(entry["text"], "text"), tuple(map(_check, entry["checks"])), generalises in ("true", "yes"))


def _text(value: Any, field: str) -> str:
    text = " ".join(value.split()) if isinstance(value, str) else ""
    if not 0 < len(text) <= LONGEST_TEXT or re.search("[\0\ud800-\udfff]", text):
        raise Refusal(f"`{field}` needs text of 1 to {LONGEST_TEXT:,} characters.")
    return text


def _names(value: Any, field: str, most: int = MOST_NAMES) -> list[str]:
    names = value if isinstance(value, list) else [value]
    if not 0 < len(names) <= most:
        raise Refusal(f"`{field}` needs a name, or a list of up to {most}.")
    return [_text(name, field) for name in names]


def _check(entry: Any) -> Check:
    if not isinstance(entry, dict) or not isinstance(entry.get("kind"), str) or entry["kind"] not in KINDS:
        raise Refusal(f"Each check needs a `kind`: {', '.join(KINDS)}.")
    kind = entry["kind"]
    needed = KINDS[kind][0] | {"kind", "dimension"}
    known = needed | KINDS[kind][1] | {"among"} | (set() if kind == "correlation" else {"project"})
    if absent := needed - entry.keys():
        raise Refusal(f"A check of kind {kind} needs `{min(absent)}`.")
    if unknown := entry.keys() - known:
        raise Refusal(f"A check of kind {kind} has no `{min(unknown)[:40]}`. It takes: {', '.join(sorted(known))}.")
    check: Check = {}
    for field, value in entry.items():
        if field == "by_project":
            check[field] = _project_figures(value)
        elif field == "untrue_of":
            check[field] = _names(value, field, MOST_PROJECTS)
        elif field != "among":
            check[field] = _names(value, field) if field in NAME_LISTS else _text(value, field)
        elif isinstance(value, dict) and len(value) <= 5:
            check[field] = {_text(key, field): _names(names, field) for key, names in value.items()}
        else:
            raise Refusal("`among` names codes by dimension, as in {symptom: Crash}.")
    _figures_check(check)
    return check


def _project_figures(value: Any) -> dict[str, str]:
    entries = value if isinstance(value, dict) and len(value) <= MOST_PROJECTS else {}
    figures = {_text(name, "by_project"): _text(figure, "by_project") for name, figure in entries.items()}
    matches = list(map(PROJECT_FIGURE.fullmatch, figures.values()))
    if not matches or not all(match and float(match[1]) <= 100 for match in matches):
        raise Refusal("`by_project` gives each project's share and number of bugs, as in {TVM: 65.09% of 318}.")
    return figures


def _figures_check(check: Check) -> None:
    if "by_project" in check and not is_published(check):
        raise Refusal("`by_project` goes with `is` and `of`, which give the share in all projects.")
    bounds = [field for field in BOUNDS if field in check]
    if check["kind"] == "share" and len(bounds) != 1:
        raise Refusal("A share needs one of `is`, `at_least` and `at_most`.")
    if check["kind"] == "rank" and len(check["code"]) > 1:
        raise Refusal("A rank is of one code.")
    pattern, low, high, wanted = {
        "rank": (r"[0-9]{1,4}", 1, 9999, "a whole number from 1 up"),
        "correlation": (r"-?[01](\.[0-9]{1,6})?", -1, 1, "a number from -1 to 1"),
    }.get(check["kind"], (r"[0-9]{1,3}(\.[0-9]{1,6})?", 0, 100, "a percentage, such as 19.24"))
    for field in bounds:
        check[field] = check[field].removesuffix("%").strip()
        if not re.fullmatch(pattern, check[field]) or not low <= float(check[field]) <= high:
            raise Refusal(f"`{field}` needs {wanted}, not {check[field][:40]!r}.")
    if not re.fullmatch(r"[1-9][0-9]{0,8}", check.get("of", "1")):
        raise Refusal("`of` needs the number of bugs that the share was taken of.")
