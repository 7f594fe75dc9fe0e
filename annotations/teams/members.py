"""Roles, and leaving. A study always keeps a lead."""

from collections.abc import Collection

from django.db import transaction

from annotations.access.roles import require_role
from annotations.models import Member, PasswordReset, study_lock
from annotations.teams.signals import model_mark_changed
from bugstudy.errors import Conflict, Forbidden, Refusal

ROLES = {"rater": "Rater", "adjudicator": "Adjudicator", "lead": "Lead"}


def roles_of(member: Member) -> list[str]:
    return [role for role in ROLES if getattr(member, f"is_{role}")]


def roles_checked(roles: Collection[str]) -> list[str]:
    if set(roles) - ROLES.keys():
        raise Refusal(f"The roles are: {', '.join(ROLES)}. With none, a member is a viewer.")
    return [role for role in ROLES if role in roles]


def roles_text(roles: Collection[str]) -> str:
    return ", ".join(roles) or "viewer"


def roles_give(member: Member, roles: Collection[str]) -> None:
    if member.is_set_aside and {"rater", "adjudicator"} & set(roles):
        raise Refusal(f"The labels of {member} are set aside, so new ones would not count. A lead can undo that.")
    for role in ROLES:
        setattr(member, f"is_{role}", role in roles)


def team_lock(member: Member) -> Member:
    """Changes to a team take turns, or two leads could each remove the other. Returns the member as they now are."""
    study_lock(member.study)
    if current := Member.objects.filter(id=member.id, has_left=False, study__hidden_at=None).first():
        return current
    raise Forbidden("You are no longer in this study.")


def team_log(member: Member, summary: str) -> None:
    member.study.team_events.create(summary=summary)


def colleague_checked(member: Member, colleague: Member) -> Member:
    found = member.study.members.filter(id=colleague.id, has_left=False, user__isnull=False).first()
    if found is None:
        raise Conflict(f"{colleague} has left this study, or has no account.")
    return found


def _lead_steps_down(lead: Member) -> None:
    if not lead.study.members.filter(is_lead=True, has_left=False, user__isnull=False).exclude(id=lead.id).exists():
        raise Refusal(f"{lead} is the only lead. Make someone else a lead first.")
    lead.study.invitations.filter(created_by=lead, used_at=None).delete()
    PasswordReset.objects.filter(created_by=lead, used_at=None).delete()


@transaction.atomic
def member_roles_set(*, member: Member, colleague: Member, roles: Collection[str]) -> None:
    require_role(team_lock(member), "lead")
    colleague, roles = colleague_checked(member, colleague), roles_checked(roles)
    if roles == roles_of(colleague):
        return
    if colleague.is_lead and "lead" not in roles:
        _lead_steps_down(colleague)
    team_log(member, f"{member} changed {colleague} from {roles_text(roles_of(colleague))} to {roles_text(roles)}.")
    roles_give(colleague, roles)
    colleague.save()


@transaction.atomic
def member_model_set(*, member: Member, colleague: Member, is_model: bool) -> None:
    """Say whether a model gave this member's labels. It holds for all of them, so also for one who has left."""
    require_role(team_lock(member), "lead")
    if member.study.members.filter(id=colleague.id).exclude(is_model=is_model).update(is_model=is_model):
        team_log(member, f"{member} marked {colleague} as {'a model' if is_model else 'a person'}.")
        model_mark_changed.send(Member, member=colleague)


@transaction.atomic
def member_remove(*, member: Member, colleague: Member) -> None:
    """Anyone may leave, and a lead may remove anyone. Their labels stay; their unfinished items wait for a lead."""
    require_role(team_lock(member), "viewer" if colleague == member else "lead")
    colleague = colleague_checked(member, colleague)
    if colleague.is_lead:
        _lead_steps_down(colleague)
    colleague.has_left = True
    colleague.save()
    team_log(member, f"{member} left." if colleague == member else f"{member} removed {colleague}.")
