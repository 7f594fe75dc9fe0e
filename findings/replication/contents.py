"""What a package and its methods are made of."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from annotations.models import Study
from bugstudy.analysis.dataset import Dataset
from findings.agreement.selectors import agreement_rows, pooled_rows
from findings.replication.records import provenance, pseudonyms_of, study_records
from findings.tables.selectors import study_dataset


class Agreement(NamedTuple):
    """Rows of `agreement_rows` and `pooled_rows`, under the names that the records use."""

    pairs: list[dict[str, Any]]
    pooled: list[dict[str, Any]]


class PackageFile(NamedTuple):
    name: str
    content: str | bytes
    # Its line in the package's README.
    description: str


class Contents:
    """Each part is read once, when it is first asked for, so use it inside one `consistent_read`.

    `study` has the real names of members and rounds. Write only those of `records` and `pseudonyms`.
    """

    def __init__(self, study: Study, *, anonymous: bool = False) -> None:
        self.study, self.anonymous = study, anonymous
        self.records = study_records(study, anonymous=anonymous)
        self.pseudonyms = pseudonyms_of(study)

    @cached_property
    def dataset(self) -> Dataset:
        dataset = study_dataset(self.study)
        return replace(dataset, provenance=tuple(filter(None, [*provenance(self.records), dataset.label_changes])))

    @cached_property
    def agreement(self) -> Agreement:
        return self._agreement(without_training=False)

    @cached_property
    def agreement_without_training(self) -> Agreement:
        has_training = any(round["is_training"] for round in self.records["rounds"])
        return self._agreement(without_training=True) if has_training else self.agreement

    def _agreement(self, *, without_training: bool) -> Agreement:
        pairs = agreement_rows(self.study, without_training=without_training, with_left_out=True)
        pooled = pooled_rows(self.study, without_training=without_training)
        own_names = dict(self.study.rounds.values_list("id", "name"))
        round_names = {own_names[round["id"]]: round["name"] for round in self.records["rounds"]}
        for row in (*pairs, *pooled):
            row["round"] = round_names.get(row["round"], row["round"])
            if "raters" in row:
                row["raters"] = [self.pseudonyms[name] for name in row["raters"]]
        return Agreement(pairs, pooled)
