"""Carry a change of someone's name into their studies."""

from django.db import transaction

from annotations.access.roles import memberships
from annotations.models import Member, study_lock
from annotations.teams.members import team_log
from annotations.text import name_checked
from bugstudy.accounts.models import User
from bugstudy.errors import Refusal


@transaction.atomic
def name_follow(*, user: User) -> None:
    name = name_checked(user.shown_name, "Your name")
    for member in memberships(user).exclude(name=name).order_by("study_id"):
        study = study_lock(member.study)
        if study.members.filter(name__iexact=name).exclude(id=member.id).exists():
            raise Refusal(f"Someone else in {study} is named {name}. Choose another name.")
        team_log(member, f"{member} is now named {name}.")
        _rounds_follow(member, name)
        study.members.filter(id=member.id).update(name=name)
        study.model_runs.filter(member=member).update(model=name)


def _rounds_follow(member: Member, name: str) -> None:
    """A round's record names its raters, and the methods are written from it."""

    def renamed(other: str) -> str:
        return name if other == member.name else other

    for round in member.study.rounds.filter(raters__member=member).select_for_update(no_key=True, of=["self"]):
        if drawn := round.sampling.get("drawn"):
            drawn["raters"] = list(map(renamed, drawn["raters"]))
        for move in round.sampling.get("reassigned", []):
            move.update({"from": renamed(move["from"]), "to": list(map(renamed, move["to"]))})
        round.save(update_fields=["sampling"])
