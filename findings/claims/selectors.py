from dataclasses import dataclass, field

from annotations.access.viewer import Owner
from annotations.models import Study
from annotations.studies.presets import preset_folder
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.analysis.claim_checks import claim_evaluate
from bugstudy.analysis.claim_results import ClaimResult
from bugstudy.analysis.claim_shares import Likeness
from bugstudy.analysis.claims import Claim
from bugstudy.analysis.dataset import Dataset
from findings.claims.authors import authors_dataset, authors_labels, with_blame
from findings.claims.files import claims_parse
from findings.claims.likeness import likeness_of
from findings.claims.terms import study_terms
from findings.tables.collection import projects_of
from findings.tables.selectors import study_dataset


@dataclass(frozen=True)
class StudyClaims:
    published: list[ClaimResult]
    # By the id of the stated claim.
    own: dict[int, ClaimResult]
    # How the published ones were judged. Each of the team's own says for itself whether it generalises.
    is_new_sample: bool
    # The bugs that published shares were compared with.
    likeness: Likeness
    # On the paper's own items: its findings by the authors' labels, and on how many items the team's differ.
    original: list[ClaimResult] = field(default_factory=list)
    changed_items: int = 0

    @property
    def results(self) -> list[ClaimResult]:
        return [*self.published, *self.own.values()]


def stated_claims(study: Study) -> tuple[list[Claim], dict[int, Claim]]:
    path = preset_folder(study.preset) / "claims.yaml"
    preset = claims_parse(path.read_text(encoding="utf-8")) if study.preset and path.is_file() else []
    return preset, {row.id: Claim(row.text, tuple(row.checks), row.generalises) for row in study.claims.all()}


def without_bugs(study: Study) -> Dataset:
    return Dataset(codebook_of(study, with_measured=True), tuple(projects_of(study)), ())


def current_claims(study: Study) -> tuple[list[Claim], dict[int, Claim]]:
    """The preset's claims, and the team's own by id, in today's names of codes and projects."""
    (preset, own), terms, today = stated_claims(study), study_terms(study), without_bugs(study)

    def restated(claim: Claim, id: int | None) -> Claim:
        return terms[id].claim_restated(claim, today) if id in terms else claim

    return [restated(claim, None) for claim in preset], {id: restated(claim, id) for id, claim in own.items()}


def study_claims(study: Study, dataset: Dataset | None = None, *, is_new_sample: bool | None = None) -> StudyClaims:
    """The preset's claims and the team's own, judged. Those that generalise go by the estimates, if there are any."""
    dataset = dataset or study_dataset(Owner(study))
    (preset, own), terms = stated_claims(study), study_terms(study)
    authors = authors_labels(study, dataset)
    is_new = authors is None if is_new_sample is None else is_new_sample
    likeness = likeness_of(study, dataset) if is_new else Likeness(dataset)
    published = [
        claim_evaluate(dataset, claim, is_new_sample=is_new, likeness=likeness, terms=terms.get(None))
        for claim in preset
    ]
    judged = {
        id: claim_evaluate(dataset, claim, is_new_sample=is_new_sample, likeness=likeness, terms=terms.get(id))
        for id, claim in own.items()
    }
    if is_new or not authors:
        return StudyClaims(published, judged, is_new, likeness)
    original = published
    if authors.changed_items or None in terms:
        theirs = authors_dataset(dataset, authors, terms.get(None))
        original = [claim_evaluate(theirs, claim, is_new_sample=False, terms=terms.get(None)) for claim in preset]
    return StudyClaims(
        list(map(with_blame, published, original)), judged, is_new, likeness, original, authors.changed_items
    )
