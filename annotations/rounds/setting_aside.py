"""Take a member's labels out of every decision and figure, or let them count again."""

from django.db import transaction

from annotations.access.roles import require_role
from annotations.models import Member, Remedy, Round
from annotations.rounds.remedies import remedy_log
from annotations.rounds.settling import items_settle_again, items_touched_by
from annotations.teams.members import team_lock
from annotations.text import reason_checked
from bugstudy.errors import Conflict


@transaction.atomic
def member_aside_set(*, member: Member, colleague: Member, is_set_aside: bool, reason: str) -> None:
    """Their items are settled by the other raters alone, and what they adjudicated goes back to the queue."""
    require_role(team_lock(member), "lead")
    study, reason = member.study, reason_checked(reason)
    # Whatever more they labelled or adjudicated would not count either.
    lost_roles = {"is_rater": False, "is_adjudicator": False} if is_set_aside and colleague.user_id else {}
    changing = study.members.filter(id=colleague.id).exclude(is_set_aside=is_set_aside)
    if not changing.update(is_set_aside=is_set_aside, **lost_roles):
        raise Conflict(f"The labels of {colleague} {'are already set aside' if is_set_aside else 'already count'}.")
    touched = items_touched_by(colleague)
    why = "A member's labels were set aside." if is_set_aside else "A member's labels count again."
    items_settle_again(study=study, candidate_ids=touched, reason=why)
    remedy_log(
        member,
        f"{member} set aside the labels of {colleague}" if is_set_aside else f"{member} let {colleague} count again",
        kind=Remedy.Kind.SET_ASIDE if is_set_aside else Remedy.Kind.COUNTED_AGAIN,
        member=colleague,
        reason=reason,
        item_count=len(touched),
        rating_count=colleague.assignments.filter(round__state=Round.State.CLOSED).exclude(annotation=None).count(),
    )
