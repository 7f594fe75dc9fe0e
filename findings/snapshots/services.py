import json
from typing import Any

from django.db import transaction
from django.db.models import Count, JSONField, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Cast, Coalesce
from django.utils import timezone

from annotations.access.log import reopening_count
from annotations.access.roles import require_role
from annotations.access.viewer import Owner
from annotations.evidence.measuring.values import frozen
from annotations.models import Code, Decision, Member, Snapshot, SnapshotEntry, Study, day_of, study_day, study_lock
from annotations.text import name_checked
from bugstudy.database.bulk import IdList
from bugstudy.database.transactions import consistent_read
from bugstudy.errors import Conflict, Refusal
from findings.tables.collection import project_to_json
from findings.tables.context import context_of
from findings.tables.selectors import study_dataset
from findings.tables.turns import turns_frozen

LONGEST_NAME = 100


def snapshot_take(*, study: Study, name: str, member: Member | None = None) -> Snapshot:
    """Keep all that the tables are made from as it stands. A command passes no member.

    The study is read at one moment, before the write lock is taken.
    """
    if member:
        require_role(member, "lead")
    if not 0 < len(name.strip()) <= LONGEST_NAME:
        raise Refusal(f"A snapshot's name needs 1 to {LONGEST_NAME} characters.")
    name = name_checked(name, "A snapshot's name")
    _require_free(study, name)
    with consistent_read():
        fields, entries = _frozen(Study.objects.get(id=study.id))
        reopenings, codebook_rows = reopening_count(study.id), _codebook_rows(study)
    with transaction.atomic():
        _require_free(study_lock(study), name)
        # A snapshot that had been stored by then would have prevented each of these.
        if reopening_count(study.id) != reopenings:
            raise Conflict("A round was reopened while the snapshot was being taken. Take it again.")
        decisions = Decision.objects.filter(id__in=IdList(entry[0] for entry in entries))
        if decisions.count() < len(entries) or codebook_rows - _codebook_rows(study):
            raise Conflict("An import was undone while the snapshot was being taken. Take it again.")
        snapshot = study.snapshots.create(name=name, created_by=member, **fields)
        SnapshotEntry.objects.bulk_create(
            (SnapshotEntry(snapshot=snapshot, decision_id=id, **entry) for id, entry in entries), batch_size=5000
        )
    return study.snapshots.defer("population").get(id=snapshot.id)


def _require_free(study: Study, name: str) -> None:
    if study.snapshots.filter(name=name).exists():
        raise Refusal(f"There already is a snapshot {name!r}, and a snapshot never changes. Choose another name.")


def _codebook_rows(study: Study) -> set[tuple[str, int]]:
    kinds = {"dimension": study.dimensions.all(), "code": Code.objects.filter(dimension__study=study)}
    return {(kind, id) for kind, rows in kinds.items() for id in rows.values_list("id", flat=True)}


def _frozen(study: Study) -> tuple[dict[str, Any], list[tuple[int, dict[str, Any]]]]:
    """Read the fields of a snapshot, and those of its entries with their decisions' ids."""
    now = timezone.now()
    decided = list(
        study.candidates.decided().values_list("id", "decision_id", "project_id", study_day(study, "item__"))
    )
    if not decided:
        raise Refusal("Nothing is decided yet, so a snapshot would be empty.")
    dataset = study_dataset(Owner(study))
    codebook, lines = dataset.codebook, dataset.read_changed_lines()
    measured = frozen(dataset.read_measured, codebook)
    turns = turns_frozen(study, [each for each in codebook.labelled.dimensions if each.kind == "codes"])
    fields = {
        "created_at": now,
        "codebook": codebook.to_json(),
        "collection": list(map(project_to_json, dataset.projects)),
        "context": context_of(study, codebook),
        # It has every model's answer for every candidate, so it is made text before the lock too.
        "population": dataset.population and Cast(Value(json.dumps(dataset.population.to_json())), JSONField()),
    }
    entries = [
        (
            decision_id,
            {"project_id": project_id, "day": day_of(day), "changed_lines": lines.get(id)}
            | {"measured": measured[id], "turns": turns.get(id, [])},
        )
        for id, decision_id, project_id, day in decided
    ]
    return fields, entries


def snapshots_listed(study: Study) -> QuerySet[Snapshot]:
    """The study's snapshots with their `item_count`. A join would sort a copy of each one's large fields per item."""
    entries = SnapshotEntry.objects.filter(snapshot=OuterRef("id")).values("snapshot").annotate(count=Count("*"))
    taken = study.snapshots.defer("codebook", "collection", "context", "population").select_related("created_by")
    return taken.annotate(item_count=Coalesce(Subquery(entries.values("count")), 0))
