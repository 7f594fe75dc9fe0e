"""Start the classifier's training."""

from django.db.models import Max

from annotations.access.roles import require_role
from annotations.models import Member, Round, Study
from bugstudy.accounts.models import User
from bugstudy.jobs.models import Job, JobQuerySet
from bugstudy.jobs.services import job_start

JOB_KIND = "train_suggestions"
FEWEST_ITEMS = 15


def training_jobs(study: Study) -> JobQuerySet:
    return Job.objects.filter(kind=JOB_KIND, scope=study.job_scope).order_by("-id")


def _start(study: Study, user: User | None = None) -> Job:
    title = f"Train suggestions for {study.name}"
    return job_start(kind=JOB_KIND, title=title, arguments={"study_id": study.id}, scope=study.job_scope, user=user)


def training_start(*, member: Member) -> Job:
    require_role(member, "lead")
    return _start(member.study, member.user)


def training_refresh(*, study: Study) -> None:
    """Train once after a round opens, to learn the latest decisions and forget those that the round repeats."""
    opened_at = study.rounds.filter(state=Round.State.OPEN).aggregate(last=Max("opened_at"))["last"]
    if opened_at and not training_jobs(study).filter(created_at__gte=opened_at).exists():
        _start(study)
