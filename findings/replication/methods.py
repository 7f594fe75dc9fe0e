"""The methods paragraph. It is written from the records, so it says what happened and not what was planned."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from django.utils.text import get_text_list

from annotations.models import Round
from annotations.rounds.wording import sampling_paragraph
from annotations.selection.rules import CHOICES, Rule
from annotations.studies.notices import provenance_sentences
from bugstudy.analysis.table import fixed
from bugstudy.wording import counted
from findings.agreement.selectors import ALL_ROUNDS
from findings.replication.records import Records

WAYS_IN = {
    "import": "came from imported files",
    "hand": "came in one by one, each with a reason",
    "rule": "stayed from an earlier selection",
    "recall": "came from a sample of what the keywords missed",
}
ORIGINS = {
    "agreement": "by the raters' agreement",
    "adjudication": "by adjudication",
    "single_rater": "by a single rater",
    "import": "by an import of labels settled elsewhere, of whose making there is no record here",
}


def methods_paragraphs(records: Records, agreement: list[dict[str, Any]]) -> list[str]:
    parts = (_selection(records), _rating(records, agreement), _settling(records))
    return [paragraph for sentences in parts if (paragraph := " ".join(sentences))]


def provenance(records: Records) -> list[str]:
    study = records["study"]
    models = [member["name"] for member in records["members"] if member["is_model"]]
    return provenance_sentences(is_synthetic=study["is_synthetic"], model_names=models, credit=study["credit"])


def _listed(parts: Any, last_word: str = "and") -> str:
    return str(get_text_list(list(parts), last_word))


def _selection(records: Records) -> Iterator[str]:
    yield from provenance(records)
    selected = [candidate for candidate in records["candidates"] if candidate["is_selected"]]
    projects = [
        f"{project['name']} ({project['since'] or 'its start'} to {project['until'] or 'the day of collection'})"
        if project["since"] or project["until"]
        else project["name"]
        for project in records["projects"]
    ]
    yield f"The study holds {counted(len(selected), 'item')}{' from ' * bool(projects)}{_listed(projects)}."
    others = Counter(candidate["origin"] for candidate in selected if candidate["matched"] is None)
    if matched := len(selected) - others.total():
        yield f"A rule selected {matched:,} of them: {_rule_text(Rule.from_json(records['study']['selection']))}."
    if others:
        yield f"Of the study's items, {_listed(f'{count:,} {WAYS_IN[way]}' for way, count in others.items())}."
    if removed := sum(not each["is_selected"] and bool(each["reason"]) for each in records["candidates"]):
        yield f"Another {counted(removed, 'item')} had been removed, each with a reason."


def _rule_text(rule: Rule) -> str:
    where = "anywhere" if rule.match == "anywhere" else "at the start of a word"
    parts = [
        _listed(CHOICES["kinds"][kind].lower() for kind in rule.kinds),
        f"in the state {rule.state}" * (rule.state != "any"),
        f"{rule.date} within the window",
        "with a linked fix" * rule.linked_fix,
        f"with {_listed(rule.keywords, 'or')} {where} in the title or a label" * bool(rule.keywords),
        f"with the required labels ({', '.join(rule.required_labels)})" * bool(rule.required_labels),
        f"without the labels {_listed(rule.excluded_labels, 'or')}" * bool(rule.excluded_labels),
    ]
    return ", ".join(filter(None, parts))


def _raters_by_item(records: Records, round_id: int | None = None) -> dict[int, set[int]]:
    raters = defaultdict(set)
    for assignment in records["assignments"]:
        if assignment["annotation_id"] and round_id in (None, assignment["round_id"]):
            raters[assignment["candidate_id"]].add(assignment["rater_id"])
    return raters


def _coverage(raters: dict[int, set[int]]) -> str:
    twice = sum(len(members) > 1 for members in raters.values())
    return (
        f"{counted(len(set().union(*raters.values())), 'rater')} rated {counted(len(raters), 'item')}, "
        f"of which {twice:,} ({fixed(100 * twice / len(raters), 1)}%) had two or more raters"
    )


def _rating(records: Records, agreement: list[dict[str, Any]]) -> Iterator[str]:
    if not (raters := _raters_by_item(records)):
        yield "No rater's own labels are on record, so agreement was not measured."
        return
    yield f"In {counted(len(records['rounds']), 'round')}, {_coverage(raters)}."
    if not all(round["is_imported"] for round in records["rounds"]):
        yield "While a round was open in BugStudy, no rater could see another's labels for its items."
    for round in records["rounds"]:
        name, own_raters = round["name"], _raters_by_item(records, round["id"])
        if "drawn" in round["sampling"]:
            yield sampling_paragraph(Round(**round))
        elif own_raters:
            yield f'In the round "{name}", {_coverage(own_raters)}.'
            if round["shows_suggestions"]:
                yield "Raters could see a classifier's suggestions."
        if round["is_imported"]:
            yield "Its labels were imported, so there is no record of whether they were made independently."
        if round["is_training"]:
            yield "It was a training round."
        yield from _kappas(records, agreement, name, "Cohen's kappa was")
    if len(records["rounds"]) > 1:
        suggested = any(round["shows_suggestions"] for round in records["rounds"])
        scope = "Over all rounds" + " without suggestions" * suggested + ", counting each item's first rating,"
        yield from _kappas(records, agreement, ALL_ROUNDS, f"{scope} Cohen's kappa was")
    if agreement:
        yield "A dimension's kappa is at the top level of its codes, over the items where both raters listed one bug."


def _kappas(records: Records, agreement: list[dict[str, Any]], round: str, opening: str) -> Iterator[str]:
    names = {dimension["key"]: dimension["name"] for dimension in records["dimensions"]}
    names |= {"inclusion": "inclusion", "bug_count": "the number of bugs"}
    by_pair = defaultdict(list)
    for row in agreement:
        if (row["round"], row["level"]) == (round, "top") and row["n"] and row["dimension"] in names:
            name = names[row["dimension"]]
            if row["kappa"] is None:
                figure = f"undefined for {name} (n = {row['n']:,})"
            else:
                interval = f"95% CI {fixed(row['ci_low'])} to {fixed(row['ci_high'])}"
                figure = f"{fixed(row['kappa'])} for {name} ({interval}, n = {row['n']:,})"
            by_pair[tuple(row["raters"])].append(figure)
    for pair, figures in by_pair.items():
        yield f"{opening} {_listed(figures)}, between {_listed(pair)}."


def _settling(records: Records) -> Iterator[str]:
    decisions = {decision["id"]: decision for decision in records["decisions"] if decision["verdict_id"]}
    verdicts = {verdict["id"]: verdict for verdict in records["verdicts"]}
    selected = [candidate for candidate in records["candidates"] if candidate["is_selected"]]
    final = [decisions[candidate["decision_id"]] for candidate in selected if candidate["decision_id"] in decisions]
    if not final:
        yield "No item has been decided yet."
        return
    origins = Counter(decision["origin"] for decision in final)
    ways = (f"{origins[origin]:,} {way}" for origin, way in ORIGINS.items() if origins[origin])
    yield f"In all, {counted(len(final), 'item')} came to a decision: {_listed(ways)}."
    if adjudicated := [decision for decision in final if decision["origin"] == "adjudication"]:
        raters = _raters_by_item(records)
        own = sum(decision["member_id"] in raters[decision["candidate_id"]] for decision in adjudicated)
        who = counted(len({decision["member_id"] for decision in adjudicated}), "adjudicator")
        involvement = f"In {own:,} of these cases the adjudicator had also" if own else "No adjudicator had"
        yield f"Adjudication was by {who}, with a written reason each time. {involvement} rated the item."
    if waiting := sum(not dispute["closed_at"] for dispute in records["disputes"]):
        yield f"Adjudication is still to come for {counted(waiting, 'item')}."
    if undecided := len(selected) - len(final):
        yield f"The results leave out {counted(undecided, 'item')} with no decision."
    bug_counts = [len(verdicts[decision["verdict_id"]]["bugs"]) for decision in final]
    excluded = bug_counts.count(0)
    rest = f", after {counted(excluded, 'item')} had been excluded or marked as duplicates" * bool(excluded)
    yield f"This gave {counted(sum(bug_counts), 'bug')} in {counted(len(final) - excluded, 'item')}{rest}."
