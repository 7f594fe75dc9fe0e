"""How language models were used, after the checklist of Baltes et al.'s guidelines, and the files of their runs."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.db.models import Exists, OuterRef, Q

from annotations.access.log import prediction_views
from annotations.access.viewer import Viewer
from annotations.models import Annotation, Assignment, ModelRun, Prediction
from annotations.models.predictions import ids_in_open_rounds
from annotations.predictions.influence import influence_of
from annotations.predictions.reading import CLASSIFIER, served_name, tried_ids
from annotations.predictions.sources.language_model.options import Settings
from annotations.predictions.sources.language_model.services import runs_counted
from bugstudy.wording import counted
from findings.predictions.records import exchange_files
from findings.predictions.selectors import Evaluation
from findings.replication.contents import Contents, PackageFile
from findings.replication.methods.accuracy import accuracy_pieces
from findings.replication.methods.agents import agent_sentences
from findings.replication.methods.phrases import listed, period
from findings.replication.methods.places import Piece, Place
from findings.replication.methods.runs import (
    choice_sentences,
    example_files,
    example_sentences,
    exchanges_of,
    items_asked,
    request_sentences,
)

SETUP = (
    "BugStudy sent each item by itself to an OpenAI-compatible chat completions endpoint, with no tools, agents or "
    "retrieval. The system message held the task, the codebook's definitions without its examples, and any "
    "instructions of the team. The user message held the item's title, tracker labels, description, closed issues, "
    "paths, patches and discussion, as far as the study had them, and no rater's label. Overlong evidence was "
    "cut, tests first, and halved again where the server had no room for it. The reply was to be JSON with a verdict, "
    "codes, the model's own probabilities for them, and a reason. After an invalid reply, the model was asked once "
    "more. If that failed too, the answer was recorded as missing."
)
MADE_ELSEWHERE = [ModelRun.Source.LANGUAGE_MODEL, ModelRun.Source.IMPORT, ModelRun.Source.AGENT]


def pieces(contents: Contents) -> Iterator[Piece]:
    study = contents.study
    evaluation = Evaluation(contents.viewer, dataset=contents.dataset_as_named, with_confidences=False)
    counted_runs = runs_counted(study).filter(source__in=MADE_ELSEWHERE).prefetch_related("examples").order_by("id")
    runs = [run for run in counted_runs if run.answered or run.missing or run.withdrawn]
    if runs or evaluation.models.keys() - {CLASSIFIER}:
        names = contents.model_names
        models = [*(run.model for run in runs), *(model for model in evaluation.models if model != CLASSIFIER)]
        who = listed(dict.fromkeys(names[model] for model in models))
        if study.is_synthetic:
            yield Place.DECISIONS, f"We measured the labels of {who} against the decisions."
        else:
            noun = "a model" if len(set(models)) == 1 else "models"
            yield (
                Place.DECISIONS,
                f"We also had items labelled by {noun} ({who}). A model's answer never counted as a decision or a "
                "vote; the appendix has the details.",
            )
            yield (
                Place.THREATS_OF_MODELS,
                "The items may have been in a model's training data, so its accuracy may differ on others.",
            )
        yield from ((Place.MODELS, piece) for piece in accuracy_pieces(contents, evaluation, names))
        yield from ((Place.MODELS, paragraph) for paragraph in _runs(contents, runs, names))
        yield from _influence(contents.viewer)
    yield Place.MODELS, " ".join(choice_sentences(study.model_runs.exclude(choice="")))


def _runs(contents: Contents, runs: list[Any], names: dict[str, str]) -> Iterator[str]:
    if prompted := [run for run in runs if run.source == ModelRun.Source.LANGUAGE_MODEL]:
        yield " ".join([SETUP, *_development(contents, prompted)])
    for run in runs:
        name = names[run.model]
        if run.source == ModelRun.Source.AGENT:
            sentences = list(agent_sentences(run, contents.without_names(run.settings)))
        else:
            sentences = list(_imported(run, name) if run.source_import_id else _prompted(contents, run, prompted))
        if run.withdrawn:
            items = counted(run.withdrawn, "item")
            sentences.append(f"Its answers for {items} were withdrawn, as it had been shown a label of the same bug.")
        yield " ".join(sentences)


def _templates(runs: list[ModelRun]) -> list[str]:
    return list(dict.fromkeys(run.template for run in runs))


def _development(contents: Contents, runs: list[ModelRun]) -> Iterator[str]:
    study = contents.study
    if (revisions := len(_templates(runs))) > 1:
        yield f"The prompt went through {revisions} revisions."
    if tried := len(tried_ids(study)):
        yield f"It was tried on {counted(tried, 'item')}, which the accuracy of these runs leaves out."
    held = Prediction.objects.filter(run__in=runs)
    private = contents.withheld_prompt_ids
    if any(not run.schema for run in runs):
        yield "The prompts and raw replies of runs that came in a package are in that package."
    if any(run.schema for run in runs):
        yield "The replication package holds each template, and each prompt and raw reply as JSON Lines."
    if private:
        yield f"It withholds those of {counted(len(private), 'item')} with private evidence."
    if held.filter(candidate__in=ids_in_open_rounds()).exists():
        yield "Those of items in open rounds are left out until the rounds close."


def _imported(run: Any, name: str) -> Iterator[str]:
    yield (
        f"The labels of {name} for {counted(run.answered, 'item')} were imported on "
        f"{run.created_at:%Y-%m-%d}. We have no record of how they were made."
    )
    if not run.is_current and not run.choice:
        yield f"Another run took the place of this one, run {run.id}, in the figures."


def _prompted(contents: Contents, run: Any, runs: list[ModelRun]) -> Iterator[str]:
    name, exchanges = contents.model_names[run.model], exchanges_of(run)
    names = [
        contents.without_names(served_name(model)) + (f" (build {build})" if build else "")
        for model, build in sorted({(each.served_model, each.served_build) for each in exchanges if each.served_model})
    ]
    moments = [moment for each in exchanges for moment in (each.first, each.last)] or [run.created_at]
    when = period(min(moments), max(moments))
    named = f", which the server named {listed(names)}," if names else ""
    templates = _templates(runs)
    revision = f", with revision {templates.index(run.template) + 1} of the prompt" if len(templates) > 1 else ""
    yield f"Run {run.id} asked {name}{named} {when}{revision}."
    yield from request_sentences(run, exchanges)
    yield from example_sentences(run)
    missing = f" and left {run.missing:,} with no valid answer" if run.missing else ""
    yield f"The model labelled {counted(run.answered, 'item')}{missing}."
    if any(each.with_cuts for each in exchanges):
        yield f"The evidence of {counted(items_asked(run, ~Q(cuts=[])), 'item')} was cut."
    if prompts := [each.prompt_tokens for each in exchanges if each.prompt_tokens is not None]:
        replies = sum(each.reply_tokens or 0 for each in exchanges)
        yield f"The server counted {sum(prompts):,} tokens in prompts and {replies:,} in replies."
    if run.tried == run.answered + run.missing:
        yield "It was only a trial of the prompt."
    elif not run.is_current:
        yield "It is not the run that this model's accuracy is reported for."


def _influence(viewer: Viewer) -> Iterator[Piece]:
    influence, study = influence_of(viewer), viewer.study
    if influence.seen:
        yield (
            Place.THREATS_OF_MODELS,
            f"A member saw a model's answer for {len(influence.seen):,} of the decided items. Of these, "
            f"{len(influence.changed):,} had their decision changed afterwards, and {len(influence.first_decided):,} "
            "were first decided afterwards.",
        )
    elif study.model_runs.filter(source__in=MADE_ELSEWHERE).exists():
        yield Place.MODELS, "BugStudy's pages showed nobody the answer of a model's run for a decided item."
    if study.members.filter(is_model=True).exists():
        yield (
            Place.MODELS,
            "The answers of a model that rated as a member are in each item's history. Its readers are unknown.",
        )
    earlier = prediction_views(study).filter(
        candidate=OuterRef("assignment__candidate"),
        member=OuterRef("assignment__rater"),
        seen_at__lt=OuterRef("created_at"),
    )
    swayed = Annotation.objects.filter(
        Exists(earlier), assignment__in=Assignment.objects.counted().filter(round__study=study), source_import=None
    )
    if count := swayed.values("assignment").distinct().count():
        yield Place.THREATS_OF_MODELS, f"In {counted(count, 'rating')}, the rater had already seen a model's answer."


def files(contents: Contents) -> Iterator[PackageFile]:
    study, cleared = contents.study, contents.without_names
    names = contents.model_names
    evaluation = Evaluation(contents.viewer, dataset=contents.dataset_as_named)
    if rows := [row | {"model": names[row["model"]]} for row in evaluation.rows()]:
        yield PackageFile("models/agreement.json", json.dumps(rows, indent=1), "Each model against people's decisions")
    # One with no schema was imported, and has no prompts here.
    for run in [run for run in study.model_runs.exclude(exchanges=None) if run.schema]:
        asked = {"model": names[run.model], **asdict(Settings.of(run)), "template": cleared(run.template)}
        asked |= {"schema": run.schema, "revisions": cleared(run.revisions)}
        text = json.dumps(asked, indent=1, ensure_ascii=False)
        yield PackageFile(f"models/run-{run.id}.json", text, "A run's model, settings, system message and schema")
        yield from example_files(contents, run)
        for place, lines in enumerate(exchange_files(contents.records, run.id, cleared), start=1):
            name = f"models/run-{run.id}-{place}.jsonl"
            yield PackageFile(name, lines, "Its prompts, raw replies, cuts and tokens")
