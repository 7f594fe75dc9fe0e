"""Claims about a study, as data. docs/claims.md describes their form."""

import re
from dataclasses import dataclass
from typing import Any

from bugstudy.errors import Refusal

FORMAT = 1
MOST_CLAIMS, MOST_CHECKS, MOST_NAMES, LONGEST_TEXT = 100, 20, 50, 1000
BOUNDS = ("is", "at_least", "at_most")
# For each kind of check, the fields that it needs beside `kind` and `dimension`, and those that it may have.
KINDS: dict[str, tuple[set[str], set[str]]] = {
    "rank": ({"code", "is"}, set()),
    "share": ({"code"}, {*BOUNDS, "of"}),
    "more": ({"code", "than"}, set()),
    "occurs": ({"code", "with"}, {"except"}),
    "correlation": ({"at_least"}, set()),
}
NAME_LISTS = ("code", "than", "except")

# Its values are text, lists of names, and for `among` names by dimension. Figures stay text, as "19.20" says how
# precise it is meant to be.
Check = dict[str, Any]


@dataclass(frozen=True)
class Claim:
    text: str
    checks: tuple[Check, ...]

    def to_json(self) -> dict[str, Any]:
        return {"text": self.text, "checks": list(self.checks)}


def claims_from_json(document: Any) -> list[Claim]:
    """Check the form of a claims file whose values are all text. Whether its codes exist shows on evaluation."""
    if not isinstance(document, dict) or not isinstance(document.get("claims"), list):
        raise Refusal("A claims file has `claims:`, and under it a list of claims, each with `text` and `checks`.")
    if document.get("format", str(FORMAT)) != str(FORMAT):
        raise Refusal(f"This release reads claims files of format {FORMAT} only.")
    if not 0 < len(document["claims"]) <= MOST_CLAIMS:
        raise Refusal(f"A claims file holds 1 to {MOST_CLAIMS} claims.")
    claims = []
    for number, entry in enumerate(document["claims"], 1):
        try:
            claims.append(claim_from_json(entry))
        except Refusal as refusal:
            raise Refusal(f"Claim {number}: {refusal}") from refusal
    return claims


def claim_from_json(entry: Any) -> Claim:
    if not isinstance(entry, dict) or entry.keys() != {"text", "checks"}:
        raise Refusal("A claim has `text` and `checks`, and nothing else.")
    if not isinstance(entry["checks"], list) or not 0 < len(entry["checks"]) <= MOST_CHECKS:
        raise Refusal(f"`checks` is a list of 1 to {MOST_CHECKS} checks.")
    return Claim(_text(entry["text"], "text"), tuple(map(_check, entry["checks"])))


def _text(value: Any, field: str) -> str:
    text = " ".join(value.split()) if isinstance(value, str) else ""
    if not 0 < len(text) <= LONGEST_TEXT or re.search("[\0\ud800-\udfff]", text):
        raise Refusal(f"`{field}` needs text of 1 to {LONGEST_TEXT:,} characters.")
    return text


def _names(value: Any, field: str) -> list[str]:
    names = value if isinstance(value, list) else [value]
    if not 0 < len(names) <= MOST_NAMES:
        raise Refusal(f"`{field}` needs a code's name, or a list of up to {MOST_NAMES}.")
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
        if field != "among":
            check[field] = _names(value, field) if field in NAME_LISTS else _text(value, field)
        elif isinstance(value, dict) and len(value) <= 5:
            check[field] = {_text(key, field): _names(names, field) for key, names in value.items()}
        else:
            raise Refusal("`among` names codes by dimension, as in {symptom: Crash}.")
    _figures_check(check)
    return check


def _figures_check(check: Check) -> None:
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
