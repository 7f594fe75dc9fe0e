"""The items that a recall round draws from: those that the rule's keywords or screening left out."""

from collections.abc import Collection
from typing import Any

from django.utils.text import get_text_list

from annotations.models import VERDICT, Round, Study
from annotations.selection.rules import Rule
from bugstudy.analysis.population import Missed, MissedSample

# By the keys of `annotations.selection.outcomes.GUESSES`.
CAUSES = {
    "keywords": "for lack of a keyword",
    "cancelling_words": "by a cancelling word",
    "excluded_words": "by an excluded word",
    "authors": "by their author",
    "paths": "by their paths",
}
# A recall round still holds once this part of the candidates has come or gone.
MOST_CHANGED = 0.02


def missed_noun(round: Round) -> str:
    """Once the round has opened, it names only the causes that its pool held."""
    causes = [key for key in CAUSES if key in round.sampling.get("drawn", round.sampling).get("missed_by", ())]
    if causes == ["keywords"]:
        return "items that the keywords missed"
    return f"items that the rule left out {get_text_list([CAUSES[key] for key in causes], 'or')}".strip()


def selection_facts(study: Study) -> dict[str, Any]:
    """Give what a recall round keeps of the selection, so that a later change shows."""
    return {"rule": study.selection, "windows": _windows(study), "taken": study.candidates.in_population().count()}


def _windows(study: Study) -> list[list[str]]:
    return [[str(day or "") for day in days] for days in study.projects.values_list("since", "until")]


def missed_of(study: Study, population_ids: Collection[int]) -> Missed | None:
    """Read what the closed recall rounds have found. Rounds from one pool are one sample."""
    closed = study.rounds.filter(state=Round.State.CLOSED, sampling__source="missed").defer("codebook")
    # A round that only goes on with another's unfinished items drew nothing.
    if not (rounds := [each for each in closed.order_by("-opened_at") if not each.sampling.get("continues")]):
        return None
    fields = ("candidate_id", f"candidate__{VERDICT}__bug_count", f"candidate__{VERDICT}__duplicate_of")
    items = {round: {row[0]: row[1:] for row in round.assignments.values_list(*fields)} for round in rounds}
    taken_now = set(population_ids)
    current = {
        round: round.sampling["drawn"]
        for round in rounds
        if _is_current(round.sampling["drawn"], study, len(taken_now - items[round].keys()))
    }
    if not current:
        return Missed((), is_outdated=True)
    samples, taken = list[MissedSample](), set[str]()
    for round, drawn in sorted(current.items(), key=lambda pair: -pair[1]["pool"]):
        if not taken & (causes := set(drawn["missed_by"])):
            taken |= causes
            alike = (other for other in current if set(current[other]["missed_by"]) == causes)
            found = {id: said for other in alike for id, said in items[other].items()}
            decided = sorted(id for id, (bug_count, _) in found.items() if bug_count is not None)
            with_bugs, pool = [id for id in decided if any(found[id])], max(drawn["pool"], len(found))
            samples.append(MissedSample(missed_noun(round), pool, sorted(found), decided, with_bugs))
    latest = next(iter(current.values()))
    everything = latest["pool"] + latest.get("missed_otherwise", 0)
    unmatched = study.candidates.selected().filter(matched__isnull=True).values_list("id", flat=True)
    added = taken_now.intersection(unmatched).difference(*(each.drawn_ids for each in samples))
    return Missed(samples, max(everything - sum(each.pool for each in samples), 0), added=len(added))


def _is_current(drawn: dict[str, Any], study: Study, size: int) -> bool:
    """An earlier release kept only the number of candidates."""
    today = Rule.from_json(study.selection), _windows(study)
    if "rule" in drawn and (Rule.from_json(drawn["rule"]), drawn["windows"]) != today:
        return False
    then = drawn.get("taken", drawn["candidates"])
    return bool(abs(size - then) <= MOST_CHANGED * then)
