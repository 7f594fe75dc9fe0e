from collections.abc import Sequence

from django.db import transaction

from annotations.access.roles import require_role
from annotations.models import Member, Study, study_lock
from bugstudy.analysis.claim_checks import check_names_known
from bugstudy.analysis.claims import MOST_CLAIMS, Claim, correlations_check
from bugstudy.errors import Refusal
from findings.claims.selectors import current_claims, without_bugs
from findings.claims.terms import terms_keep


def _names_check(study: Study, claims: Sequence[Claim]) -> None:
    """A claim may be stated before any bug is decided, but its codes must exist."""
    no_bugs = without_bugs(study)
    for claim in claims:
        for check in claim.checks:
            try:
                check_names_known(no_bugs, check)
            except Refusal as refusal:
                raise Refusal(f"In the claim {claim.text[:60]!r}: {refusal}") from refusal


@transaction.atomic
def claims_add(*, member: Member, claims: Sequence[Claim]) -> int:
    """Return how many were new."""
    require_role(member, "lead")
    study = study_lock(member.study)
    _names_check(study, claims)
    stated = list(current_claims(study)[1].values())
    before = len(stated)
    for claim in claims:
        if claim not in stated:
            stated.append(claim)
            study.claims.create(**claim.to_json(), created_by=member)
    if len(stated) > MOST_CLAIMS:
        raise Refusal(f"A study can state at most {MOST_CLAIMS} claims. Remove some first.")
    correlations_check(stated)
    terms_keep(study)
    return len(stated) - before


@transaction.atomic
def claim_edit(*, member: Member, claim_id: int, claim: Claim) -> None:
    require_role(member, "lead")
    study = study_lock(member.study)
    stated = current_claims(study)[1]
    if claim_id not in stated:
        raise Refusal("That claim has been removed.")
    row = study.claims.filter(id=claim_id)
    row.update(text=claim.text, generalises=claim.generalises)
    # Checks that were left alone keep their terms, and so the record of any merge since.
    if claim.checks != stated[claim_id].checks:
        _names_check(study, [claim])
        correlations_check((stated | {claim_id: claim}).values())
        row.update(checks=list(claim.checks))
        study.claim_terms.filter(claim_id=claim_id).delete()
        terms_keep(study)


def claim_remove(*, member: Member, claim_id: int) -> None:
    require_role(member, "lead")
    member.study.claims.filter(id=claim_id).delete()
