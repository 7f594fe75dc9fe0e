"""How the shares for all candidates were estimated, and what the study repeats."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from bugstudy.analysis.figures import has_figure, render_figure
from bugstudy.analysis.renderers import render_tables
from bugstudy.analysis.survey.estimator import estimator_of, has_sample, is_unequal
from bugstudy.analysis.survey.tables import refusal_of, sample_notes
from bugstudy.analysis.then_and_now import then_and_now
from bugstudy.errors import Refusal
from findings.estimates.repeating import PAPER, baseline_of, repeated_claims
from findings.replication.contents import Contents, PackageFile
from findings.replication.methods.phrases import listed


def paragraphs(contents: Contents) -> Iterator[str]:
    dataset = contents.dataset
    if has_sample(dataset):
        yield refusal_of(dataset) or " ".join(_estimating(contents))
    if earlier := contents.records["study"]["repeats"]:
        yield (
            f"This study repeats {earlier}, and began with its codebook, selection rule and claims. Each earlier share "
            "is compared with today's by Newcombe's 95% interval for a difference."
        )


def _estimating(contents: Contents) -> Iterator[str]:
    dataset = contents.dataset
    estimator = estimator_of(dataset)
    yield "The tables of estimates are for all candidates, and the other tables count the decided bugs alone."
    yield from sample_notes(estimator)
    if not (weights := estimator.weights()).strata:
        return
    if is_unequal(dataset):
        yield "Items had unequal chances of being drawn, so each weighs as many items as it stands for."
    yield "An item may hold no bug or several, so a share is the ratio of two estimated totals."
    used = {name: None for each in (None, *dataset.dimensions) for name in estimator.models.names_used(each, weights)}
    if used:
        yield (
            f"The predictions of {listed(used)} for the candidates were corrected by their errors on the sample, with "
            "survey sampling's regression estimator. No predictor was shown the label of an item that it predicted."
        )
    yield (
        "Intervals are Wilson's, at 95%, on the sample's effective size, with a correction for the finite population"
        + (" and an allowance for rare errors that the sample did not meet." if used else ".")
    )
    if dataset.eras:
        yield f"Trends go by eras: {listed(f'{era.name} from {era.since}' for era in dataset.eras)}."


def files(contents: Contents) -> Iterator[PackageFile]:
    study = contents.study
    if not (earlier := contents.records["study"]["repeats"] or (baseline_of(study) and PAPER)):
        return
    with suppress(Refusal):
        table = then_and_now(contents.dataset, repeated_claims(study, contents.dataset_as_named), earlier)
        table = replace(table, rows={contents.without_names(name): row for name, row in table.rows.items()})
        yield PackageFile("then-and-now.csv", render_tables([table], "csv"), "The earlier study's shares beside ours.")
        yield PackageFile("then-and-now.tex", render_tables([table], "latex"), "The same, in LaTeX.")
        if has_figure(table):
            yield PackageFile("then-and-now.pdf", render_figure(table, "pdf"), "The same, as a figure.")
