from collections import Counter
from typing import Any
from urllib.parse import urlencode

import orjson
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from annotations.access.blindness import visible_disputes
from annotations.access.roles import study_view
from annotations.models import Member, Round
from annotations.web import page_of
from bugstudy.analysis.figures import FIGURE_TYPES
from bugstudy.web.downloads import download_name
from findings.agreement.measures import Category, Comparison, Measure
from findings.agreement.ordinal import weighted_kappas
from findings.agreement.progress import agreement_figure_render, measures_by_round
from findings.agreement.ratings import Ratings, Scope
from findings.agreement.selectors import agreement_notices, agreement_rows, coefficients_of, measures_of

MOST_CONFUSIONS = 5
MOST_MATRIX_CATEGORIES = 60


def _scope(request: HttpRequest, round: Round | None) -> Scope:
    return Scope(round, request.GET.get("training") == "without", request.GET.get("codes") == "today")


def _url(name: str, measure: Measure, **parameters: Any) -> str:
    scope = measure.scope
    query = {
        "dimension": measure.key,
        "level": measure.level,
        "round": scope.round and scope.round.id,
        "training": scope.without_training and "without",
        "codes": scope.after_the_fact and "today",
    } | parameters
    return f"{reverse(name, args=[measure.ratings.study.slug])}?{urlencode({k: v for k, v in query.items() if v})}"


def _category_token(category: Category) -> str:
    return "-".join(map(str, category)) or "none"


def _raters_token(comparison: Comparison) -> str:
    return "-".join(str(rater.id) for rater in comparison.raters)


def _items_url(measure: Measure, first: Category, second: Category, raters: str = "") -> str:
    return _url("agreement-items", measure, first=_category_token(first), second=_category_token(second), raters=raters)


def _confusions(measure: Measure) -> list[dict[str, Any]]:
    return [
        {"names": (measure.category_name(a), measure.category_name(b)), "count": n, "url": _items_url(measure, a, b)}
        for a, b, n in measure.confusions()[:MOST_CONFUSIONS]
    ]


def _summary(ratings: Ratings, scope: Scope) -> dict[str, Any]:
    measures = measures_of(ratings, scope) if len(ratings.rater_ids(scope)) > 1 else []
    lines = [
        {
            "measure": measure,
            "url": _url("agreement-detail", measure),
            "pair": None if measure.is_pooled else measure.main_comparison,
            "confusions": _confusions(measure),
        }
        for measure in measures
        if not measure.is_constant
    ]
    defined = [measure for measure in measures if measure.headline.value is not None]
    notes: dict[str, list[str]] = {}
    for measure in defined:
        for note in measure.notes:
            notes.setdefault(note, []).append(measure.name)
    shown = [measure for measure in measures if measure.raters and not measure.is_constant]
    return {
        "study": ratings.study,
        "scope": scope,
        "notices": agreement_notices(ratings.study, scope.round),
        "lines": lines,
        # One measure speaks for all in the heading only where all have the same raters.
        "typical": shown[0] if len({tuple(measure.raters) for measure in shown}) == 1 else None,
        "judged": (judged := [measure for measure in defined if measure.has_threshold]),
        "below": [measure.name for measure in judged if not measure.meets_threshold],
        "constant": [measure.name for measure in measures if measure.is_constant],
        "notes": notes,
        "has_confusions": any(line["confusions"] for line in lines),
        "codebook_has_changed": any(_differs_today(ratings, round) for round in ratings.rounds_in(scope)),
    }


def _differs_today(ratings: Ratings, round: Round) -> bool:
    today = ratings.codebook_today.by_key
    return any(
        [c.id for c in dimension.path(code.id)] != [c.id for c in today[dimension.key].path(code.id)]
        for dimension in ratings.codebooks[round.id].dimensions
        for code in dimension.codes
    )


@study_view(slow=True, shows="totals")
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    ratings = Ratings(member)
    names, rounds = measures_by_round(ratings)
    context = _summary(ratings, _scope(request, None)) | {
        "names": names.values(),
        "rounds": [(round, [measures.get(key) for key in names]) for round, measures in rounds.items()],
        "has_training": any(round.is_training for round in ratings.rounds),
    }
    return render(request, "agreement/overview.html", context)


@study_view(slow=True, shows="totals")
def round_agreement(request: HttpRequest, member: Member, round_id: int) -> HttpResponse:
    round = get_object_or_404(member.study.rounds, id=round_id)
    if round.state != Round.State.CLOSED:
        return render(request, "agreement/not_closed.html", {"round": round, "study": member.study})
    waiting = visible_disputes(member).filter(round=round).open().count()
    context = _summary(Ratings(member, only=round), _scope(request, round)) | {"round": round, "waiting": waiting}
    return render(request, "agreement/round.html", context)


