"""Fetch the evidence of items that came from a file."""

from django.db.models import QuerySet

from annotations.models import Candidate, Study
from bugstudy.accounts.models import User
from bugstudy.errors import Refusal
from bugstudy.jobs.models import Job
from scrapers.services import items_fetch_start


def without_evidence(study: Study) -> QuerySet[Candidate]:
    return study.candidates.filter(is_selected=True, item__scraped_at=None, item__repository__isnull=False)


def evidence_fetch_start(*, study: Study, user: User) -> Job:
    if not (item_ids := list(without_evidence(study).values_list("item_id", flat=True))):
        raise Refusal("Every item on GitHub already has its evidence.")
    return items_fetch_start(item_ids=item_ids, user=user, scope=study.job_scope)
