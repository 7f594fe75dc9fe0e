"""Tell the labels that the paper's authors published from what a team has made of them since."""

from dataclasses import dataclass, replace

from annotations.models import Event, Study
from annotations.verdicts.storage import answers_read
from bugstudy.analysis.claim_results import CheckResult, ClaimResult
from bugstudy.analysis.claim_terms import Terms
from bugstudy.analysis.dataset import Bug, Dataset
from findings.paper.services import paper_imports


@dataclass(frozen=True)
class AuthorsLabels:
    bugs: tuple[Bug, ...]
    # How many of their items have other labels in the study's dataset, or none.
    changed_items: int


def authors_labels(study: Study, dataset: Dataset) -> AuthorsLabels | None:
    """None unless the dataset is of the workbook's items, all and only, but for those that the team has excluded."""
    records = paper_imports().filter(study=study).values_list("id", "report__items")
    if not (record := records.first()):
        return None
    decisions = Event.objects.filter(source_import__in=records.values("id")).exclude(verdict=None).order_by("-id")
    fields = ("candidate_id", "verdict_id", "candidate__item_id", "candidate__project_id")
    # A workbook that was edited and loaded again is the team's change, so the earliest decision is the authors'.
    theirs = {row[0]: row for row in decisions.values_list(*fields)}
    present = {bug.candidate_id for bug in dataset.bugs}
    standing = study.candidates.selected().filter(decision__source_import__in=records.values("id"))
    if len(theirs) != record[1] or not set(standing.values_list("id", flat=True)) <= present <= theirs.keys():
        return None
    answers, dimensions = answers_read(row[1] for row in theirs.values()), dataset.codebook.by_key
    bugs = []
    for candidate_id, verdict_id, item_id, project_id in sorted(theirs.values()):
        for position, labels in enumerate(answers[verdict_id].bugs):
            codes = {dimensions[key].id: label for key, label in labels.items() if isinstance(label, tuple)}
            bugs.append(Bug(candidate_id, position, item_id, project_id, codes))
    asked = {dimension_id for bug in bugs for dimension_id in bug.labels}

    def labelled(bugs: list[Bug] | tuple[Bug, ...]) -> set[tuple[int, int, frozenset[int]]]:
        codes = (frozenset(code for id in asked for code in bug.labels.get(id, ())) for bug in bugs)
        return {(bug.candidate_id, bug.position, each) for bug, each in zip(bugs, codes, strict=True)}

    return AuthorsLabels(tuple(bugs), len({row[0] for row in labelled(bugs) ^ labelled(dataset.bugs)}))


def authors_dataset(dataset: Dataset, labels: AuthorsLabels, terms: Terms | None) -> Dataset:
    """The authors' labels, under the codes that the paper's claims were stated in."""
    if not terms:
        return replace(dataset, bugs=labels.bugs)
    used = {code for bug in labels.bugs for codes in bug.labels.values() for code in codes}
    known = {code.id for dimension in terms.codebook.dimensions for code in dimension.codes}
    return replace(dataset, bugs=labels.bugs, codebook=terms.codebook if used <= known else dataset.codebook)


def with_blame(result: ClaimResult, original: ClaimResult) -> ClaimResult:
    """Mark the differences that the authors' own labels do not show, or show otherwise."""

    def marked(check: CheckResult, theirs: CheckResult) -> CheckResult:
        if not check.differs or (theirs.differs and theirs.computed == check.computed):
            return check
        remark = f"{check.remark} The authors' own labels give {theirs.computed}.".strip()
        return replace(check, is_changed_by_team=True, remark=remark)

    return replace(result, checks=tuple(map(marked, result.checks, original.checks)))
