"""The items that a round can draw from. An item is in one open round at a time."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.judgements.current_codebook import codebook_of, codes_under
from annotations.models import Assignment, Bug, Candidate, Dispute, Label, Round
from annotations.rounds.plans import Plan
from annotations.selection.rules import Rule, Step, outcomes
from bugstudy.database.batching import batches
from scrapers.models import Item

ITEM_FIELDS = ["id", "repository__name", "number", "commit", "url", "created_at", "closed_at", "landed_at"]


class Entry(NamedTuple):
    item_id: int
    project_id: int
    # The same in any database, so that a seed draws the same sample there.
    key: str
    year: str


@dataclass(frozen=True)
class Pool:
    entries: list[Entry]
    repeated: list[Entry]
    # What a percentage, or a margin, is of.
    population: int


def decided_under(code_ids: list[int]) -> Exists:
    """A condition on candidates."""
    return Exists(Label.objects.filter(bug__verdict=OuterRef("decision__verdict"), code__in=code_ids))


def _in_open_rounds(round: Round) -> QuerySet[Assignment]:
    return Assignment.objects.filter(round__study=round.study_id, round__state=Round.State.OPEN)


def _free(round: Round) -> QuerySet[Candidate]:
    return round.study.candidates.filter(is_selected=True).exclude(id__in=_in_open_rounds(round).values("candidate_id"))


def candidates_repeated(round: Round, plan: Plan) -> QuerySet[Candidate]:
    if not plan.repeat_round_id:
        return Candidate.objects.none()
    return _free(round).filter(id__in=Assignment.objects.filter(round=plan.repeat_round_id).values("candidate_id"))


def candidates_eligible(round: Round, plan: Plan) -> QuerySet[Candidate]:
    """For every source but `missed`, whose items are not candidates."""
    disputed = Dispute.objects.filter(closed_at=None).values("candidate_id")
    free = _free(round).exclude(id__in=disputed)
    if plan.source == "new":
        return free.filter(decision__verdict=None).exclude(id__in=candidates_repeated(round, plan))
    decided, codebook = free.filter(decision__verdict__isnull=False), codebook_of(round.study_id)
    if plan.source == "dimension":
        unanswered = Q()
        for dimension in (codebook.by_key[key] for key in round.only_dimensions):
            bugs = Bug.objects.filter(verdict=OuterRef("decision__verdict")).exclude(labels__dimension=dimension.id)
            if dimension.only_under_id:
                bugs = bugs.filter(labels__code__in=codes_under(codebook, dimension.only_under_id))
            unanswered |= Q(Exists(bugs))
        return decided.filter(unanswered)
    if plan.code_ids:
        return decided.filter(decided_under([below for code in plan.code_ids for below in codes_under(codebook, code)]))
    return decided


def population_size(round: Round, plan: Plan, reachable: int) -> int:
    """A percentage of undecided candidates is of all candidates, so that ten tenths make the whole study."""
    if plan.source == "new" and plan.method == "percent":
        return round.study.candidates.filter(is_selected=True).count()
    return reachable


def pool_of(round: Round, plan: Plan) -> Pool:
    rule = Rule.from_json(round.study.selection)
    if plan.source == "missed":
        entries, repeated = _entries_missed(round, rule), []
    else:
        columns = ["project_id", *(f"item__{field}" for field in ITEM_FIELDS)]
        entries, repeated = (
            [_entry(rule, *row) for row in candidates.values_list(*columns)]
            for candidates in (candidates_eligible(round, plan), candidates_repeated(round, plan))
        )
    return Pool(entries, repeated, population_size(round, plan, len(entries) + len(repeated)))


def _entries_missed(round: Round, rule: Rule) -> list[Entry]:
    taken = set(round.study.candidates.filter(is_selected=True).values_list("item_id", flat=True))
    taken.update(_in_open_rounds(round).values_list("candidate__item_id", flat=True))
    projects = {
        outcome.item_id: outcome.project_id
        for outcome in outcomes(round.study, rule)
        if outcome.left_out == Step.KEYWORDS and outcome.item_id not in taken
    }
    rows = (row for ids in batches(projects) for row in Item.objects.filter(id__in=ids).values_list(*ITEM_FIELDS))
    return [_entry(rule, projects[row[0]], *row) for row in rows]


def _entry(rule: Rule, project_id: int, *item: Any) -> Entry:
    item_id, repository, number, commit, url, created, closed, landed = item
    dates: dict[str, datetime | None] = {"created": created, "closed": closed or landed, "landed": landed or closed}
    moment = dates[rule.date]
    key = f"{repository.lower()}#{commit if number is None else number}" if repository else url
    return Entry(item_id, project_id, key, str(moment.year) if moment else "no date")
