"""Start, resume and find the jobs in which a model labels."""

from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import Count, Q, QuerySet

from annotations.access.leaving import WHAT_IS_PRIVATE
from annotations.llm.address import server_address
from annotations.models import ModelRun, Study, study_lock
from annotations.predictions.sources.language_model.plans import Extent, RunPlan, Settings, latest_run
from annotations.predictions.storing import run_make_current
from bugstudy.accounts.models import User
from bugstudy.accounts.permissions import Permission, require
from bugstudy.errors import Choice, Conflict, Refusal
from bugstudy.jobs.models import Job, JobQuerySet
from bugstudy.jobs.services import job_cancel, job_resume, job_start

JOB_KIND = "model_run"


def run_jobs(study: Study) -> JobQuerySet:
    return Job.objects.filter(kind=JOB_KIND, scope=study.job_scope).order_by("-id")


def runs_counted(study: Study) -> QuerySet[ModelRun, Any]:
    return study.model_runs.annotate(
        answered=Count("predictions__verdict"),
        missing=Count("predictions", filter=Q(predictions__verdict=None)),
        tried=Count("predictions", filter=Q(predictions__is_trial=True)),
    ).order_by("-id")


def run_start(*, plan: RunPlan, user: User) -> Job:
    """The caller has checked that the user leads the study."""
    require(user, Permission.MODEL_KEY)
    server_address()
    if not plan.candidate_ids and not plan.run():
        raise Refusal(" ".join(["There is no item to ask about.", *plan.remarks()]))
    if not plan.extent.private and plan.private_count:
        raise Refusal(
            f"Items with {WHAT_IS_PRIVATE}: {plan.private_count:,}. Say whether the model server may have it.",
            Choice("private", ("skip",), "skip those items"),
            Choice("private", ("send",), "send it to the model server"),
        )
    with transaction.atomic():
        study = study_lock(plan.study)
        run = plan.run() or study.model_runs.create(
            model=plan.model,
            settings=asdict(plan.settings),
            instructions=plan.question.instructions,
            template=plan.question.template,
            schema=plan.question.schema,
        )
        # A new run takes over with its first answer, so that a slip in starting it costs the model nothing.
        if not plan.extent.trial and run.predictions.answered().exists():
            run_make_current(run)
        arguments = {"run_id": run.id, **asdict(plan.extent)}
        _others_stop(study, arguments)
        title = f"{'Try' if plan.extent.trial else 'Label with'} {plan.model}"
        return job_start(kind=JOB_KIND, title=title, arguments=arguments, scope=study.job_scope, user=user)


def _others_stop(study: Study, arguments: dict[str, object]) -> None:
    """Two jobs of one run would ask for the same answers. One that no worker holds gives way."""
    for job in run_jobs(study).unfinished().filter(arguments__run_id=arguments["run_id"]):
        if job.arguments != arguments:
            if not Job.objects.due().filter(id=job.id).exists():
                raise Conflict(f'"{job.title}" is under way with the same prompt. Wait for it, or cancel it.')
            job_cancel(job=job)


@transaction.atomic
def run_resume(*, study: Study, job: Job, user: User) -> None:
    require(user, Permission.MODEL_KEY)
    server_address()
    if run_jobs(study_lock(study)).unfinished().filter(arguments__run_id=job.arguments["run_id"]).exists():
        raise Conflict("This run is already under way.")
    Job.objects.filter(id=job.id).update(created_by=user)
    job_resume(job=job)


def plan_of_run(run: ModelRun, extent: Extent) -> RunPlan:
    plan = RunPlan(run.study, run.model, run.instructions, Settings.of(run), extent)
    if not plan.is_of(run):
        raise Refusal("The codebook has changed since this run began. Start a new run.")
    return plan


def run_continue(*, study: Study, user: User, model: str = "") -> Job:
    """Have a model, or else the last one that ran, label the candidates that its run has not been asked about."""
    run = latest_run(study, model)
    if run is None or run.model != (model or run.model):
        raise Refusal("That model has not been run in this study. Start it on the Models page, or with `rate`.")
    return run_start(plan=plan_of_run(run, Extent()), user=user)
