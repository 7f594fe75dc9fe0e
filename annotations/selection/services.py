"""Apply the selection rule."""

from django.db import transaction
from django.utils import timezone

from annotations.models import Candidate, Study, study_lock
from annotations.selection.plans import Plan
from annotations.selection.projects import coverage_gaps
from annotations.selection.records import selection_records
from annotations.selection.rules import Rule
from bugstudy.database.batching import batches


@transaction.atomic
def selection_apply(*, study: Study, rule: Rule | None = None) -> Plan:
    """Make the candidates follow the rule, which becomes the study's. Without one, the study's own is applied again.

    Labels, rounds and choices made by hand stay as they are, and so does every item in a round or with a decision.
    """
    stored = study_lock(study).selection
    rule = rule or Rule.from_json(stored)
    # Before the items are read, so that a scrape that ends meanwhile does not pass for one that was taken in.
    now, gaps = timezone.now(), coverage_gaps(study, rule)
    plan = Plan(study, rule)
    for ids in batches(plan.deleted_ids):
        Candidate.objects.filter(id__in=ids).delete()
    for ids in batches(plan.revived_ids):
        Candidate.objects.filter(id__in=ids).update(origin=Candidate.Origin.RULE, reason="", is_undone=False)
    for standing, candidate_ids in plan.changed.items():
        for ids in batches(candidate_ids):
            Candidate.objects.filter(id__in=ids).update(**standing._asdict())
    for batch in batches(plan.new):
        Candidate.objects.bulk_create(
            Candidate(study=study, item_id=new.item_id, project_id=new.project_id, origin="rule", matched=new.matched)
            for new in batch
        )
    study.selection = rule.to_json()
    study.save(update_fields=["selection"])
    for project, record in selection_records(study, plan, gaps, now).items():
        # After part of a scrape, or with evidence only for imported items, the number of candidates would be too low.
        selected_at = now if record["is_covered"] else None
        study.projects.filter(id=project.id).update(selected_at=selected_at, selection_record=record)
    return plan
