"""The methods paragraph. It is written from the records, so it says what happened and not what was planned."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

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


class Agreement(NamedTuple):
    """Rows of `agreement_rows` and `pooled_rows`, under the names that the records use."""

    pairs: list[dict[str, Any]]
    pooled: list[dict[str, Any]]


def methods_paragraphs(records: Records, agreement: Agreement, without_training: Agreement) -> list[str]:
    parts = (_selection(records), _rating(records, agreement, without_training), _settling(records))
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
    if removed := sum(
        not (each["is_selected"] or each["is_undone"]) for each in records["candidates"] if each["reason"]
    ):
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


def _rating(records: Records, agreement: Agreement, without_training: Agreement) -> Iterator[str]:
    if not (raters := _raters_by_item(records)):
        yield "No rater's own labels are on record, so no agreement can be given here."
        return
    # An undone import leaves its round behind, empty.
    by_round = [(round, own) for round in records["rounds"] if (own := _raters_by_item(records, round["id"]))]
    rounds = [round for round, _ in by_round]
    yield f"In {counted(len(rounds), 'round')}, {_coverage(raters)}."
    if not all(round["is_imported"] for round in rounds):
        yield "While a round was open in BugStudy, no rater could see another's labels for its items."
    for round, own_raters in by_round:
        if "drawn" in round["sampling"]:
            yield sampling_paragraph(Round(**round))
        else:
            yield f'In the round "{round["name"]}", {_coverage(own_raters)}.'
            if round["shows_suggestions"]:
                yield "Raters could see a classifier's suggestions."
        if round["is_imported"]:
            yield "Its labels were imported, so there is no record of whether they were made independently."
        if round["is_training"]:
            yield "It was a training round."
        yield from _coefficients(records, agreement, round["name"])
    if len(rounds) > 1:
        has_training = any(round["is_training"] for round in rounds)
        scope = "Over all rounds" + " without suggestions" * any(round["shows_suggestions"] for round in rounds)
        opening = f"{scope}{', training included' * has_training}, counting each item's first rating, "
        yield from _coefficients(records, agreement, ALL_ROUNDS, opening)
        if has_training:
            yield from _coefficients(
                records, without_training, ALL_ROUNDS, "Without the items first rated in training, "
            )
    if agreement.pairs:
        yield (
            "A dimension's kappa is at the top level of its codes, over the items where both raters listed one bug "
            "and labelled it for that dimension; their other common items are left out."
        )
        if any(dimension["allows_many"] for dimension in records["dimensions"]):
            yield "Where a bug can have several codes, only identical sets agree."


def _coefficients(records: Records, agreement: Agreement, round: str, opening: str = "") -> Iterator[str]:
    """Cohen's kappa for each pair of raters and, where there are several pairs, one alpha for them all."""
    names = {dimension["key"]: dimension["name"] for dimension in records["dimensions"]}
    names |= {"inclusion": "inclusion", "bug_count": "the number of bugs"}

    def wanted(rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        at_the_top = (row for row in rows if (row["round"], row["level"]) == (round, "top"))
        return (row for row in at_the_top if row["n"] and row["dimension"] in names)

    def figure(row: dict[str, Any], value: float | None) -> str:
        name, size = names[row["dimension"]], f"n = {row['n']:,}"
        size += f", {row['left_out']:,} left out" if row.get("left_out") else ""
        if value is None:
            return f"undefined for {name} ({size})"
        return f"{fixed(value)} for {name} (95% CI {fixed(row['ci_low'])} to {fixed(row['ci_high'])}, {size})"

    by_pair = defaultdict(list)
    for row in wanted(agreement.pairs):
        by_pair[tuple(row["raters"])].append(figure(row, row["kappa"]))
    for pair, figures in by_pair.items():
        yield f"{opening}Cohen's kappa was {_listed(figures)}, between {_listed(pair)}."
    if len(by_pair) > 1:
        alphas = (row for row in wanted(agreement.pooled) if row["coefficient"] == "krippendorff_alpha")
        listed = _listed(figure(row, row["value"]) for row in alphas)
        yield f"{opening}Krippendorff's alpha over all raters was {listed}."


def _ways(decisions: list[dict[str, Any]]) -> str:
    origins = Counter(decision["origin"] for decision in decisions)
    return _listed(f"{origins[origin]:,} {way}" for origin, way in ORIGINS.items() if origins[origin])


def _settling(records: Records) -> Iterator[str]:
    decisions = {decision["id"]: decision for decision in records["decisions"] if decision["verdict_id"]}
    verdicts = {verdict["id"]: verdict for verdict in records["verdicts"]}
    selected = [candidate for candidate in records["candidates"] if candidate["is_selected"]]
    final = [decisions[candidate["decision_id"]] for candidate in selected if candidate["decision_id"] in decisions]
    if not final:
        yield "No item has been decided yet."
        return
    whole, additions = _apart_from_additions(records, final)
    yield f"In all, {counted(len(final), 'item')} came to a decision: {_ways(whole)}."
    if additions:
        yield f"Later rounds added dimensions, in {counted(len(additions), 'further decision')}: {_ways(additions)}."
    if adjudicated := [decision for decision in (*whole, *additions) if decision["origin"] == "adjudication"]:
        yield from _adjudicators(records, adjudicated)
    selected_ids = {candidate["id"] for candidate in selected}
    if waiting := sum(not each["closed_at"] and each["candidate_id"] in selected_ids for each in records["disputes"]):
        yield f"Adjudication is still to come for {counted(waiting, 'item')}."
    if undecided := len(selected) - len(final):
        yield f"The results leave out {counted(undecided, 'item')} with no decision."
    bug_counts = [len(verdicts[decision["verdict_id"]]["bugs"]) for decision in final]
    excluded = bug_counts.count(0)
    rest = f", after {counted(excluded, 'item')} had been excluded or marked as duplicates" * bool(excluded)
    yield f"This gave {counted(sum(bug_counts), 'bug')} in {counted(len(final) - excluded, 'item')}{rest}."


def _apart_from_additions(
    records: Records, final: list[dict[str, Any]]
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """A round that asks only some dimensions revises a decision, but says nothing on how the rest of it was made."""
    adding = {round["id"] for round in records["rounds"] if round["only_dimensions"]}
    revisions = {(decision["candidate_id"], decision["revision"]): decision for decision in records["decisions"]}
    whole = []
    additions: dict[tuple[int, int], dict[str, Any]] = {}
    for decision in final:
        while decision["round_id"] in adding:
            before = revisions.get((decision["candidate_id"], decision["revision"] - 1))
            if not (before and before["verdict_id"]):
                break
            additions.setdefault((decision["candidate_id"], decision["round_id"]), decision)
            decision = before
        whole.append(decision)
    return whole, list(additions.values())


def _adjudicators(records: Records, adjudicated: list[dict[str, Any]]) -> Iterator[str]:
    who = counted(len({decision["member_id"] for decision in adjudicated}), "adjudicator")
    yield f"Adjudication was by {who}, with a written reason each time."
    raters = _raters_by_item(records)
    others = [decision for decision in adjudicated if decision["member_id"] not in raters[decision["candidate_id"]]]
    if own := len(adjudicated) - len(others):
        yield f"In {own:,} of these cases the adjudicator had also rated the item."
    # An imported rater is never matched to an account, so may well be the one who adjudicated.
    imported = {decision["candidate_id"] for decision in records["decisions"] if decision["origin"] == "import"}
    imported.update(*(_raters_by_item(records, round["id"]) for round in records["rounds"] if round["is_imported"]))
    if unknown := sum(decision["candidate_id"] in imported for decision in others):
        yield (
            f"In {unknown:,} of these cases labels had been imported, "
            "so there is no record of whether the adjudicator had rated the item."
        )
    elif not own:
        yield "No adjudicator had rated the item."
