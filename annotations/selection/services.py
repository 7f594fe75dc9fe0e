"""Apply the selection rule, and make exceptions to it by hand."""

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from annotations.models import Candidate, Study
from annotations.selection.plans import Plan
from annotations.selection.rules import Rule
from bugstudy.bulk import batches
from scrapers.models import Item


def study_lock(study: Study) -> Study:
    """Changes to a study's selection take turns. Returns the study as it now stands."""
    return Study.objects.select_for_update(no_key=True).get(id=study.id)


@transaction.atomic
def selection_apply(*, study: Study, rule: Rule | None = None) -> Plan:
    """Make the candidates follow the rule, which becomes the study's. Without one, the study's own is applied again.

    Labels, rounds and choices made by hand stay as they are, and so does every item in a round or with a decision.
    """
    stored = study_lock(study).selection
    rule = rule or Rule.from_json(stored)
    plan = Plan(study, rule)
    for ids in batches(plan.dropped_ids):
        Candidate.objects.filter(id__in=ids).delete()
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
    study.projects.update(selected_at=None)
    study.projects.filter(id__in=_scraped_project_ids(study)).update(selected_at=timezone.now())
    return plan


def _scraped_project_ids(study: Study) -> list[int]:
    """Evidence that was fetched only for imported items tells nothing of how many candidates a project has."""
    given = study.candidates.filter(item=OuterRef("id"), origin__in=["import", "hand"])
    found = Item.objects.filter(~Exists(given), scraped_at__isnull=False)
    return [project.id for project in study.projects.all() if found.filter(repository__projects=project).exists()]
