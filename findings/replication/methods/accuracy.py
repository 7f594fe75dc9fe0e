"""How well models agreed with the decisions, and with each other."""

from collections.abc import Iterator

from bugstudy.analysis.table import Table, Value, fixed
from bugstudy.wording import counted
from findings.predictions.between_runs import between_runs
from findings.predictions.measures import Pairs
from findings.predictions.selectors import Evaluation
from findings.replication.contents import Contents
from findings.replication.methods.document import Exhibit
from findings.replication.methods.phrases import unused_name

COLUMNS = ["Accuracy (%)", "Kappa", "Items", "No answer", "Left out"]


def accuracy_pieces(contents: Contents, evaluation: Evaluation, names: dict[str, str]) -> Iterator[str | Exhibit]:
    """`names` are the models' public names."""
    rows: dict[str, list[Value]] = {}
    measured, sentences = [], []
    for model in evaluation.models:
        measured += (own := evaluation.measured(model))
        for pairs in own:
            rows[unused_name(f"{names[model]}: {contents.without_names(pairs.name)}", rows)] = _row(pairs)
        if own and (seen := len(evaluation.swayed(model))):
            sentences.append(
                f"The accuracy of {names[model]} leaves out {counted(seen, 'item')} whose prediction was shown to a "
                "member before the decision."
            )
    if rows:
        basis = "We measured accuracy against the decisions, on the top-level codes of items with one bug."
        yield " ".join([basis, *contents.without_names(evaluation.notes), *sentences])
        title = "Models against the decisions"
        kept = [place for place in range(len(COLUMNS)) if any(row[place] for row in rows.values())]
        rows = {name: [row[place] for place in kept] for name, row in rows.items()}
        table = Table(
            "accuracy", title, "Model", [COLUMNS[place] for place in kept], rows, notes=tuple(_notes(measured))
        )
        yield Exhibit(table, "{} gives the results.")
    between: dict[str, list[Value]] = {}
    for each in between_runs(contents.viewer):
        if each.kappa.value is not None:
            who = " and ".join(str(side._replace(model=names[side.model])) for side in (each.first, each.second))
            between[unused_name(f"{who}: {contents.without_names(each.name)}", between)] = [
                each.kappa.value,
                each.kappa.n,
            ]
    if between:
        table = Table("runs", "Cohen's kappa between the models' runs", "Runs", ["Kappa", "Items"], between)
        yield Exhibit(table, "{} compares the runs with each other.")


def _row(pairs: Pairs) -> list[Value]:
    interval, kappa = pairs.accuracy_interval, pairs.kappa
    accuracy = fixed(100 * pairs.accuracy, 1)
    accuracy += f" ({fixed(100 * interval[0], 1)} to {fixed(100 * interval[1], 1)})" if interval else ""
    agreement = "undefined" if kappa.value is None else fixed(kappa.value)
    # For a model that gives one code to all, kappa's formula claims no doubt at all.
    if interval and kappa.ci_low is not None and kappa.ci_high is not None and kappa.ci_high - kappa.ci_low > 1e-6:
        agreement += f" ({fixed(kappa.ci_low)} to {fixed(kappa.ci_high)})"
    return [accuracy + (" w" if pairs.is_weighted else ""), agreement, pairs.n, pairs.failed, pairs.left_out]


def _notes(measured: list[Pairs]) -> Iterator[str]:
    if any(pairs.accuracy_interval for pairs in measured):
        yield "In brackets are 95% intervals."
    if not all(pairs.accuracy_interval for pairs in measured):
        yield "A figure with no interval holds for these items alone."
    if any(pairs.is_weighted for pairs in measured):
        yield "A row with “w” is weighted as the sample is."
    if any(pairs.failed for pairs in measured):
        yield "An item with no valid answer counts as wrong."
    if any(pairs.left_out for pairs in measured):
        yield "An item is left out where the model gave no single label."
