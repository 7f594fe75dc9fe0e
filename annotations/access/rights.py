"""What an account may do at an address, for code that has to notice when that changes."""

from django.urls import Resolver404, resolve

from annotations.access.roles import memberships
from bugstudy.accounts.models import User

ROLES = ("rater", "adjudicator", "lead")


def rights_at(user: User, path: str) -> set[str]:
    """The account's membership and roles in the study that the address belongs to, if it belongs to one."""
    try:
        slug = resolve(path).kwargs.get("slug")
    except Resolver404:
        return set()
    if not (slug and (member := memberships(user).filter(study__slug=slug).first())):
        return set()
    return {f"member {member.id}", *(role for role in ROLES if getattr(member, f"is_{role}"))}
