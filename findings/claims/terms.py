"""Keep what the names in claims meant, so that a claim follows its codes and projects."""

from dataclasses import replace
from typing import Any

from annotations.models import Study
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.analysis.claim_terms import Terms
from bugstudy.analysis.codebook import Codebook
from findings.models import ClaimTerms


def study_terms(study: Study) -> dict[int | None, Terms]:
    """By the id of the stated claim, and under None for the preset's."""
    return {
        row.claim_id: Terms(Codebook.from_json(row.codebook), {each["id"]: each["name"] for each in row.collection})
        for row in study.claim_terms.all()
    }


def terms_keep(study: Study) -> None:
    """Give today's terms to the claims that have none."""
    wanted: set[int | None] = set(study.claims.values_list("id", flat=True)) | ({None} if study.preset else set())
    if not (lacking := wanted - set(study.claim_terms.values_list("claim_id", flat=True))):
        return
    names_only = (
        replace(each, definition="", codes=tuple(replace(code, definition="", example="") for code in each.codes))
        for each in codebook_of(study, with_measured=True).dimensions
    )
    codebook, projects = Codebook(tuple(names_only)).to_json(), list(study.projects.values("id", "name"))
    rows = [ClaimTerms(study=study, claim_id=id, codebook=codebook, collection=projects) for id in lacking]
    ClaimTerms.objects.bulk_create(rows, ignore_conflicts=True)


def terms_follow(*, study: Study, **_: Any) -> None:
    """Save the names that the preset's claims use, once a new study has its codebook and projects."""
    terms_keep(study)
