from typing import Any

from django import template
from django.template import RequestContext

register = template.Library()

# Each tab's name, its path under the study, and the role that it is shown to.
TABS = [
    ("Overview", "", ""),
    ("Collect", "collect/", ""),
    ("Items", "items/", ""),
    ("Codebook", "codebook/", ""),
    ("Rounds", "rounds/", ""),
    ("Label", "label/", "is_rater"),
    ("Adjudicate", "adjudicate/", "is_adjudicator"),
    ("Agreement", "agreement/", ""),
    ("Findings", "findings/", ""),
    ("Import", "import/", "is_lead"),
    ("Export", "export/", ""),
    ("Team", "team/", ""),
    ("Settings", "settings/", "is_lead"),
]


@register.simple_tag(takes_context=True)
def study_tabs(context: RequestContext) -> list[dict[str, Any]]:
    request = context["request"]
    root = request.member.study.get_absolute_url()
    section = "".join(request.path.removeprefix(root).partition("/")[:2])
    return [
        {"name": name, "url": root + path, "is_current": path == section}
        for name, path, role in TABS
        if not role or getattr(request.member, role)
    ]
