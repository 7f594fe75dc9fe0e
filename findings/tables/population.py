"""Read a study's candidates, draws and predictions, for estimates."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from annotations.access.blindness import blinding_rounds
from annotations.access.viewer import Owner, Viewer, member_of
from annotations.models import Round, Study
from annotations.predictions.reading import CLASSIFIER, INCLUSION, Predicted, model_predictions, served_name, tried_ids
from annotations.rounds.draws import DrawRecord
from annotations.rounds.population import population_read
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.population import ANY_BUG, Population, Predictor
from findings.tables.unasked import unasked_ids


def population_of(study: Study, dataset: Dataset) -> Population | None:
    """Read the population of the study's current bugs. None where the bugs and the projects' counts tell it all."""
    draws, unasked = DrawRecord(study), unasked_ids(study, dataset)
    recall_rounds = study.rounds.filter(sampling__source="missed", state=Round.State.CLOSED)
    dropped = study.candidates.decided().dropped_by_the_rule()
    if not (unasked or draws.closed() or recall_rounds.exists() or dropped.exists()):
        return None
    return replace(
        population_read(study, draws),
        unasked_ids=unasked,
        tried_ids=sorted(tried_ids(study)),
        read_predictors=partial(predictors_of, study),
    )


def hides_models(viewer: Viewer, *, is_cut_by_date: bool) -> bool:
    """Whether estimates must do without models. By narrowing a filter, a rater could work out one item's prediction."""
    member = member_of(viewer)
    return bool(member and ((member.is_rater and is_cut_by_date) or blinding_rounds(member).exists()))


def predictors_of(study: Study, *, with_classifier: bool = True) -> list[Predictor]:
    """Only totals are made from these, so they are read as the owner. The classifier comes last."""
    member_names = set(study.members.values_list("name", flat=True))
    models = model_predictions(Owner(study), with_classifier=with_classifier)
    return [
        Predictor(
            # A member's name must not reach an anonymous package.
            "a member that is a model" if name.removesuffix(" (member)") in member_names else served_name(name),
            name == CLASSIFIER,
            sorted(models[name]),
            [(id, *label) for id in sorted(models[name]) for label in _labels(models[name][id])],
        )
        for name in sorted(models, key=lambda name: (name == CLASSIFIER, name))
    ]


def _labels(predicted: Predicted) -> Iterator[tuple[int, float]]:
    for guesses in predicted.guesses.values():
        yield from ((guess["code"], max(guess["score"], 0)) for guess in guesses if guess["code"])
    for position, bug in enumerate(() if predicted.guesses else predicted.answer.bugs):
        inclusion = predicted.confidence(INCLUSION)
        yield ANY_BUG, 1 if inclusion is None else inclusion
        for key, label in bug.items():
            if isinstance(label, tuple):
                yield from ((code_id, predicted.confidences.get((position, key), 1)) for code_id in label)
