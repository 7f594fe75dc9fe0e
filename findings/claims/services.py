from collections.abc import Sequence

from django.db import transaction

from annotations.access import require_role
from annotations.judgements.current_codebook import codebook_of
from annotations.models import Member
from bugstudy.analysis.claim_checks import check_evaluate
from bugstudy.analysis.claims import MOST_CLAIMS, Claim
from bugstudy.analysis.dataset import Dataset
from bugstudy.errors import Refusal
from findings.claims.selectors import own_claims
from findings.tables.selectors import projects_of


@transaction.atomic
def claims_add(*, member: Member, claims: Sequence[Claim]) -> int:
    """Return how many were new. A claim may be stated before any bug is decided, but its codes must exist."""
    require_role(member, "lead")
    study = member.study
    no_bugs, stated = Dataset(codebook_of(study), tuple(projects_of(study)), ()), list(own_claims(study).values())
    before = len(stated)
    for claim in claims:
        for check in claim.checks:
            try:
                check_evaluate(no_bugs, check, is_new_sample=True)
            except Refusal as refusal:
                raise Refusal(f"In the claim {claim.text[:60]!r}: {refusal}") from refusal
        if claim not in stated:
            stated.append(claim)
            study.claims.create(text=claim.text, checks=list(claim.checks), created_by=member)
    if len(stated) > MOST_CLAIMS:
        raise Refusal(f"A study can state at most {MOST_CLAIMS} claims. Remove some first.")
    return len(stated) - before


def claim_remove(*, member: Member, claim_id: int) -> None:
    require_role(member, "lead")
    member.study.claims.filter(id=claim_id).delete()
