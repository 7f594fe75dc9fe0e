"""Rounds whose raters can see a model's answers: the classifier's suggestions, or those of any one run."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from annotations.access.blindness import runs_hidden_from
from annotations.access.log import prediction_views_record
from annotations.models import Assignment, Candidate, LabelView, Member, ModelRun, Round, Study
from annotations.predictions.reading import CLASSIFIER, Predicted, predictions_read
from bugstudy.database.transactions import read_once


def rounds_with_suggestions(study: Study) -> QuerySet[Round]:
    """The rounds in which raters could see a model's answers, even if the setting was turned off afterwards."""
    return study.rounds.filter(Q(shows_suggestions=True) | Q(suggestion_views__isnull=False)).distinct()


def runs_to_show(study: Study) -> QuerySet[ModelRun]:
    """The classifier is not among them, since each training replaces its run."""
    return study.model_runs.exclude(source=ModelRun.Source.CLASSIFIER).defer("template", "schema", "instructions")


def rounds_showing(study: Study, model: str) -> QuerySet[Round]:
    """`model` is a name as `model_predictions` gives it."""
    return rounds_with_suggestions(study).filter(shown_model__in=_names_in_rounds(model))


def models_shown(study: Study, models: Iterable[str]) -> set[str]:
    """Pick the models whose answers any round showed."""
    shown = shown_names(study)
    return {model for model in models if not shown.isdisjoint(_names_in_rounds(model))}


@read_once
def shown_names(study: Study) -> frozenset[str]:
    """The models whose answers any round showed, as the rounds name them. The classifier is ""."""
    return frozenset(rounds_with_suggestions(study).values_list("shown_model", flat=True))


def _names_in_rounds(model: str) -> list[str]:
    return [""] if model == CLASSIFIER else [model, model.removesuffix(" (member)")]


def shown_ids(rounds: QuerySet[Round]) -> set[int]:
    """The candidates that these rounds held."""
    return set(Assignment.objects.filter(round__in=rounds).values_list("candidate_id", flat=True))


def suggestion_view_record(member: Member, round: Round) -> None:
    member.study.label_views.get_or_create(extent=LabelView.Extent.SUGGESTIONS, round=round, member=member)


def answer_to_check(member: Member, round: Round, candidate: Candidate) -> Predicted | None:
    """The answer of the round's run, for one of its raters. None where there is none that they may see."""
    wanted = candidate.predictions.filter(run=round.shown_run_id or 0).exclude(run__in=runs_hidden_from(member))
    predicted = predictions_read(wanted)[round.shown_run_id or 0].get(candidate.id)
    if predicted:
        suggestion_view_record(member, round)
        prediction_views_record(member, [(candidate.id, round.shown_model)])
    return predicted
