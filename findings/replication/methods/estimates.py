"""How the shares for all candidates were estimated, and what the study repeats."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from annotations.predictions.in_rounds import shown_names
from annotations.predictions.reading import CLASSIFIER
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.figures import has_figure, render_figure
from bugstudy.analysis.renderers import render_tables
from bugstudy.analysis.survey.account import NOT_DRAWN, account_of
from bugstudy.analysis.survey.estimator import estimator_of
from bugstudy.analysis.survey.notes import limit_notes, phase_notes, sample_sizes, weighting_notes
from bugstudy.analysis.then_and_now import then_and_now
from bugstudy.errors import Refusal
from bugstudy.wording import counted
from findings.claims.likeness import NOT_COMPARABLE, likeness_of
from findings.estimates.repeating import PAPER, baseline_of, repeated_claims
from findings.replication.contents import Contents, PackageFile
from findings.replication.methods.phrases import listed, reason_of
from findings.replication.methods.places import Piece, Place
from findings.tables.predictors import models_often_shown


def no_estimate_reason(dataset: Dataset) -> str:
    """Say why the decided items cannot stand for the candidates, or give "" where they can."""
    if dataset.population is None:
        return NOT_DRAWN if any(project.undecided for project in dataset.projects) else ""
    account = account_of(dataset)
    return account.refusal() if account.has_sample else ""


def pieces(contents: Contents) -> Iterator[Piece]:
    dataset = contents.dataset
    if not dataset.bugs:
        return
    if refusal := no_estimate_reason(dataset):
        yield Place.ANALYSIS, "The results are counts of the decided bugs."
        yield Place.THREATS_OF_SELECTION, f"The counts may not hold for the undecided candidates. {reason_of(refusal)}"
    elif not account_of(dataset).has_sample:
        yield Place.ANALYSIS, "Every candidate was decided, so the results are counts, with no sampling error."
    else:
        yield from _estimating(contents)
    if dataset.eras:
        eras = listed(f"{era.name} from {era.since}" for era in dataset.eras)
        yield Place.ANALYSIS, f"Trends go by eras: {eras}."
    if contents.records["study"]["repeats"]:
        likeness = likeness_of(contents.study, dataset)
        compared = "We compare each earlier share with ours by Newcombe's 95% interval for a difference."
        reason = reason_of(likeness.refusal).removeprefix(NOT_COMPARABLE)
        yield Place.ANALYSIS, f"We could not compare the earlier shares with ours:{reason}" if reason else compared
        if likeness.remark:
            yield Place.ANALYSIS, f"In that comparison, the column {likeness.remark}"


def _estimating(contents: Contents) -> Iterator[Piece]:
    dataset, account = contents.dataset, account_of(contents.dataset)
    estimated = [each for each in dataset.dimensions if not account.refusal(f"coded:{each.id}")]
    details = list(weighting_notes(account)) if account.weights().strata else []
    yield from ((Place.THREATS_OF_LABELS, note) for note in limit_notes(account))
    for dimension in (each for each in dataset.dimensions if dataset.count(f"coded:{each.id}")):
        if dimension in estimated:
            details += phase_notes(account, f"coded:{dimension.id}")
        else:
            yield Place.THREATS_OF_LABELS, reason_of(account.refusal(f"coded:{dimension.id}"))
    if account.weights().strata:
        frame, drawn = sample_sizes(account)
        basis = f"the {drawn:,} that were drawn at random and decided"
        yield Place.ANALYSIS, f"We estimate shares for {counted(frame, 'candidate')} from {basis}."
    elif any(account.weights(f"coded:{each.id}").is_sampled for each in estimated):
        yield Place.ANALYSIS, "We estimate the shares of a dimension that was asked only of a sample of the bugs."
    else:
        yield Place.ANALYSIS, "The results are counts of the decided bugs."
        yield Place.ESTIMATION, " ".join(dict.fromkeys(details))
        return
    if account.design.is_unequal or account.design.is_screened_out.any():
        yield Place.ANALYSIS, "Items had unequal chances of being drawn, so each is weighted by the inverse of its own."
        details.append("The weights apply to estimates, tests, lift and the accuracy of models.")
    yield Place.ANALYSIS, "An item may hold no bug or several, so a share is the ratio of two estimated totals."
    used = {name: None for each in (None, *estimated) for name in estimator_of(dataset).names_used(each)}
    if used:
        names = contents.model_names
        yield (
            Place.ANALYSIS,
            f"A regression estimator adds the predictions of {listed(names.get(name, name) for name in used)} for the "
            "candidates, corrected by their errors on the sample.",
        )
        details.append(
            "No predictor was shown the label of an item that it predicted. The intervals allow for rare errors of a "
            "predictor that the sample did not meet."
        )
    elif dataset.population and any(each.name != CLASSIFIER for each in dataset.population.predictors):
        yield Place.ANALYSIS, "The estimates use no model's predictions."
    if models_often_shown(contents.study, {model or CLASSIFIER for model in shown_names(contents.study)}):
        details.append(
            "A model whose answers raters could see for over a tenth of the decided items narrowed no interval."
        )
    yield (
        Place.ANALYSIS,
        "We give 95% Wilson intervals on the effective sample size, corrected for a finite population.",
    )
    yield Place.ESTIMATION, " ".join(dict.fromkeys(details))


def files(contents: Contents) -> Iterator[PackageFile]:
    study = contents.study
    if not (earlier := contents.records["study"]["repeats"] or (baseline_of(study) and PAPER)):
        return
    with suppress(Refusal):
        judged = repeated_claims(study, contents.dataset_as_named)
        table = then_and_now(likeness_of(study, contents.dataset), judged.results, earlier)
        rows = {contents.without_names(name): row for name, row in table.rows.items()}
        notes, figure_note = contents.without_names([table.notes, table.figure_note])
        table = replace(table, rows=rows, notes=tuple(notes), figure_note=figure_note)
        yield PackageFile("then-and-now.csv", render_tables([table], "csv"), "The earlier study's shares beside ours.")
        yield PackageFile("then-and-now.tex", render_tables([table], "latex"), "The same, in LaTeX.")
        if has_figure(table):
            yield PackageFile("then-and-now.pdf", render_figure(table, "pdf"), "The same, as a figure.")
