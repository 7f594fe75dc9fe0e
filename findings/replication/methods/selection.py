"""Where the items came from."""

from collections import Counter
from collections.abc import Iterator

from annotations.selection.rules import CHOICES, Rule
from bugstudy.wording import counted
from findings.replication.contents import Contents
from findings.replication.methods.phrases import listed
from findings.replication.records import Records, provenance

WAYS_IN = {
    "import": "came from imported files",
    "hand": "came in one by one, each with a reason",
    "rule": "stayed from an earlier selection",
    "recall": "came from a sample of what the keywords missed",
}


def paragraphs(contents: Contents) -> Iterator[str]:
    yield " ".join(_selection(contents.records))


def _selection(records: Records) -> Iterator[str]:
    yield from provenance(records)
    selected = [candidate for candidate in records["candidates"] if candidate["is_selected"]]
    projects = [
        f"{project['name']} ({project['since'] or 'its start'} to {project['until'] or 'the day of collection'})"
        if project["since"] or project["until"]
        else project["name"]
        for project in records["projects"]
    ]
    yield f"The study holds {counted(len(selected), 'item')}{' from ' * bool(projects)}{listed(projects)}."
    others = Counter(candidate["origin"] for candidate in selected if candidate["matched"] is None)
    if matched := len(selected) - others.total():
        yield f"A rule selected {matched:,} of them: {_rule_text(Rule.from_json(records['study']['selection']))}."
    if others:
        yield f"Of the study's items, {listed(f'{count:,} {WAYS_IN[way]}' for way, count in others.items())}."
    if removed := sum(
        not (each["is_selected"] or each["is_undone"]) for each in records["candidates"] if each["reason"]
    ):
        yield f"Another {counted(removed, 'item')} had been removed, each with a reason."


def _rule_text(rule: Rule) -> str:
    where = "anywhere" if rule.match == "anywhere" else "at the start of a word"
    parts = [
        listed(CHOICES["kinds"][kind].lower() for kind in rule.kinds),
        f"in the state {rule.state}" * (rule.state != "any"),
        f"{rule.date} within the window",
        "with a linked fix" * rule.linked_fix,
        f"with {listed(rule.keywords, 'or')} {where} in the title or a label" * bool(rule.keywords),
        f"with the required labels ({', '.join(rule.required_labels)})" * bool(rule.required_labels),
        f"without the labels {listed(rule.excluded_labels, 'or')}" * bool(rule.excluded_labels),
    ]
    return ", ".join(filter(None, parts))
