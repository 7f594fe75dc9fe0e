from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotations.access.blindness import require_figures, runs_hidden_from
from annotations.access.log import prediction_views_record
from annotations.access.roles import study_view
from annotations.models import Candidate, Member, ModelRun, Round
from annotations.predictions.in_rounds import answer_to_check, suggestion_view_record
from annotations.predictions.reading import CLASSIFIER, served_name
from annotations.predictions.showing import answer_lines, other_codes
from annotations.predictions.sources.classifier import selectors
from annotations.predictions.sources.classifier.services import (
    FEWEST_ITEMS,
    training_jobs,
    training_refresh,
    training_start,
)
from annotations.verdicts.comparison import AnswerReader
from annotations.verdicts.current_codebook import codebook_of


@never_cache
@study_view()
def for_item(request: HttpRequest, member: Member, candidate_id: int) -> HttpResponse:
    """A fragment for the labelling and item pages."""
    candidate = get_object_or_404(member.study.candidates, id=candidate_id)
    rounds = selectors.rounds_blinding(member, candidate)
    if rounds and all(round.shown_model for round in rounds):
        return _run_answer(request, member, rounds[0], candidate)
    return render(request, "suggestions/item.html", {"study": member.study} | _item_context(member, candidate, rounds))


def _run_answer(request: HttpRequest, member: Member, round: Round, candidate: Candidate) -> HttpResponse:
    if not (predicted := answer_to_check(member, round, candidate)):
        return render(request, "suggestions/item.html", {"notice": "The model has no answer to show for this item."})
    reader = AnswerReader(member.study, [])
    if round.only_dimensions:
        predicted = replace(predicted, answer=predicted.answer.only(*round.only_dimensions))
    context = {
        "model": served_name(round.shown_model),
        "lines": answer_lines(reader, predicted),
        "others": other_codes(reader.codebook, predicted),
        "reason": predicted.reason,
    }
    return render(request, "suggestions/run.html", context)


def _item_context(member: Member, candidate: Candidate, rounds: list[Round]) -> dict[str, Any]:
    codebook = codebook_of(member.study_id)
    if rounds:
        if not all(round.shows_suggestions and not round.shown_model for round in rounds):
            return {"notice": "Suggestions are hidden in this round, so that the ratings stay independent."}
        keys = {key for round in rounds for key in round.only_dimensions or codebook.by_key}
    elif not (keys := selectors.labelled_keys(candidate)):
        # Seen now, they would sway a later round that goes on record as having had none.
        return {"notice": "Suggestions appear once an item has labels, or in a round for which a lead turned them on."}

    is_unsafe = runs_hidden_from(member).filter(source=ModelRun.Source.CLASSIFIER).exists()
    if rounds or is_unsafe:
        training_refresh(study=member.study)
    learnt = candidate.predictions.filter(run__study=member.study, run__source=ModelRun.Source.CLASSIFIER)
    suggestion = learnt.select_related("run").first()
    if suggestion is None or is_unsafe:
        if training_jobs(member.study).unfinished().exists():
            return {"notice": "The classifier is learning from this study's decisions.", "is_waiting": True}
        return {"notice": "There are no suggestions for this item.", "has_link": True}

    for round in rounds:
        suggestion_view_record(member, round)
    if not rounds:
        prediction_views_record(member, [(candidate.id, CLASSIFIER)])
    dimensions = [
        (dimension, guesses, selectors.accuracy_of(suggestion.run.accuracy[dimension.key]))
        for dimension in codebook.dimensions
        if dimension.key in keys and (guesses := selectors.guesses_of(suggestion, dimension))
    ]
    return {"dimensions": dimensions, "similar": selectors.similar_bugs(member, suggestion, codebook)}


@study_view(slow=True, shows="totals")
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    require_figures(member)
    trained = member.study.model_runs.filter(source=ModelRun.Source.CLASSIFIER).first()
    codebook = codebook_of(member.study_id)
    accuracy = trained.accuracy if trained else {}
    context = {
        "study": member.study,
        "trained": trained,
        "job": training_jobs(member.study).first(),
        "fewest_items": FEWEST_ITEMS,
        "accuracy": [(d, selectors.accuracy_of(accuracy[d.key])) for d in codebook.dimensions if d.key in accuracy],
        "unscraped": member.study.candidates.decided().filter(item__scraped_at=None).count(),
        "sighted_rounds": member.study.rounds.filter(suggestion_views__isnull=False, shown_model="").distinct(),
        "models": member.study.members.filter(is_model=True),
    }
    return render(request, "suggestions/overview.html", context)


@require_POST
@study_view("lead")
def train(request: HttpRequest, member: Member) -> HttpResponse:
    training_start(member=member)
    return redirect("suggestion-overview", member.study.slug)
