"""Say what is private in a study's exports, by the policy in `annotations.access.leaving`."""

from django.db.models import Q

from annotations.access.evidence import hidden_repositories
from annotations.access.leaving import (
    WHAT_IS_PRIVATE,
    has_imported_description,
    is_linked_to,
    is_of_private_repository,
    private_repositories,
)
from annotations.evidence.own_text import has_own_text
from annotations.models import Study
from bugstudy.wording import counted

MOST_NAMED = 5


def private_notice(study: Study, *, with_text: bool) -> str:
    """Empty if nothing is private. It speaks of all candidates, so it tells nothing of their labels."""
    readable = private_repositories(study).exclude(id__in=hidden_repositories(study))
    is_private = is_of_private_repository("item__") | is_linked_to(study, readable, "item__")
    if with_text:
        is_private |= has_imported_description("item__") | has_own_text(study.id, Q(body__gt=""))
    if not (count := study.candidates.filter(is_private).count()):
        return ""
    names = [repository.name for repository in readable.order_by("name")[: MOST_NAMED + 1]]
    listed = ", ".join([*names[:MOST_NAMED], *["others"] * (len(names) > MOST_NAMED)])
    return f"Check an export before you publish it. For {counted(count, 'item')}, it may hold {WHAT_IS_PRIVATE}." + (
        f" Not public: {listed}." if names else ""
    )
