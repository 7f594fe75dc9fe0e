"""Read a study's candidates, draws and predictions, for estimates."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from annotations.access.blindness import asking_user, blinding_rounds
from annotations.models import Study, Suggestion, study_moment
from annotations.predictions.reading import INCLUSION, Predicted, model_predictions, served_name, tried_ids
from annotations.rounds.draws import strata_of
from bugstudy.analysis.population import ANY_BUG, Population, Predictor, Stratum

CLASSIFIER = "the classifier"


def population_of(study: Study) -> Population | None:
    """None where nothing was drawn at random."""
    return population_read(study, strata) if (strata := strata_of(study)) else None


def population_read(study: Study, strata: list[Stratum]) -> Population:
    selected = study.candidates.selected().order_by("id")
    rows = list(selected.values_list("id", "project_id", study_moment(study, "item__")))
    return Population(
        ids=[id for id, _, _ in rows],
        project_ids=[project_id for _, project_id, _ in rows],
        days=[moment and moment.date() for _, _, moment in rows],
        decided_ids=list(selected.with_decision().values_list("id", flat=True)),
        waiting_ids=list(selected.undecided().disputed().values_list("id", flat=True)),
        strata=strata,
        tried_ids=sorted(tried_ids(study)),
        read_predictors=partial(_predictors, study),
    )


def as_shown(study: Study, population: Population | None) -> Population | None:
    """By narrowing a filter, a rater could work out what a model says of an item that they are rating."""
    return replace(population, read_predictors=tuple) if population and is_asked_by_a_rater(study) else population


def is_asked_by_a_rater(study: Study) -> bool:
    member = (user := asking_user()) and study.members.filter(user=user).first()
    return bool(member and blinding_rounds(member).exists())


def _predictors(study: Study) -> list[Predictor]:
    guesses = _classifier_guesses(study)
    return [*language_models(study), Predictor(CLASSIFIER, True, sorted({row[0] for row in guesses}), guesses)]


def language_models(study: Study) -> list[Predictor]:
    member_names = set(study.members.values_list("name", flat=True))
    return [
        Predictor(
            # A member's name must not reach an anonymous package.
            "a member that is a model" if name.removesuffix(" (member)") in member_names else served_name(name),
            False,
            sorted(given),
            [(id, *label) for id in sorted(given) for label in _labels(given[id])],
        )
        for name, given in sorted(model_predictions(study).items())
    ]


def _labels(predicted: Predicted) -> Iterator[tuple[int, float]]:
    for position, bug in enumerate(predicted.answer.bugs):
        inclusion = predicted.confidence(INCLUSION)
        yield ANY_BUG, 1 if inclusion is None else inclusion
        for key, label in bug.items():
            if isinstance(label, tuple):
                yield from ((code_id, predicted.confidences.get((position, key), 1)) for code_id in label)


def _classifier_guesses(study: Study) -> list[tuple[int, int, float]]:
    """Those for an item that it learnt from come from a fold that did not see the item."""
    rows = Suggestion.objects.filter(set__study=study).order_by("candidate_id").values_list("candidate_id", "guesses")
    return [
        (id, guess["code"], max(guess["score"], 0))
        for id, by_dimension in rows.iterator()
        for guesses in by_dimension.values()
        for guess in guesses
    ]
