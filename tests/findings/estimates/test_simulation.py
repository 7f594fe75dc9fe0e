"""A small version of benchmarks/estimates.py, whose limits allow for its few draws."""

from annotations.access.viewer import Owner
from annotations.spreadsheets.imports.paper import paper_import
from bugstudy.accounts.services import owner_get_or_create
from findings.tables.selectors import study_dataset
from tests.simulation import World, recorded_labels


def test_intervals_cover_and_a_model_helps_or_does_no_harm(db, shared):
    study = paper_import(content=(shared / "paper/dataset.xlsx").read_bytes(), lead=owner_get_or_create()).study
    paper, model = study_dataset(Owner(study)), recorded_labels(study, shared / "model-labels/dl-compilers.csv")

    outcomes = {
        name: World(paper, model, name).outcomes(300, 40) for name in ("plain", "several rounds", "random model")
    }

    # In 40 draws, an interval that covers 95% of the time misses 9 times or more once in 8,000.
    for name, by_dimension in outcomes.items():
        coverage = [share for outcome in by_dimension.values() for share in outcome.coverage]
        assert 0.94 <= sum(coverage) / len(coverage) <= 0.99 and min(coverage) >= 0.8, name
    assert outcomes["plain"]["root_cause"].worth > 1.4 and outcomes["plain"]["stage"].worth > 1.6
    assert all(0.9 < outcome.worth < 1.1 for outcome in outcomes["random model"].values())
