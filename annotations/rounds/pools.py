"""The items that a round can draw from. An item is in one open round at a time."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet

from annotations.models import Assignment, Bug, Candidate, CandidateQuerySet, Round, Study, study_moment
from annotations.rounds.draws import arrival_ids
from annotations.rounds.missed import selection_facts
from annotations.rounds.plans import Plan
from annotations.selection.outcomes import GUESSES, outcomes
from annotations.selection.rules import Rule
from annotations.verdicts.current_codebook import codebook_of, codes_under
from annotations.verdicts.decisions import decided_under
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList
from scrapers.models import Item

ITEM_FIELDS = ["id", "repository__name", "number", "commit", "url"]


class Entry(NamedTuple):
    item_id: int
    project_id: int
    # The same in any database, so that a seed draws the same sample there.
    key: str
    year: str
    # 0 for an item that the rule left out.
    candidate_id: int


@dataclass(frozen=True)
class Pool:
    entries: list[Entry]
    repeated: list[Entry]
    # What a percentage, or a margin, is of.
    population: int
    # What else the round's record is to say of its pool.
    facts: dict[str, Any] = field(default_factory=dict)


def _in_open_rounds(round: Round) -> QuerySet[Assignment]:
    return Assignment.objects.filter(round__study=round.study_id, round__state=Round.State.OPEN)


def _free(round: Round) -> CandidateQuerySet:
    return round.study.candidates.selected().exclude(id__in=_in_open_rounds(round).values("candidate_id"))


def candidates_repeated(round: Round, plan: Plan) -> CandidateQuerySet:
    if not plan.repeat_round_id:
        return Candidate.objects.none()
    return _free(round).filter(id__in=Assignment.objects.filter(round=plan.repeat_round_id).values("candidate_id"))


def candidates_eligible(round: Round, plan: Plan) -> CandidateQuerySet:
    """For every source but `missed`, whose items are not candidates."""
    free = _free(round).undisputed()
    if plan.only_arrivals:
        free = free.filter(id__in=IdList(arrival_ids(round.study)))
    if plan.source == "new":
        return free.undecided().exclude(id__in=candidates_repeated(round, plan))
    decided, codebook = free.with_decision(), codebook_of(round.study_id)
    if plan.source == "dimension":
        unanswered = []
        for dimension in (codebook.by_key[key] for key in round.only_dimensions):
            bugs = Bug.objects.exclude(labels__dimension=dimension.id)
            if dimension.only_under_id:
                bugs = bugs.filter(labels__code__in=codes_under(codebook, dimension.only_under_id))
            unanswered.append(bugs)
        return decided.having(*unanswered)
    if plan.code_ids:
        return decided_under(decided, [below for code in plan.code_ids for below in codes_under(codebook, code)])
    return decided


def population_size(round: Round, plan: Plan, reachable: int) -> int:
    """A percentage of undecided candidates is of all candidates, so that ten tenths make the whole study."""
    if plan.source == "new" and plan.method == "percent" and not plan.only_arrivals:
        return round.study.candidates.selected().count()
    return reachable


def entries_of(study: Study, candidates: CandidateQuerySet) -> list[Entry]:
    item_fields = (f"item__{name}" for name in ITEM_FIELDS)
    return [
        _entry(*row) for row in candidates.values_list("id", "project_id", study_moment(study, "item__"), *item_fields)
    ]


def pool_of(round: Round, plan: Plan) -> Pool:
    if plan.source == "missed":
        return _pool_missed(round, plan)
    entries = entries_of(round.study, candidates_eligible(round, plan))
    repeated = entries_of(round.study, candidates_repeated(round, plan))
    return Pool(entries, repeated, population_size(round, plan, len(entries) + len(repeated)))


def _pool_missed(round: Round, plan: Plan) -> Pool:
    taken = set(round.study.candidates.selected().in_population().values_list("item_id", flat=True))
    taken.update(_in_open_rounds(round).values_list("candidate__item_id", flat=True))
    causes = {step: key for key, step in GUESSES.items()}
    missed = [
        (causes[outcome.left_out], outcome)
        for outcome in outcomes(round.study, Rule.from_json(round.study.selection))
        if outcome.left_out in causes and outcome.item_id not in taken
    ]
    chosen = [(cause, outcome) for cause, outcome in missed if cause in (plan.missed_by or GUESSES)]
    projects = {outcome.item_id: outcome.project_id for _, outcome in chosen}
    items = Item.objects.values_list(study_moment(round.study), *ITEM_FIELDS)
    entries = [_entry(0, projects[row[1]], *row) for ids in batches(projects) for row in items.filter(id__in=ids)]
    facts = {"missed_by": dict(Counter(cause for cause, _ in chosen)), "missed_otherwise": len(missed) - len(chosen)}
    return Pool(entries, [], len(entries), facts | selection_facts(round.study))


def _entry(candidate_id: int, project_id: int, moment: datetime | None, *item: Any) -> Entry:
    item_id, repository, number, commit, url = item
    key = f"{repository.lower()}#{commit if number is None else number}" if repository else url
    return Entry(item_id, project_id, key, str(moment.year) if moment else "no date", candidate_id)