def _chosen_measure(request: HttpRequest, member: Member) -> Measure:
    round = None
    if wanted := request.GET.get("round"):
        closed = member.study.rounds.filter(state=Round.State.CLOSED)
        if (round := next((round for round in closed if str(round.id) == wanted), None)) is None:
            raise Http404("There is no such closed round.")
    for measure in measures_of(Ratings(member, only=round), _scope(request, round)):
        if measure.key == request.GET.get("dimension") and measure.comparisons:
            return (request.GET.get("level") == "leaf" and measure.at_leaf_level) or measure
    raise Http404("That dimension was not rated by two raters.")


def _chosen_comparison(request: HttpRequest, measure: Measure) -> Comparison | None:
    if not (wanted := request.GET.get("raters")):
        return None
    for comparison in measure.comparisons.values():
        if _raters_token(comparison) == wanted:
            return comparison
    raise Http404("These raters have no items in common.")


def _matrix(comparison: Comparison) -> list[dict[str, Any]]:
    measure, counts = comparison.measure, comparison.cells
    categories = measure.in_order({category for pair in counts for category in pair})
    if len(categories) > MOST_MATRIX_CATEGORIES:
        return []
    return [
        {
            "name": measure.category_name(first),
            "total": sum(counts[first, second] for second in categories),
            "column_total": sum(counts[second, first] for second in categories),
            "cells": [
                {
                    "count": counts[first, second],
                    "is_agreed": first == second,
                    "column": measure.category_name(second),
                    "url": counts[first, second] and _items_url(measure, first, second, _raters_token(comparison)),
                }
                for second in categories
            ],
        }
        for first in categories
    ]


@study_view(slow=True, shows="totals")
def detail(request: HttpRequest, member: Member) -> HttpResponse:
    measure = _chosen_measure(request, member)
    comparison = _chosen_comparison(request, measure) or measure.main_comparison
    if comparison is None:
        raise Http404("That dimension was not rated by two raters.")
    context = {
        "study": member.study,
        "measure": measure,
        "scope": measure.scope,
        "notices": agreement_notices(member.study, measure.scope.round),
        "comparison": comparison,
        "comparisons": [
            (other, _url("agreement-detail", measure, raters=_raters_token(other)), weighted_kappas(other).items())
            for other in measure.comparisons.values()
        ],
        "best_match": comparison.best_match_kappa(),
        "coefficients": coefficients_of(measure),
        "matrix": _matrix(comparison),
        "per_code": [
            (measure.category_name(code), kappa, *(_uses(comparison, code, side) for side in (0, 1)))
            for code, kappa in comparison.per_code()
        ],
    }
    return render(request, "agreement/detail.html", context)


def _uses(comparison: Comparison, code: Category, side: int) -> int:
    return sum(count for pair, count in comparison.cells.items() if (code[0] in pair[side] if code else not pair[side]))


@study_view(slow=True)
def items(request: HttpRequest, member: Member) -> HttpResponse:
    """The items of one cell of a pair's matrix or, with no pair, those that any two raters gave both categories."""
    measure = _chosen_measure(request, member)
    categories = {_category_token(category): category for category in measure.label_counts}
    first, second = (categories.get(request.GET.get(side, "")) for side in ("first", "second"))
    if first is None or second is None:
        raise Http404("No rater gave that label.")
    if comparison := _chosen_comparison(request, measure):
        ids = [candidate_id for candidate_id, pair in comparison.pairs.items() if pair == (first, second)]
    else:
        wanted = Counter([first, second])
        ids = [item.candidate_id for item, labels in measure.readings if wanted <= Counter(labels.values())]
    page = page_of(request, ids, 100)
    candidates = member.study.candidates.filter(id__in=page.object_list).select_related("item__repository", "project")
    context = {
        "study": member.study,
        "measure": measure,
        "scope": measure.scope,
        "notices": agreement_notices(member.study, measure.scope.round),
        "comparison": comparison,
        "names": (measure.category_name(first), measure.category_name(second)),
        "back": _url("agreement-detail", measure, raters=comparison and _raters_token(comparison)),
        "page": page,
        "candidates": candidates.defer("item__body").order_by("id"),
    }
    return render(request, "agreement/items.html", context)


@study_view(slow=True, shows="totals")
def figure(request: HttpRequest, member: Member, format: str) -> HttpResponse:
    if format not in FIGURE_TYPES:
        raise Http404("The figure comes as SVG, PNG or PDF.")
    name = download_name(member.study.slug, "agreement", extension=format)
    headers = {"Content-Disposition": f'inline; filename="{name}"'}
    return HttpResponse(agreement_figure_render(member, format), FIGURE_TYPES[format], headers=headers)


@study_view(slow=True, shows="totals")
def download(request: HttpRequest, member: Member) -> HttpResponse:
    scope = _scope(request, None)
    choices = {"without_training": scope.without_training, "after_the_fact": scope.after_the_fact}
    chosen = [choice.replace("_", " ") for choice, is_chosen in choices.items() if is_chosen]
    name = download_name(member.study.slug, "kappas", scope=chosen, extension="json")
    return HttpResponse(
        orjson.dumps(agreement_rows(member, with_pooled=True, **choices), option=orjson.OPT_INDENT_2),
        content_type="application/json",
        headers={"Content-Disposition": f'inline; filename="{name}"'},
    )
