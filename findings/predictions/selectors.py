"""Models against people's decisions."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from annotations.access.blindness import decided_items, require_figures
from annotations.access.log import prediction_views
from annotations.access.viewer import Viewer
from annotations.models import VERDICT, ModelRun, Prediction
from annotations.predictions.in_rounds import models_shown, rounds_showing, shown_ids
from annotations.predictions.reading import CLASSIFIER, INCLUSION, model_predictions, tried_ids
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answers_read
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.survey.estimator import Estimator, estimator_of
from findings.agreement.measures import Measure
from findings.agreement.ratings import Ratings, Scope
from findings.agreement.selectors import measures_of
from findings.predictions.measures import Pairs, compared_dimensions
from findings.predictions.workbook import blanks_filled
from findings.tables.population import without_draws
from findings.tables.selectors import study_dataset


class Evaluation:
    """Read once for any number of figures."""

    def __init__(self, viewer: Viewer, *, dataset: Dataset | None = None, with_confidences: bool = True) -> None:
        """A caller that has read the viewer's `dataset` passes it on."""
        self._dataset = dataset
        self.viewer, self.study = viewer, (study := require_figures(viewer))
        verdict_ids = dict(decided_items(viewer).order_by("id").values_list("id", VERDICT))
        self.models = model_predictions(
            viewer, study.candidates.decided().values("id"), with_probabilities=with_confidences
        )
        answers = answers_read(verdict_ids.values() if self.models else ())
        decided = {id: answers[verdict_id] for id, verdict_id in verdict_ids.items() if self.models}
        # The codebook comes last: codes are never deleted, so it then has all that the answers use.
        self.codebook = codebook_of(study)
        self.decided, self.notes = blanks_filled(study, decided, self.codebook)
        self.keys = [*(dimension.key for dimension in compared_dimensions(self.codebook)), INCLUSION]
        self._prompted = set(
            study.model_runs.filter(is_current=True, source=ModelRun.Source.LANGUAGE_MODEL).values_list(
                "model", flat=True
            )
        )
        self._estimators: dict[str, Estimator] = {}
        self._shown = models_shown(study, self.models)
        self._swayed: dict[str, set[int]] = {}
        self._tried = tried_ids(study)
        self._unanswered: dict[str, set[int]] = defaultdict(set)
        missing = Prediction.objects.current().failed().filter(run__study=study)
        for model, id in missing.values_list("run__model", "candidate_id"):
            self._unanswered[model] |= {id} - self._tried

    def estimator(self, model: str) -> Estimator:
        """For the sample without the draws of the rounds that showed this model's answers."""
        if model not in self._estimators:
            dataset = self._dataset = self._dataset or study_dataset(self.viewer)
            if model in self._shown:
                dataset = without_draws(self.study, dataset, rounds_showing(self.study, model))
            self._estimators[model] = estimator_of(dataset)
        return self._estimators[model]

    def tried(self, model: str) -> set[int]:
        """The decided items that stay out of this model's figures. No prompt of ours made imported labels."""
        return self.models[model].keys() & self._tried if model in self._prompted else set()

    def swayed(self, model: str) -> set[int]:
        """The decided items whose prediction someone who decides was shown first. They stay out of its figures too."""
        if model not in self._swayed:
            ids = {id for id, name in self._seen if name in ("", model.removesuffix(" (member)"), model)}
            ids |= shown_ids(rounds_showing(self.study, model)) if model in self._shown else set()
            self._swayed[model] = ids & self.decided.keys()
        return self._swayed[model]

    @cached_property
    def _seen(self) -> list[tuple[Any, str]]:
        return list(prediction_views(self.study).filter(may_sway=True).values_list("candidate_id", "model"))

    def pairs(self, model: str, key: str) -> Pairs:
        left_out = self.tried(model) | self.swayed(model)
        reference = {id: answer for id, answer in self.decided.items() if id not in left_out}
        return Pairs(self.codebook, key, reference, self.models[model], self._unanswered[model], self.estimator(model))

    def measured(self, model: str) -> list[Pairs]:
        # The classifier takes every item for a bug.
        keys = [key for key in self.keys if key != INCLUSION or model != CLASSIFIER]
        return [pairs for key in keys if (pairs := self.pairs(model, key)).is_telling]

    @cached_property
    def people(self) -> dict[str, Measure]:
        """The people's own agreement, where it is defined. A synthetic study's counts its model."""
        measures = [] if self.study.is_synthetic else measures_of(Ratings(self.viewer), Scope())
        return {measure.key: measure for measure in measures if measure.headline.value is not None}

    @cached_property
    def classifier(self) -> dict[str, float]:
        """Its accuracy by dimension key, as a baseline for the other models."""
        return {pairs.key: pairs.accuracy for pairs in self.measured(CLASSIFIER)} if CLASSIFIER in self.models else {}

    def rows(self) -> list[dict[str, Any]]:
        """For `agreement --models`. `ci_low` and `ci_high` are kappa's."""
        return [
            {"model": model, "dimension": pairs.key, "n": pairs.n, "accuracy": pairs.accuracy}
            | dict(zip(("accuracy_low", "accuracy_high"), pairs.accuracy_interval or (None, None), strict=True))
            | {"kappa": pairs.kappa.value, "ci_low": pairs.kappa.ci_low, "ci_high": pairs.kappa.ci_high}
            | {
                "left_out": pairs.left_out,
                "failed": pairs.failed,
                "is_weighted": pairs.is_weighted,
                "refusal": pairs.refusal,
                "tried": len(self.tried(model)),
                "seen": len(self.swayed(model)),
                "calibration_error": pairs.calibration_error,
            }
            | {"people": self.people[pairs.key].headline.value if pairs.key in self.people else None}
            | {"classifier": self.classifier.get(pairs.key)}
            for model in self.models
            for pairs in self.measured(model)
        ]


def row_text(row: dict[str, Any]) -> str:
    """For the terminal."""
    accuracy = "weighted accuracy {accuracy:.1%}" if row["is_weighted"] else "accuracy {accuracy:.1%}"
    kappa = "kappa undefined" if row["kappa"] is None else "kappa {kappa:z.3f}"
    accuracy += "" if row["accuracy_low"] is None else " (95% CI {accuracy_low:.1%} to {accuracy_high:.1%})"
    kappa += "" if row["ci_low"] is None else " ({ci_low:z.3f} to {ci_high:z.3f})"
    parts = [f"{{model}}, {{dimension}}: {accuracy}, {kappa}, n {{n:,}}"]
    parts += ["no valid answer, and counted as wrong: {failed:,}"] if row["failed"] else []
    parts += ["left out: {left_out:,}"] if row["left_out"] else []
    parts += ["tried on, and not counted: {tried:,}"] if row["tried"] else []
    parts += ["seen before the decision, and not counted: {seen:,}"] if row["seen"] else []
    parts += ["people with each other {people:.3f}"] if row["people"] is not None else []
    parts += ["of these items alone. {refusal}"] if row["refusal"] else []
    return "; ".join(parts).format(**row)
