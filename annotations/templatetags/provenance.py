from django import template

from annotations.access.blindness import figures_are_withheld
from annotations.access.log import reading_note
from annotations.models import LabelView, Member
from annotations.rounds.remedies import round_closed_early
from annotations.spreadsheets.credit import label_changes
from annotations.studies.notices import study_notices
from annotations.verdicts.current_codebook import codebook_of

register = template.Library()


@register.filter
def credit(member: Member) -> str:
    """The study's credit, and what the team has changed since. The changes are results, so blindness can hide them."""
    study = member.study
    if not study.credit or figures_are_withheld(member) or round_closed_early(study):
        return study.credit
    reading_note(member, LabelView.Extent.TOTALS)
    return f"{study.credit} {label_changes(study, codebook_of(study))}".strip()


@register.filter
def notices(member: Member) -> list[str]:
    return [credit(member) if notice == member.study.credit else notice for notice in study_notices(member.study)]
