"""A lead's link with which a member chooses a new password, without e-mail.

The lead could follow the link themselves. So it opens only an account that reaches nothing the lead may not, it is
checked again when used, and using it locks the member out, which they cannot miss.
"""

import secrets

from axes.utils import reset as lockout_clear
from django.db import transaction
from django.utils import timezone

from annotations.access.blindness import figures_are_withheld
from annotations.access.roles import memberships, require_role
from annotations.models import Member, PasswordReset, Round, study_lock
from annotations.teams.members import colleague_checked, team_lock, team_log
from bugstudy.accounts.models import User
from bugstudy.accounts.services import SIGN_IN_LINK_LIFETIME, secret_hash
from bugstudy.errors import Forbidden

OTHER_WAYS = "Another lead may be able to, and `bugstudy sign_in_link` on the server always can."


def _account_within_reach(lead: Member, colleague: Member) -> User:
    account = colleague.user
    if lead.user is None or account is None or colleague.has_left or not account.is_active:
        raise Forbidden(f"{colleague} has left this study, or has no account.")
    if account == lead.user:
        raise Forbidden("Change your own password on your account's page.")
    if account.is_superuser:
        raise Forbidden(f"{colleague} owns this installation, and gets a link from `bugstudy sign_in_link`.")
    if not lead.user.is_superuser and set(account.allowed) - set(lead.user.allowed):
        raise Forbidden(f"{colleague} may use a key of the server that {lead} may not. {OTHER_WAYS}")
    their_studies = set(memberships(account).values_list("study_id", flat=True))
    places = list(memberships(lead.user).filter(is_lead=True, study__in=their_studies))
    if len(places) < len(their_studies):
        raise Forbidden(f"Only someone who leads all of {colleague}'s studies can reset their password. {OTHER_WAYS}")
    open_rounds = Round.objects.filter(state=Round.State.OPEN, raters__member__user=lead.user)
    if open_rounds.filter(raters__member__user=account).exists() or any(map(figures_are_withheld, places)):
        raise Forbidden(
            f"The account of {colleague} shows labels that an open round hides from {lead}, "
            f"who cannot reset its password until that round closes. {OTHER_WAYS}"
        )
    return account


def _log_everywhere(account: User, summary: str) -> None:
    for place in memberships(account):
        team_log(place, summary)


@transaction.atomic
def password_reset_create(*, member: Member, colleague: Member) -> str:
    """Return the secret of a link, which replaces earlier ones. The old password works until it is used."""
    require_role(team_lock(member), "lead")
    colleague = colleague_checked(member, colleague)
    account, secret = _account_within_reach(member, colleague), secrets.token_urlsafe(32)
    PasswordReset.objects.filter(member__user=account, used_at=None).delete()
    colleague.password_resets.create(
        secret_hash=secret_hash(secret), created_by=member, expires_at=timezone.now() + SIGN_IN_LINK_LIFETIME
    )
    _log_everywhere(account, f"{member} made a link to reset the password of {colleague}.")
    return secret


def password_reset_find(secret: str) -> tuple[PasswordReset, User]:
    waiting = PasswordReset.objects.filter(used_at=None, expires_at__gt=timezone.now())
    if reset := waiting.filter(secret_hash=secret_hash(secret)).first():
        return reset, _account_within_reach(reset.created_by, reset.member)
    raise Forbidden("This link has been used, was replaced or has expired. Ask your study's lead for another.")


@transaction.atomic
def password_reset_redeem(*, secret: str, password: str) -> User:
    """Every other way into the account ends: its sessions, API tokens and sign-in links."""
    study_lock(password_reset_find(secret)[0].member.study)
    reset, account = password_reset_find(secret)
    reset.used_at = timezone.now()
    reset.save()
    account.set_password(password)
    account.save()
    account.api_tokens.filter(revoked_at=None).update(revoked_at=reset.used_at)
    account.sign_in_links.filter(used_at=None).delete()
    lockout_clear(username=account.username)
    _log_everywhere(account, f"The password of {reset.member} was changed through a link from {reset.created_by}.")
    return account
