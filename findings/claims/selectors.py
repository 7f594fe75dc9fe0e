from dataclasses import dataclass

from annotations.models import Study
from annotations.studies.presets import preset_folder
from bugstudy.analysis.claim_checks import ClaimResult, claim_evaluate
from bugstudy.analysis.claims import Claim
from bugstudy.analysis.dataset import Dataset
from findings.claims.files import claims_parse
from findings.paper.services import paper_imports
from findings.tables.selectors import study_dataset


@dataclass(frozen=True)
class StudyClaims:
    published: list[ClaimResult]
    # By the id of the stated claim.
    own: dict[int, ClaimResult]
    # How the published ones were judged. A team's own are always judged as on a sample, unless that is turned off.
    is_new_sample: bool


def preset_claims(study: Study) -> list[Claim]:
    path = preset_folder(study.preset) / "claims.yaml"
    return claims_parse(path.read_text(encoding="utf-8")) if study.preset and path.is_file() else []


def own_claims(study: Study) -> dict[int, Claim]:
    return {stated.id: Claim(stated.text, tuple(stated.checks)) for stated in study.claims.all()}


def holds_the_papers_sample(study: Study, dataset: Dataset) -> bool:
    """Whether these are the items of the authors' workbook, all and only, even if a label has changed since."""
    records = paper_imports().filter(study=study).values_list("id", "report__items")
    if not (record := records.first()):
        return False
    theirs = set(
        study.candidates.filter(decisions__source_import__in=records.values("id")).values_list("id", flat=True)
    )
    return {bug.candidate_id for bug in dataset.bugs} == theirs and len(theirs) == record[1]


def study_claims(study: Study, dataset: Dataset | None = None, *, is_new_sample: bool | None = None) -> StudyClaims:
    """The preset's claims and the team's own, judged."""
    dataset = dataset or study_dataset(study)
    is_new = not holds_the_papers_sample(study, dataset) if is_new_sample is None else is_new_sample
    return StudyClaims(
        [claim_evaluate(dataset, claim, is_new_sample=is_new) for claim in preset_claims(study)],
        {
            id: claim_evaluate(dataset, claim, is_new_sample=is_new_sample is not False)
            for id, claim in own_claims(study).items()
        },
        is_new,
    )
