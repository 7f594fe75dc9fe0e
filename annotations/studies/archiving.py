"""Archive a study at once, or have it deleted once a backup is written."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from annotations.access.roles import require_role
from annotations.models import Member, Study, study_lock
from annotations.studies.erasing import study_erase
from annotations.teams.members import team_lock, team_log
from bugstudy.backups.writing import backup_keep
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
    if not (study := Study.objects.filter(id=run.arguments["study_id"]).first()):
        return run.checkpoint
    run.checkpoint["backup"] = str(backup_keep(f"before-deleting-{study.slug}"))
    with transaction.atomic():
        study_lock(study)
        # This fails if a lead has restored the study meanwhile.
        run.report(message=f"The backup is {run.checkpoint['backup']}.")
        study_erase(study, Job.objects.filter(scope=study.job_scope).exclude(id=run.job.id))
    return run.checkpoint
