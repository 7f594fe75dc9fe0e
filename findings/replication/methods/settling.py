"""How the items came to their decisions."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from bugstudy.wording import counted
from findings.replication.contents import Contents
from findings.replication.methods.phrases import listed
from findings.replication.methods.rating import raters_by_item
from findings.replication.records import Records

ORIGINS = {
    "agreement": "by the raters' agreement",
    "adjudication": "by adjudication",
    "single_rater": "by a single rater",
    "import": "by an import of labels settled elsewhere, of whose making there is no record here",
}


def paragraphs(contents: Contents) -> Iterator[str]:
    yield " ".join(_settling(contents.records))


def _ways(decisions: list[dict[str, Any]]) -> str:
    origins = Counter(decision["origin"] for decision in decisions)
    return listed(f"{origins[origin]:,} {way}" for origin, way in ORIGINS.items() if origins[origin])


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
    raters = raters_by_item(records, with_withdrawn=True)
    others = [decision for decision in adjudicated if decision["member_id"] not in raters[decision["candidate_id"]]]
    if own := len(adjudicated) - len(others):
        yield f"In {own:,} of these cases the adjudicator had also rated the item."
    # An imported rater is never matched to an account, so may well be the one who adjudicated.
    imported = {decision["candidate_id"] for decision in records["decisions"] if decision["origin"] == "import"}
    imported.update(*(raters_by_item(records, round["id"]) for round in records["rounds"] if round["is_imported"]))
    if unknown := sum(decision["candidate_id"] in imported for decision in others):
        yield (
            f"In {unknown:,} of these cases labels had been imported, "
            "so there is no record of whether the adjudicator had rated the item."
        )
    elif not own:
        yield "No adjudicator had rated the item."
