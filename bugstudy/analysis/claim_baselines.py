"""Hand a study's claims on to a later one, with the study's own figures as the baseline."""

from bugstudy.analysis.claim_checks import claim_evaluate
from bugstudy.analysis.claim_results import HOLDS
from bugstudy.analysis.claim_shares import published_share
from bugstudy.analysis.claim_subjects import Subject, any_of
from bugstudy.analysis.claims import MOST_CHECKS, Check, Claim
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.survey.estimator import estimator_of
from bugstudy.errors import Refusal


def claim_with_baseline(dataset: Dataset, claim: Claim) -> Claim:
    """The claim as one that generalises, with the dataset's share of each code that it ranks, compares or measures.

    The claim must be in the dataset's names. Checks whose names mean nothing there are kept as they are.
    """
    checks: list[Check] = []
    shares: dict[tuple[str, ...], Check] = {}
    for check in claim.checks:
        try:
            subject = Subject.of(dataset, check)
            is_about_shares = check["kind"] in ("rank", "share", "more")
            share = published_share(check, subject) if is_about_shares else None
        except Refusal:
            share = None
        if not share:
            checks.append(check)
            continue
        shares[subject.cell] = share
        if not claim.is_aside(check):
            checks.append(_with_exceptions(check, subject))
    return Claim(claim.text, (*checks, *shares.values())[:MOST_CHECKS], generalises=True)


def _with_exceptions(check: Check, subject: Subject) -> Check:
    """Name the projects of which the check was untrue even then, so that they alone cannot refute it later."""
    check = {field: value for field, value in check.items() if field != "untrue_of"}
    if "project" in check or (check["kind"] == "share" and "is" in check):
        return check

    def holds_in(project: str) -> bool:
        alone = Claim("", (check | {"project": project},), generalises=False)
        return claim_evaluate(subject.dataset, alone).outcome == HOLDS

    projects = [project.name for project in subject.projects()]
    untrue_of = [name for name in projects if not holds_in(name)]
    return check | {"untrue_of": untrue_of} if 0 < len(untrue_of) < len(projects) else check


def commonest_claims(dataset: Dataset) -> list[Claim]:
    """For a study that stated none: each dimension's commonest code, with the shares of its commoner ones."""
    claims = []
    for dimension in dataset.dimensions:
        base = (f"coded:{dimension.id}",)
        if estimator_of(dataset).account.refusal(*base):
            continue
        shares = {
            code.name: estimator_of(dataset).for_verdict((any_of(code),), base).fraction
            for code in dimension.children()
        }
        if not (names := sorted(filter(shares.get, shares), key=lambda name: -shares[name])[: MOST_CHECKS - 1]):
            continue
        checks = [{"kind": "rank", "dimension": dimension.key, "code": [name], "is": "1"} for name in names]
        published = (published_share(check, Subject.of(dataset, check)) for check in checks)
        first = _with_exceptions(checks[0], Subject.of(dataset, checks[0]))
        claims.append(Claim(f"{dimension.name}: {names[0]} is the commonest.", (first, *filter(None, published))))
    return claims
