"""What is measured of an item, on its page."""

from typing import Any

from django import template

from annotations.evidence.measuring.showing import values_shown
from annotations.evidence.measuring.values import measured_dimensions
from annotations.models import Candidate
from annotations.verdicts.current_codebook import codebook_of

register = template.Library()


@register.inclusion_tag("evidence/measured.html")
def measured_values(candidate: Candidate, slug: str) -> dict[str, Any]:
    dimensions = measured_dimensions(codebook_of(candidate.study_id, with_measured=True))
    return {"values": values_shown(candidate.study_id, candidate.id, dimensions), "candidate": candidate, "slug": slug}
