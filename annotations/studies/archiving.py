"""Archive a study at once, or have it deleted once a backup is written."""

from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from annotations.access.roles import require_role
from annotations.models import Member, Study, study_lock
from annotations.studies.erasing import erasable_check, hidden_study_erase
from annotations.studies.files import study_files_remove
from annotations.studies.hidden import abandoned_studies_erase, study_hide
from annotations.teams.members import team_lock, team_log
from bugstudy.backups.unfinished import leftovers_remove
from bugstudy.backups.writing import backup_keep
from bugstudy.database.compacting import deleted_rows_purge
from bugstudy.errors import Refusal
from bugstudy.jobs.models import Job
from bugstudy.jobs.runner import Run
from bugstudy.jobs.services import job_cancel, job_start

JOB_KIND = "delete_study"


def deletion_of(study: Study) -> Job | None:
    """The job that is to delete it, or that failed to."""
    latest = Job.objects.filter(kind=JOB_KIND, scope=study.job_scope).order_by("id").last()
    return latest if latest and latest.state != Job.State.CANCELLED and not latest.is_dismissed else None


@transaction.atomic
def study_archived_set(*, member: Member, is_archived: bool) -> None:
    """Archiving stops the study's jobs. Restoring stops its deletion."""
    require_role(team_lock(member), "lead")
    changing = Study.objects.filter(id=member.study_id, archived_at__isnull=is_archived)
    if changing.update(archived_at=timezone.now() if is_archived else None):
        jobs = Job.objects.filter(scope=member.study.job_scope)
        for job in jobs.unfinished():
            job_cancel(job=job)
        jobs.filter(kind=JOB_KIND).update(is_dismissed=True)
        team_log(member, f"{member} {'archived' if is_archived else 'restored'} the study.")


@transaction.atomic
def study_deletion_start(*, member: Member, confirmation: str) -> Job:
    """It is archived meanwhile, so the backup holds all that is deleted."""
    study = member.study
    if confirmation.strip() != study.slug:
        raise Refusal(f"Nothing was deleted. To confirm, type {study.slug}")
    study_archived_set(member=member, is_archived=True)
    team_log(member, f"{member} asked for the study to be deleted.")
    arguments = {"study_id": study.id}
    return job_start(
        kind=JOB_KIND, title="Delete a study", arguments=arguments, scope=study.job_scope, user=member.user
    )


def delete(run: Run) -> dict[str, Any]:
    """Leave no copy of the study but one backup. A job that was interrupted can do all of this again."""
    study_id = run.arguments["study_id"]
    if study := Study.objects.filter(id=study_id).first():
        jobs = Job.objects.filter(scope=study.job_scope).exclude(id=run.job.id)
        if not study.hidden_at:
            _back_up_and_hide(study, run)
        results = [result["file"] for result in jobs.values_list("result", flat=True) if result.get("file")]
        study_files_remove(study_id, *results)
        hidden_study_erase(study_id, jobs)
    abandoned_studies_erase()
    study_files_remove(study_id)
    for folder in (settings.BUGSTUDY_HOME, settings.BUGSTUDY_HOME / "backups"):
        leftovers_remove(folder)
    deleted_rows_purge()
    return run.checkpoint


def _back_up_and_hide(study: Study, run: Run) -> None:
    """From then on the study is gone for everyone, and its rows can be erased in short transactions."""
    occasion = f"before-deleting-{study.slug}"
    backup = backup_keep(occasion)
    run.checkpoint["backup"] = str(backup)
    for other in backup.parent.glob(f"????-??-??T??????.??????-{occasion}.zip"):
        # An earlier attempt of this job wrote it.
        if other != backup and other.name > f"{run.job.created_at:%Y-%m-%dT%H%M%S.%f}":
            other.unlink()
    erasable_check(study)
    with transaction.atomic():
        study_lock(study)
        # This fails if a lead has restored the study meanwhile.
        run.report(message=f"The backup is {run.checkpoint['backup']}.")
        study_hide(study)
