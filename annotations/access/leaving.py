"""What may leave the installation, in a replication package or a benchmark, in a prompt to a model, or to an agent.

Two things leave only after a member has said yes:

- whatever a study holds about an item of a private repository or a local clone;
- a description that the study imported itself, since nobody knows where that came from.

Labels, the codebook, an item's key and dates, and numbers measured from the evidence are the study's results.
An export of labels goes to a member, who may read all of it anyway. It does not ask, but says what it holds of these.
"""

from typing import Literal

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.access.evidence import AnyStudy, hidden_repositories, study_id_of
from annotations.models import Allowance, FixChoice
from scrapers.models import SHARED, ItemLink, Repository

# What the member said. With "ask", whoever would hand over something private refuses, and asks.
Permission = Literal["ask", "include", "omit"]

WHAT_IS_PRIVATE = "evidence from a private repository or a local clone, or a description that the study imported"
WITHHELD = "[Withheld: the evidence is private.]"


def is_of_private_repository(path: str = "") -> Q:
    """That the item at `path`, such as "item__", is a private repository's or a local clone's.

    That goes for a title or paths that an import gave it too, if the study has or had access: to any other, the
    repository must look like one that nobody has scraped. It does not go for a copy from when it was public.
    """
    private = [Repository.Privacy.PRIVATE, Repository.Privacy.LOCAL]
    study = Q(study=OuterRef(f"{path}held_by")) | Q(study=None)
    has_had_access = Exists(Allowance.objects.filter(study, repository=OuterRef(f"{path}repository")))
    is_no_copy = Q((f"{path}held_by", SHARED)) | Q(has_had_access, (f"{path}scraped_at", None))
    return Q((f"{path}repository__privacy__in", private)) & is_no_copy


def has_imported_description(path: str = "") -> Q:
    """That the description of the item at `path` is one that an import gave it."""
    return Q((f"{path}held_by__gt", SHARED), (f"{path}scraped_at", None), (f"{path}body__gt", ""))


def needs_permission(path: str = "") -> Q:
    """That the text of the item at `path` leaves only after a yes."""
    return is_of_private_repository(path) | has_imported_description(path)


def private_repositories(study: AnyStudy) -> QuerySet[Repository]:
    """Those that the study may read, or once might."""
    allowances = Allowance.objects.filter(Q(study=study_id_of(study)) | Q(study=None))
    return Repository.objects.filter(id__in=allowances.values("repository")).exclude(privacy=Repository.Privacy.PUBLIC)


def is_linked_to(study: AnyStudy, repositories: QuerySet[Repository], path: str = "") -> Q:
    """That the item at `path` has any link with an item of these, even a rejected one.

    Its page has then shown that item, and its prompt may have. A pinned line does not say whose it is.
    """
    links, choices = ItemLink.objects.all(), FixChoice.objects.filter(study=study_id_of(study))
    ends = (
        links.filter(source__repository__in=repositories).values("target"),
        links.filter(target__repository__in=repositories).values("source"),
        choices.filter(report__repository__in=repositories).values("item"),
        choices.filter(item__repository__in=repositories).values("report"),
    )
    return Q(*(Q((f"{path}{name}__in", ids)) for ids in ends for name in ("id", "original")), _connector=Q.OR)


def is_marked_public(path: str = "") -> Q:
    """That the item at `path` was private as a local clone's, until the owner said otherwise."""
    return Q((f"{path}repository__is_marked_public", True), (f"{path}repository__privacy", Repository.Privacy.PUBLIC))


def is_still_readable(study: AnyStudy, path: str = "") -> Q:
    """That the study may still read what was private about the item at `path`. The owner may have withdrawn it."""
    private, hidden = private_repositories(study), hidden_repositories(study)
    is_known = needs_permission(path) | is_linked_to(study, private, path) | is_marked_public(path)
    is_lost = Q((f"{path}repository__in", hidden)) | is_linked_to(study, private.filter(id__in=hidden), path)
    return is_known & ~is_lost
