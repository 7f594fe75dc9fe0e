from typing import Any

from django import template

from annotations.models import Member, Study
from annotations.predictions.showing import answers_shown, second_looks

register = template.Library()

SECOND_LOOKS_SHOWN = 10


@register.filter
def has_models(study: Study) -> bool:
    return study.model_runs.filter(is_current=True).exists() or study.members.filter(is_model=True).exists()


@register.filter
def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


@register.inclusion_tag("predictions/first_second_looks.html")
def model_second_looks(member: Member) -> dict[str, Any]:
    found = second_looks(member) if has_models(member.study) else []
    return {"study": member.study, "count": len(found), "answers": answers_shown(member, found[:SECOND_LOOKS_SHOWN])}
