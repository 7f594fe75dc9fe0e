"""Record whether a repository's evidence is public. The studies above decide who sees the rest."""

from django.db import transaction

from scrapers.models import Repository
from scrapers.storing.signals import privacy_settled

Privacy = Repository.Privacy


@transaction.atomic
def source_admit(*, repository: Repository, privacy: str, scope: str = "") -> None:
    """A job calls this before it stores or reports anything. It refuses a study's job if the study may not see it."""
    stored = Repository.objects.select_for_update(no_key=True).get(id=repository.id).privacy
    # A clone may hold commits that were never published, whatever GitHub says of the repository.
    privacy = stored if stored == Privacy.LOCAL else privacy
    Repository.objects.filter(id=repository.id).update(privacy=privacy)
    repository.privacy = privacy
    privacy_settled.send(Repository, repository=repository, privacy_before=stored, scope=scope)


def privacies_join(*repositories: Repository) -> None:
    """Repositories that turn out to be one are all as private as the most private."""
    stored = Repository.objects.filter(id__in=[repository.id for repository in repositories])
    privacy = max(stored.values_list("privacy", flat=True), key=Privacy.values.index)
    for repository in repositories:
        source_admit(repository=repository, privacy=privacy)
