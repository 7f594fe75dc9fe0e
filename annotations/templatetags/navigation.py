"""A study's tabs, by stage. Leaving a tab out is a convenience: each view checks the role for itself."""

from typing import Any

from django import template
from django.template import RequestContext

from annotations.models import Member

register = template.Library()

# A viewer is a member with no role, who is there to read.
EVERYONE = {"lead", "rater", "adjudicator", "viewer"}

# For each stage: a tab's name, its path under the study, and the roles that need it.
STAGES = {
    "Study": [("Overview", "", EVERYONE), ("Team", "team/", EVERYONE), ("Settings", "settings/", {"lead"})],
    "1. Candidates": [
        ("Collect", "collect/", {"lead", "viewer"}),
        ("Import", "import/", {"lead"}),
        ("Items", "items/", EVERYONE),
    ],
    "2. Labels": [
        ("Codebook", "codebook/", EVERYONE),
        ("Rounds", "rounds/", {"lead", "viewer"}),
        ("Label", "label/", {"rater"}),
    ],
    "3. Decisions": [("Agreement", "agreement/", EVERYONE), ("Adjudicate", "adjudicate/", {"adjudicator"})],
    "4. Results": [("Findings", "findings/", EVERYONE), ("Export", "export/", {"lead", "viewer"})],
}


def _roles_of(member: Member) -> set[str]:
    return {role for role in ("lead", "rater", "adjudicator") if getattr(member, f"is_{role}")} or {"viewer"}


@register.simple_tag(takes_context=True)
def study_tabs(context: RequestContext) -> list[tuple[str, list[dict[str, Any]]]]:
    """Someone who follows a link to a page that their roles do not need still sees where they are."""
    request = context["request"]
    root, roles = request.member.study.get_absolute_url(), _roles_of(request.member)
    section = "".join(request.path.removeprefix(root).partition("/")[:2])
    return [
        (
            stage,
            [
                {"name": name, "url": root + path, "is_current": path == section}
                for name, path, needed_by in tabs
                if roles & needed_by or (path == section and "viewer" in needed_by)
            ],
        )
        for stage, tabs in STAGES.items()
    ]
