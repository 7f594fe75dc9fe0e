"""Fetch the evidence that a study's items lack."""

from collections.abc import Iterable

from annotations.access.evidence import PRIVATE_HINT, may_see, shared_id
from annotations.models import Study
from bugstudy.accounts.models import User
from bugstudy.database.bulk import IdList
from bugstudy.errors import Forbidden
from bugstudy.jobs.models import Job
from scrapers.models import Item
from scrapers.services import items_fetch_start


def fetch_start(*, study: Study, item_ids: Iterable[int], user: User | None) -> Job:
    """The job fills the shared items, and the study's candidates follow. It gets none that the study may not see."""
    wanted = Item.objects.filter(id__in=IdList(item_ids), repository__isnull=False)
    items = wanted.filter(may_see(study.id, "repository__"))
    if wanted.exists() and not items.exists():
        raise Forbidden(f"This cannot be fetched. {PRIVATE_HINT}")
    shared_ids = list(items.values_list(shared_id(), flat=True))
    return items_fetch_start(item_ids=shared_ids, user=user, scope=study.job_scope)
