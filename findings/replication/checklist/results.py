"""The whole checklist: the checks of the design, and those that rest on labels and predictions."""

from collections.abc import Iterator

from annotations.access.viewer import Viewer
from annotations.models import ModelRun
from bugstudy.analysis.renderers import markdown_escape
from bugstudy.analysis.saturation import saturation_of
from bugstudy.analysis.survey.account import account_of
from bugstudy.analysis.survey.recall import recall_of
from bugstudy.analysis.table import fixed
from bugstudy.database.transactions import consistent_read
from bugstudy.errors import Refusal
from bugstudy.wording import counted
from findings.replication.checklist.checks import (
    MINING,
    MODELS,
    QUALITATIVE,
    RELIABILITY,
    Check,
    State,
    by_state,
    met_if,
)
from findings.replication.checklist.design import design_checks
from findings.replication.contents import Contents, PackageFile
from findings.replication.methods.coefficients import Reliability
from findings.replication.methods.estimates import no_estimate_reason
from findings.replication.methods.models import MADE_ELSEWHERE
from findings.replication.methods.phrases import listed
from findings.replication.methods.taxonomy import changes_after_agreement

INTRODUCTION = (
    "These points follow ACM SIGSOFT's Empirical Standards and, for language models, the guidelines of Baltes et al. "
    "They are judged from the study's record, and do not replace reading the standards."
)
# After the guidelines of Baltes et al.
ON_EVERY_MODEL = [
    "Say why these models and metrics suit the study, and how far people's decisions can serve as the standard.",
    "Say how each model was hosted, whether it was fine-tuned or quantized, and what you cannot disclose.",
    "Discuss whether the items or their labels may have been in a model's training data.",
    "Discuss how far a model's results depend on chance, and whether they hold for other models, versions and dates.",
    "Report any other use of language models, and any sight of their answers outside BugStudy.",
]


def study_checklist(viewer: Viewer) -> list[Check]:
    with consistent_read():
        return checklist_of(Contents(viewer, is_for_a_page=True))


def checklist_of(contents: Contents) -> list[Check]:
    further = (_sample, _agreement, _saturation, _models)
    return [*design_checks(contents.study), *(check for checks in further for check in checks(contents))]


def _sample(contents: Contents) -> Iterator[Check]:
    dataset = contents.dataset
    if dataset.bugs:
        is_sample, refusal = account_of(dataset).has_sample, no_estimate_reason(dataset)
        met = "The decided items can stand for the candidates." if is_sample else "Every candidate is decided."
        yield met_if(not refusal, MINING, met, refusal, "estimates")
    if dataset.population and dataset.population.missed:
        try:
            yield Check(State.MET, MINING, f"Recall is measured. {recall_of(dataset).sentence}")
        except Refusal as refusal_of_recall:
            yield Check(State.TO_DO, MINING, str(refusal_of_recall), "round-new")


def _agreement(contents: Contents) -> Iterator[Check]:
    reliability, threshold = Reliability(contents), fixed(contents.study.kappa_threshold)
    judged = [each for each in reliability.judged.values() if each.measure.has_threshold]
    if reached := [each.name for each in judged if each.measure.meets_threshold]:
        yield Check(State.MET, RELIABILITY, f"Agreement on {listed(reached)} reaches the threshold of {threshold}.")
    # An early round stays in the figure over all rounds, so one more round may never lift it enough.
    if recovered := [each.name for each in reliability.below_threshold if reliability.has_recovered(each)]:
        text = (
            f"Agreement on {listed(recovered)} reaches the threshold in the latest round, but not over all rounds. Say "
            "what you changed, and whether you labelled the earlier items again."
        )
        yield Check(State.TO_WRITE, RELIABILITY, text, "agreement")
    if below := [each.name for each in reliability.below_threshold if each.name not in recovered]:
        text = (
            f"Agreement on {listed(below)} is below the threshold of {threshold}. Discuss the differences, sharpen the "
            "definitions, and hold another round. The methods report it as a threat meanwhile."
        )
        yield Check(State.TO_DO, RELIABILITY, text, "agreement")
    if reliability.judged and (unmeasured := reliability.unmeasured_names):
        yield Check(
            State.TO_DO, RELIABILITY, f"Have two people label the same bugs for {listed(unmeasured)}.", "round-new"
        )
    dimensions = contents.dataset.codebook.by_id
    if changed := [dimensions[id].name for id, each in changes_after_agreement(contents).items() if each.since]:
        text = f"The codes of {listed(changed)} have changed since agreement was measured. Measure it again."
        yield Check(State.TO_DO, RELIABILITY, text, "round-new")
    selected = {row["id"] for row in contents.records["candidates"] if row["is_selected"]}
    if disputes := [row for row in contents.records["disputes"] if row["candidate_id"] in selected]:
        waiting = sum(not row["closed_at"] for row in disputes)
        to_do = f"Have an adjudicator settle the differences in {counted(waiting, 'item')}."
        yield met_if(not waiting, RELIABILITY, "Every difference between raters is settled.", to_do)


def _saturation(contents: Contents) -> Iterator[Check]:
    """Saturation is asked of a dimension whose codes the raters found."""
    dataset, records = contents.dataset, contents.records
    proposed = {row["dimension_id"] for row in records["codes"] if row["proposed_by_id"]}
    for dimension in (each for each in dataset.dimensions if each.id in proposed):
        found = saturation_of(dataset, dimension)
        if found.last_new_bug and found.chance:
            text = (
                f"Argue that you found enough codes for {dimension.name}. The chance that a further bug needs a new "
                f"one is between {fixed(found.chance.low, 1)}% and {fixed(found.chance.high, 1)}%."
            )
            yield Check(State.TO_WRITE, QUALITATIVE, text, "saturation")
        else:
            text = f"Decide a random sample of bugs for {dimension.name}, to show whether new codes still appear."
            yield Check(State.TO_DO, QUALITATIVE, text, "saturation")


def _models(contents: Contents) -> Iterator[Check]:
    records = contents.records
    used = records["predictions"].stored("run_id")
    sources = {row["source"] for row in records["model_runs"] if row["id"] in used} & set(MADE_ELSEWHERE)
    has_member = any(row["is_model"] for row in records["members"])
    has_drafts = any(row["draft_source"] in ("model", "agent") for row in records["codebook_changes"])
    texts = list(ON_EVERY_MODEL) if sources or has_member or has_drafts else []
    if has_member or sources - {ModelRun.Source.LANGUAGE_MODEL}:
        texts.insert(0, "For labels that were made elsewhere, give the model's version, date, settings and prompts.")
    if ModelRun.Source.LANGUAGE_MODEL in sources:
        yield Check(State.MET, MODELS, "Each run's model, date, settings and prompt are on record.")
        texts.append("Show an example of a prompt, and say how any examples in your own instructions were chosen.")
    if contents.study.model_runs.filter(exchanges__is_private=True).exists():
        texts.append("Say how the private evidence that was sent to a model is governed.")
    yield from (Check(State.TO_WRITE, MODELS, text) for text in texts)


def files(contents: Contents) -> Iterator[PackageFile]:
    blocks = ["# Checklist", INTRODUCTION]
    for state, checks in by_state(checklist_of(contents)).items():
        box = "[x]" if state == State.MET else "[ ]"
        blocks += [
            f"## {state}",
            "\n".join(f"- {box} {markdown_escape(each.text)} ({each.standard})" for each in checks),
        ]
    yield PackageFile(
        "checklist.md", "\n\n".join(blocks) + "\n", "What the study meets, and what is left to do or write"
    )
