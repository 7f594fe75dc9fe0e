from django import template

from annotations.models import Member, Study
from annotations.models.predictions import ids_in_open_rounds

register = template.Library()


@register.filter
def has_models(study: Study) -> bool:
    return study.model_runs.filter(is_current=True).exists()


@register.filter
def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


@register.filter
def undecided_predictions(member: Member) -> int:
    """Count the undecided items whose predictions a download would show to a lead who rates."""
    undecided = (
        member.study.candidates.selected()
        .exclude(id__in=member.study.candidates.with_every_label())
        .filter(predictions__run__study=member.study)
        .exclude(id__in=ids_in_open_rounds())
    )
    return undecided.distinct().count() if member.is_rater and member.is_lead else 0
