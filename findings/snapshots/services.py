from dataclasses import asdict

from django.db import transaction

from annotations.access import require_role
from annotations.judgements.current_codebook import codebook_of
from annotations.models import Member, Snapshot, SnapshotEntry, Study
from annotations.text import name_checked
from bugstudy.errors import Refusal
from findings.tables.selectors import projects_of

LONGEST_NAME = 100


@transaction.atomic
def snapshot_take(*, study: Study, name: str, member: Member | None = None) -> Snapshot:
    """Keep the decisions, the codebook and the collection as they stand. A command passes no member."""
    if member:
        require_role(member, "lead")
    if not 0 < len(name.strip()) <= LONGEST_NAME:
        raise Refusal(f"A snapshot's name needs 1 to {LONGEST_NAME} characters.")
    name = name_checked(name, "A snapshot's name")
    Study.objects.select_for_update(no_key=True).get(id=study.id)
    if study.snapshots.filter(name=name).exists():
        raise Refusal(f"There already is a snapshot {name!r}, and a snapshot never changes. Choose another name.")
    decided = list(study.candidates.decided().values_list("decision_id", "project_id"))
    if not decided:
        raise Refusal("Nothing is decided yet, so a snapshot would be empty.")
    collection = [
        asdict(project) | {"since": project.since and str(project.since), "until": project.until and str(project.until)}
        for project in projects_of(study)
    ]
    snapshot = study.snapshots.create(
        name=name, codebook=codebook_of(study).to_json(), collection=collection, created_by=member
    )
    entries = (SnapshotEntry(snapshot=snapshot, decision_id=id, project_id=project_id) for id, project_id in decided)
    SnapshotEntry.objects.bulk_create(entries, batch_size=5000)
    return snapshot
