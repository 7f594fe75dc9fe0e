"""Invitations: links that work once, until they expire."""

import secrets
from collections.abc import Collection
from datetime import timedelta
from itertools import count

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotations.access.roles import require_role
from annotations.models import Invitation, Member, study_lock
from annotations.teams.members import roles_checked, roles_give, roles_text, team_lock, team_log
from annotations.text import text_check
from bugstudy.accounts.models import User
from bugstudy.accounts.services import secret_hash
from bugstudy.errors import Conflict, Forbidden, Refusal

LONGEST_DAYS = 30
LONGEST_NOTE = 200


def invitations_waiting() -> QuerySet[Invitation]:
    return Invitation.objects.filter(used_at=None, expires_at__gt=timezone.now(), study__hidden_at=None).order_by("id")


@transaction.atomic
def invitation_create(*, member: Member, roles: Collection[str], note: str = "", days: int = 7) -> str:
    """Return the link's secret, which is not kept."""
    require_role(team_lock(member), "lead")
    text_check(note, "The note")
    if not 1 <= days <= LONGEST_DAYS or len(note) > LONGEST_NOTE:
        raise Refusal(f"An invitation lasts 1 to {LONGEST_DAYS} days, with a note of up to {LONGEST_NOTE} characters.")
    secret = secrets.token_urlsafe(32)
    member.study.invitations.create(
        secret_hash=secret_hash(secret),
        created_by=member,
        expires_at=timezone.now() + timedelta(days=days),
        roles=roles_checked(roles),
        note=note,
    )
    return secret


@transaction.atomic
def invitation_revoke(*, member: Member, invitation: Invitation) -> None:
    require_role(team_lock(member), "lead")
    if not member.study.invitations.filter(id=invitation.id, used_at=None).delete()[0]:
        raise Conflict("That invitation has been used. Remove the member instead.")


def invitation_find(secret: str) -> Invitation:
    if invitation := invitations_waiting().filter(secret_hash=secret_hash(secret)).first():
        return invitation
    raise Forbidden("This invitation has been used, was withdrawn or has expired. Ask the study's lead for another.")


@transaction.atomic
def invitation_accept(*, secret: str, user: User) -> Member:
    """Someone who had left gets their old place back, with the invitation's roles."""
    study = study_lock(invitation_find(secret).study)
    # Again under the lock: of two who follow one link at once, one gets in.
    invitation = invitation_find(secret)
    if study.archived_at:
        raise Conflict("This study is archived, so nobody can join it. The link works again if a lead restores it.")
    member = study.members.filter(user=user).first()
    if member and not member.has_left:
        raise Conflict(f"You are already in this study, as {member}. The link still works for someone else.")
    if member is None:
        # An imported rater of the same name is another person.
        taken = set(study.members.values_list("name", flat=True))
        names = (user.shown_name if n == 1 else f"{user.shown_name} ({n})" for n in count(1))
        member = Member(study=study, user=user, name=next(name for name in names if name not in taken))
    member.has_left = False
    roles_give(member, invitation.roles)
    member.save()
    invitation.used_at = timezone.now()
    invitation.save()
    team_log(member, f"{member} joined as {roles_text(invitation.roles)}, invited by {invitation.created_by}.")
    return member
