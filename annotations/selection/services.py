"""Apply the selection rule."""

import json
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import cache

from django.db import transaction
from django.utils import timezone

from annotations.evidence.allowances import repositories_lock
from annotations.models import Candidate, Project, Study, study_lock
from annotations.selection.plans import Plan
from annotations.selection.projects import coverage_gaps
from annotations.selection.records import selection_records
from annotations.selection.results import RuleResult
from annotations.selection.rules import Rule
from bugstudy.database.bulk import IdList, rows_insert
from bugstudy.database.erasing import rows_erase
from bugstudy.database.transactions import consistent_read
from bugstudy.errors import Conflict
from scrapers.models import Repository

MOST_TRIES = 5


def selection_apply(*, study: Study, rule: Rule | None = None) -> Plan:
    """Make the candidates follow the rule, which becomes the study's. Without one, the study's own is applied again.

    Labels, rounds and choices made by hand stay as they are, and so does every item in a round or with a decision.
    The items are read before the lock is taken, and read again if the study has changed meanwhile.
    """
    for _ in range(MOST_TRIES):
        # Before the items are read, so that a scrape that ends meanwhile does not pass for one that was taken in.
        now = timezone.now()
        with consistent_read():
            stored = Study.objects.get(id=study.id).selection
            chosen = rule or Rule.from_json(stored)
            gaps, result = coverage_gaps(study, chosen), RuleResult(study, chosen)
        with transaction.atomic():
            is_same_rule = study_lock(study).selection == stored
            repositories_lock(Repository.objects.filter(projects__study=study).values_list("id", flat=True))
            if (rule or is_same_rule) and result.can_be_applied():
                plan = Plan(study, result)
                _candidates_save(study, plan)
                _rule_save(study, plan, gaps, now)
                return plan
    raise Conflict("The study's projects or items kept changing, so the rule was not applied. Apply it again.")


def _candidates_save(study: Study, plan: Plan) -> None:
    rows_erase(Candidate.objects.filter(id__in=IdList(plan.deleted_ids)))
    revived = Candidate.objects.filter(id__in=IdList(plan.revived_ids))
    revived.update(origin=Candidate.Origin.RULE, reason="", is_undone=False)
    for standing, ids in plan.changed.items():
        Candidate.objects.filter(id__in=IdList(ids)).update(**standing._asdict())
    as_json = cache(json.dumps)
    rows = ((new.item_id, new.project_id, as_json(new.matched)) for new in plan.new)
    rows_insert(Candidate, ["item_id", "project_id", "matched"], rows, study_id=study.id, origin=Candidate.Origin.RULE)


def _rule_save(study: Study, plan: Plan, gaps: Mapping[Project, Collection[Repository]], now: datetime) -> None:
    study.selection = plan.rule.to_json()
    study.save(update_fields=["selection"])
    for project, record in selection_records(study, plan, gaps, now).items():
        # After part of a scrape, or with evidence only for imported items, the number of candidates would be too low.
        selected_at = now if record["is_covered"] else None
        study.projects.filter(id=project.id).update(selected_at=selected_at, selection_record=record)
