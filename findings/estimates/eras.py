"""Periods that a lead names, such as releases."""

from collections.abc import Sequence
from datetime import date

from annotations.access.roles import require_role
from annotations.models import Member, Study
from annotations.text import name_checked
from bugstudy.analysis.codebook import name_key
from bugstudy.analysis.population import Era
from bugstudy.errors import Refusal

MOST_ERAS = 20


def eras_parse(text: str) -> list[Era]:
    """A line is an era's first day and then its name."""
    eras = []
    for number, line in enumerate(text.splitlines(), 1):
        if words := line.split(maxsplit=1):
            try:
                eras.append(Era(words[1], date.fromisoformat(words[0].rstrip(":,"))))
            except (ValueError, IndexError):
                raise Refusal(f"Line {number} needs a first day and a name, such as “2023-02-01 Unity”.") from None
    return eras


def eras_text(study: Study) -> str:
    return "\n".join(f"{era['since']} {era['name']}" for era in study.eras)


def eras_set(*, member: Member, eras: Sequence[Era]) -> None:
    """With none, trends go by years or quarters."""
    require_role(member, "lead")
    if len(eras) > MOST_ERAS:
        raise Refusal(f"A study can have at most {MOST_ERAS} eras.")
    if len({era.since for era in eras}) < len(eras) or len({name_key(era.name) for era in eras}) < len(eras):
        raise Refusal("Each era needs a name and a first day of its own.")
    if any(era.since.year < 1900 for era in eras):
        raise Refusal("An era begins in 1900 or later.")
    member.study.eras = [
        {"name": name_checked(era.name, "An era's name"), "since": era.since.isoformat()}
        for era in sorted(eras, key=lambda era: era.since)
    ]
    member.study.save(update_fields=["eras"])
