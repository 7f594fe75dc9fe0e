"""What a package and its methods are made of."""

import gc
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from annotations.access.blindness import require_figures
from annotations.access.leaving import Permission
from annotations.access.viewer import Viewer
from bugstudy.analysis.codebook import Codebook
from bugstudy.analysis.dataset import Dataset
from bugstudy.errors import Refusal
from findings.agreement.ratings import Ratings
from findings.agreement.selectors import agreement_rows, pooled_rows
from findings.predictions.records import public_names
from findings.replication.names import MemberNames, names_question
from findings.replication.private import PrivateParts
from findings.replication.records import page_records, provenance, pseudonyms_of, study_records
from findings.tables.collection import project_from_json, project_to_json
from findings.tables.selectors import study_dataset

# What an anonymous package does with members' names in the team's text.
Names = Literal["ask", "replace", "keep"]
# A large file comes in pieces, which are read from the database as it is written. They have no names left to replace.
Content = str | bytes | Iterator[str]


class Agreement(NamedTuple):
    """Rows of `agreement_rows` and `pooled_rows`, under the names that the records use."""

    pairs: list[dict[str, Any]]
    pooled: list[dict[str, Any]]


class PackageFile(NamedTuple):
    name: str
    content: Content
    # Its line in the package's README.
    description: str


class Contents:
    """Each part is read once, when it is first asked for, so use it inside one `consistent_read`.

    `study` has the real names of members and rounds. Write only those of `records` and `pseudonyms`.
    """

    def __init__(
        self,
        viewer: Viewer,
        *,
        anonymous: bool = False,
        is_for_a_page: bool = False,
        crossed: Collection[str] | None = None,
    ) -> None:
        """`crossed` are the keys of the dimensions that lists of tables cross-tabulate. None is all."""
        self._crossed = None if crossed is None else frozenset(crossed)
        self.viewer, self.study, self.anonymous = viewer, (study := require_figures(viewer)), anonymous
        is_whole = anonymous or not is_for_a_page
        self.records = study_records(viewer, anonymous=anonymous) if is_whole else page_records(viewer)
        self.pseudonyms = pseudonyms_of(study)
        self._names: MemberNames | None = None
        self.omits_private = False
        # The candidates whose prompts are withheld.
        self.withheld_prompt_ids: set[int] = set()

    def clear_for_publishing(self, *, names: Names, private: Permission) -> None:
        """Take out what the member chose to, or refuse with all the questions that are open. Call it first."""
        parts = PrivateParts(self.study, self.records)
        about_private = parts.question()
        questions = [about_private] if about_private and private == "ask" else []
        self.omits_private = bool(about_private) and private != "include"
        self.records = parts.included if private == "include" else parts.omitted
        self.withheld_prompt_ids = parts.withheld_prompt_ids(includes_private=private == "include")
        if self.anonymous:
            self._names = MemberNames(self.study, self.pseudonyms, self.records, keeps_names=names == "keep")
            # Both answers come at once, so the search must not depend on the other.
            if names == "ask" and (
                places := self._names.places_in(self.records if private != "ask" else parts.included)
            ):
                questions.append(names_question(places))
            self.records = self._names.records_replaced(self.records)
        if questions:
            raise Refusal.asking(*questions)

    def without_names(self, value: Any) -> Any:
        """For text or JSON that was not made from `records`: with members' names replaced, where that was chosen."""
        return self._names.replaced(value) if self._names else value

    @cached_property
    def model_names(self) -> dict[str, str]:
        """What to call each model, by its name in the study. A model or an agent may be named after a member."""
        return {name: self.without_names(each) for name, each in public_names(self.study, self.pseudonyms).items()}

    @cached_property
    def dataset_as_named(self) -> Dataset:
        """Under the study's own names for its codes and projects, which claims refer to."""
        dataset = study_dataset(self.viewer)
        sentences = tuple(filter(None, [*provenance(self.records), dataset.label_changes]))
        return replace(dataset, provenance=sentences, crossed=self._crossed)

    @cached_property
    def dataset(self) -> Dataset:
        """Without members' names. It is mostly the same object, so that the estimator is fitted only once."""
        dataset = self.dataset_as_named
        if not self._names:
            return dataset
        codebook = Codebook.from_json(self.without_names(dataset.codebook.to_json()))
        projects = tuple(project_from_json(self.without_names(project_to_json(each))) for each in dataset.projects)
        eras = tuple(era._replace(name=self.without_names(era.name)) for era in dataset.eras)
        if (codebook.to_json(), projects, eras) == (dataset.codebook.to_json(), dataset.projects, dataset.eras):
            return dataset
        return replace(dataset, codebook=codebook, projects=projects, eras=eras)

    def estimators_release(self) -> None:
        """Free what was fitted on the datasets, which is large. It would be fitted again if it were needed."""
        for dataset in (self.dataset, self.dataset_as_named):
            dataset.derived.clear()
        gc.collect()

    @cached_property
    def ratings(self) -> Ratings:
        return Ratings(self.viewer)

    @cached_property
    def agreement(self) -> Agreement:
        pairs, pooled = agreement_rows(self.ratings, with_left_out=True), pooled_rows(self.ratings)
        own_names = dict(self.study.rounds.values_list("id", "name"))
        round_names = {own_names[round["id"]]: round["name"] for round in self.records["rounds"]}
        for row in (*pairs, *pooled):
            row["round"] = round_names.get(row["round"], row["round"])
            row["raters"] = [self.pseudonyms[name] for name in row["raters"]]
            row["dimension"] = ":".join(self.without_names(row["dimension"].split(":", 1)))
        return Agreement(pairs, pooled)
