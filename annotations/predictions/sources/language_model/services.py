"""Start, resume and find the jobs in which a model labels."""

from dataclasses import asdict, replace
from typing import Any

from django.db import transaction
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from annotations.access.leaving import WHAT_IS_PRIVATE
from annotations.access.viewer import Viewer
from annotations.llm.address import server_address
from annotations.models import ModelRun, Prediction, PredictionQuerySet, RunExample, Study, study_lock
from annotations.predictions.sources.language_model.continuing import basis_of
from annotations.predictions.sources.language_model.options import Extent
from annotations.predictions.sources.language_model.plans import RunPlan
from annotations.predictions.sources.language_model.previews import RunPreview
from bugstudy.accounts.models import User
from bugstudy.accounts.permissions import Permission, require
from bugstudy.errors import Choice, Conflict, Refusal
from bugstudy.jobs.models import Job, JobQuerySet
from bugstudy.jobs.services import job_cancel, job_resume, job_start

JOB_KIND = "model_run"


def run_jobs(study: Study) -> JobQuerySet:
    return Job.objects.filter(kind=JOB_KIND, scope=study.job_scope).order_by("-id")


def runs_counted(study: Study) -> QuerySet[ModelRun, Any]:
    """The runs with their numbers of predictions. A join would sort a copy of each run's prompt for every item."""

    def number_of(predictions: PredictionQuerySet) -> Coalesce:
        own = predictions.filter(run=OuterRef("id")).values("run")
        return Coalesce(Subquery(own.annotate(count=Count("*")).values("count")), 0)

    predictions = Prediction.objects.all()
    return study.model_runs.annotate(
        answered=number_of(predictions) - number_of(predictions.filter(verdict=None)),
        missing=number_of(predictions.failed()),
        withdrawn=number_of(predictions.withdrawn()),
        tried=number_of(predictions.filter(is_trial=True)),
    ).order_by("-id")


def run_start(*, plan: RunPlan, user: User) -> Job:
    """The caller has checked that the user leads the study."""
    require(user, Permission.MODEL_KEY)
    server_address()
    if not plan.candidate_ids and not plan.run:
        raise Refusal(" ".join(["There is no item to ask about.", *RunPreview(plan).remarks]))
    if not plan.extent.private and plan.private_count:
        raise Refusal(
            f"Items with {WHAT_IS_PRIVATE}: {plan.private_count:,}. Say whether the model server may have it.",
            Choice("private", ("skip",), "skip those items"),
            Choice("private", ("send",), "send it to the model server"),
        )
    with transaction.atomic():
        study = study_lock(plan.study)
        run = plan.run or plan.matching_run() or _run_create(plan)
        arguments = {"run_id": run.id, **asdict(plan.extent)}
        _others_stop(study, arguments)
        title = f"{'Try' if plan.extent.trial else 'Label with'} {plan.model}"
        return job_start(kind=JOB_KIND, title=title, arguments=arguments, scope=study.job_scope, user=user)


def _run_create(plan: RunPlan) -> ModelRun:
    run = plan.study.model_runs.create(
        model=plan.model,
        settings=asdict(plan.settings),
        instructions=plan.question.instructions,
        basis=basis_of(plan.question),
        example_source=plan.origin.kind,
        example_study=plan.origin.study,
        **plan.wording,
    )
    for example in plan.examples.examples:
        example.run, example.wordings = run, [plan.question.decision_text(example)]
    RunExample.objects.bulk_create(plan.examples.examples)
    return run


@transaction.atomic
def revision_record(run: ModelRun, plan: RunPlan) -> int:
    """Give the number of the revision of the prompt that the plan sends, and record it if it is new."""
    known = [{"template": run.template, "schema": run.schema}, *run.revisions]
    examples = plan.examples.examples
    wordings = list(map(plan.question.decision_text, examples))
    for number, revision in enumerate(known):
        if revision == plan.wording and wordings == [each.wordings[number] for each in examples]:
            return number
    run.revisions.append(plan.wording)
    run.save(update_fields=["revisions"])
    for example, wording in zip(examples, wordings, strict=True):
        example.wordings.append(wording)
    RunExample.objects.bulk_update(examples, ["wordings"], batch_size=200)
    return len(known)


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


def plan_of_job(viewer: Viewer, job: Job) -> RunPlan:
    """Plan what is left of a job."""
    arguments = dict(job.arguments)
    run = viewer.study.model_runs.get(id=arguments.pop("run_id"))
    extent = Extent(**arguments)
    # Nobody has said yes for private items that arrived after the start.
    plan = RunPlan.continuing(viewer, run, replace(extent, limit=None, private=extent.private or "skip"))
    if extent.limit:
        plan.candidate_ids = plan.candidate_ids[: max(extent.limit - job.done, 0)]
    return plan


def run_in_figures(study: Study) -> ModelRun | None:
    """The run that rates new candidates: the latest that is in the figures and was made by asking a model here."""
    return study.model_runs.filter(source=ModelRun.Source.LANGUAGE_MODEL, is_current=True).exclude(schema={}).last()


def plan_to_continue(viewer: Viewer, private: str = "") -> RunPlan:
    """Plan to have the run in the figures label the candidates that it has not been asked about."""
    if (run := run_in_figures(viewer.study)) is None:
        raise Refusal("No language model's run is in the figures. Start one, or choose one, on the Models page.")
    return RunPlan.continuing(viewer, run, Extent(private=private))
