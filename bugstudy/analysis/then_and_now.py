"""An earlier study's shares beside today's."""

from collections.abc import Sequence

from bugstudy.analysis.axes import distinct
from bugstudy.analysis.claim_results import ClaimResult
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.survey.estimator import estimator_of, has_sample
from bugstudy.analysis.survey.tables import refusal_of, sample_notes
from bugstudy.analysis.table import Table, Value
from bugstudy.errors import Refusal
from bugstudy.wording import counted

THEN_AND_NOW = "then-and-now"
COLUMNS = [f"{name}{end}" for name in ("Then", "Now", "Change") for end in ("", " low", " high")]


def then_and_now(dataset: Dataset, results: Sequence[ClaimResult], earlier: str) -> Table:
    """`results` are the earlier study's claims, judged on this dataset. `earlier` names that study."""
    if has_sample(dataset) and (refusal := refusal_of(dataset)):
        raise Refusal(refusal)
    changes = list(dict.fromkeys(change for result in results for change in result.shares))
    if not changes:
        raise Refusal("There is nothing to compare: it needs decided bugs, and claims with an earlier study's shares.")
    names = distinct(((change.name, "") for change in changes), "again")
    rows: dict[str, list[Value]] = {
        name: [each.then, *each.then_interval, each.now, *each.now_interval, each.change, *each.change_interval]
        for name, each in zip(names, changes, strict=True)
    }
    notes = [
        f"Then is {earlier}. Shares are in percent and changes in points, each with its 95% interval.",
        "A share has moved where the interval of its change leaves out 0. "
        f"Each of the {counted(len(changes), 'share')} has a chance of 1 in 20 of seeming to move when it has not.",
    ]
    if len(projects := {change.projects for change in changes}) == 1 and (common := projects.pop()):
        notes.append(f"Both are of {', '.join(common)}." if len(common) <= 5 else "Both are of the same projects.")
    if has_sample(dataset):
        notes += sample_notes(estimator_of(dataset))
    elif undecided := sum(project.undecided for project in dataset.projects):
        notes.append(f"Now is of the decided items alone. They were not drawn at random, and {undecided:,} are left.")
    return Table(
        THEN_AND_NOW,
        "Then and now (%)",
        "Share",
        COLUMNS,
        rows,
        "changes",
        notes=tuple(notes),
        decimals=dict.fromkeys(COLUMNS, 1),
        caveat=dataset.caveat,
        provenance=dataset.provenance,
        scope="; ".join(dataset.scope),
        figure_note=notes[0].partition(" Shares are")[0],
    )
