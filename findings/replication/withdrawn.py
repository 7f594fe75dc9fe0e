"""What remedies mean for a package: withdrawn labels stay on record, and a reopened round is left out."""

from typing import Any

from django.db.models import Q

from annotations.models import Decision, Round
from annotations.models.decisions import rests_on_an_open_round
from findings.replication.sections import SECTIONS

_NOT_OPEN = Q(round=None) | Q(round__closed_at__isnull=False)
OF_NO_REOPENED_ROUND = {
    "events": _NOT_OPEN,
    "decisions": ~rests_on_an_open_round(),
    "label_origins": ~rests_on_an_open_round("decision__"),
    "disputes": _NOT_OPEN,
    "remedies": _NOT_OPEN & (Q(sequel=None) | Q(sequel__closed_at__isnull=False)),
}


def decision_links_cut(records: dict[str, Any]) -> None:
    """Whatever points at a decision that the package leaves out points at none."""
    present = {row["id"] for row in records["decisions"]}
    for name, section in SECTIONS.items():
        for field in section.all_fields:
            if section.model._meta.get_field(field).related_model is Decision:
                for row in records.get(name, ()):
                    if row.get(field) and row[field] not in present:
                        row[field] = None


def counted_assignments(records: dict[str, Any]) -> list[dict[str, Any]]:
    """As `Assignment.objects.counted()`."""
    closed = {row["id"] for row in records["rounds"] if row["state"] == Round.State.CLOSED}
    set_aside = {row["id"] for row in records["members"] if row["is_set_aside"]}
    return [row for row in records["assignments"] if row["round_id"] in closed and row["rater_id"] not in set_aside]
