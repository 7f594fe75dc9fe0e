"""The owner's word on which studies see private evidence."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction

from annotations.access.roles import asking_user
from annotations.evidence.sharing import candidates_share, candidates_withdraw
from annotations.models import Allowance, Candidate, Project, Study
from scrapers.models import Repository


def repositories_lock(repository_ids: Iterable[int]) -> None:
    """A scrape holds this lock while it stores, so no item turns scraped or private unseen by the caller."""
    list(Repository.objects.filter(id__in=repository_ids).order_by("id").select_for_update(no_key=True).only("id"))


@transaction.atomic
def allowance_give(*, repository_id: int, study: Study | None) -> None:
    """With no study, to every study."""
    repositories_lock([repository_id])
    if Allowance.objects.get_or_create(repository_id=repository_id, study=study)[1]:
        candidates_share(Candidate.objects.filter(item__repository=repository_id))


@transaction.atomic
def allowance_withdraw(*, repository: Repository, study: Study | None) -> None:
    """The study keeps its candidates, labels and what it brought. Allowing it again gives the evidence back."""
    repositories_lock([repository.id])
    repository.allowances.filter(study=study).delete()
    candidates_withdraw(repository, keep_evidence=False)


def owner_names(study: Study, repository_ids: Iterable[int]) -> None:
    """The owner allows a repository by naming it in a study that they lead. So working alone takes no further step."""
    owners = study.members.filter(user__is_superuser=True, is_lead=True, has_left=False)
    user = asking_user()
    if (owners.filter(user=user) if user else owners).exists():
        for repository_id in sorted(set(repository_ids) - set(study.allowances.values_list("repository", flat=True))):
            allowance_give(repository_id=repository_id, study=study)


def project_follow(*, instance: Any, action: str, pk_set: set[int], **_: Any) -> None:
    if action == "post_add" and isinstance(instance, Project):
        owner_names(instance.study, pk_set)
