"""Find repositories by any of their names."""

import re
from collections.abc import Iterable

from django.db import transaction

from bugstudy.errors import Refusal
from scrapers.models import Repository, RepositoryName

REPOSITORY_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,98}/(?!\.\.?$)[A-Za-z0-9_.-]{1,100}")


def repository_name_checked(name: str) -> str:
    if not REPOSITORY_NAME.fullmatch(name := name.strip()):
        raise Refusal(f"{name[:200]!r} is not a repository's name. Write it as OWNER/NAME, such as apache/tvm.")
    return name


def repository_find(name: str) -> Repository | None:
    return Repository.objects.filter(names__key=name.strip().lower()).first()


@transaction.atomic
def repository_get_or_create(*, name: str, former_names: Iterable[str] = ()) -> Repository:
    name = repository_name_checked(name)
    repository = repository_find(name) or Repository.objects.create(name=name)
    for known_name in (name, *map(repository_name_checked, former_names)):
        RepositoryName.objects.get_or_create(key=known_name.lower(), defaults={"repository": repository})
    return repository
