from collections import Counter
from typing import TYPE_CHECKING, Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from annotations.access.roles import study_view
from annotations.models import Member
from annotations.predictions.differences import lone_differences
from annotations.predictions.influence import influence_of
from annotations.predictions.showing import answers_shown
from annotations.predictions.sources.language_model.services import run_jobs, runs_counted
from annotations.predictions.views import ANSWERS_A_PAGE
from annotations.web import page_of, query_text

if TYPE_CHECKING:
    from findings.predictions.measures import Category, Pairs
    from findings.predictions.selectors import Evaluation

LARGEST_MATRIX = 40


def _evaluation(member: Member, *, with_confidences: bool = True) -> "Evaluation":
    from findings.predictions.selectors import Evaluation

    return Evaluation(member, with_confidences=with_confidences)


def _chosen(request: HttpRequest, member: Member) -> tuple[str, "Pairs"]:
    evaluation = _evaluation(member)
    model, key = query_text(request, "model"), query_text(request, "dimension")
    if model not in evaluation.models or key not in evaluation.keys or not (pairs := evaluation.pairs(model, key)).n:
        raise Http404("That model has no labels to measure in that dimension.")
    return model, pairs


def _remark(pairs: "Pairs") -> str:
    if pairs.refusal:
        return f"A figure with no interval describes only these items. {pairs.refusal}"
    return "Each item is weighted by the number of candidates that it represents." if pairs.is_weighted else ""


def _in_address(category: "Category") -> str:
    return "-".join(map(str, sorted(category))) or "none"


@require_GET
@never_cache
@study_view(slow=True, shows="totals")
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    from findings.predictions.between_runs import between_runs

    evaluation = _evaluation(member, with_confidences=False)
    differences = lone_differences(member, evaluation.models) if member.is_lead else {}
    models = [
        {
            "name": name,
            "lines": [(pairs, evaluation.people.get(pairs.key)) for pairs in measured],
            "remarks": list(dict.fromkeys(map(_remark, measured))),
            "seen": len(evaluation.swayed(name)),
            "tried": len(evaluation.tried(name)),
            "lone_differences": len(differences.get(name, ())),
        }
        for name in evaluation.models
        for measured in [evaluation.measured(name)]
    ]
    busy = {job.arguments["run_id"] for job in run_jobs(member.study).unfinished()}
    context = {
        "study": member.study,
        "models": models,
        "notes": evaluation.notes,
        "runs": [(run, run.id in busy) for run in runs_counted(member.study)],
        "between": between_runs(member),
        "changed": len(influence_of(member).changed),
    }
    return render(request, "predictions/overview.html", context)


@require_GET
@never_cache
@study_view(slow=True, shows="totals")
def detail(request: HttpRequest, member: Member) -> HttpResponse:
    model, pairs = _chosen(request, member)
    context = {"study": member.study, "model": model, "pairs": pairs, "matrix": _matrix(pairs)}
    return render(request, "predictions/detail.html", context)


def _matrix(pairs: "Pairs") -> list[dict[str, Any]]:
    cells, totals = Counter(pairs.by_item.values()), Counter(first for first, _ in pairs.by_item.values())
    categories = sorted({each for cell in cells for each in cell}, key=lambda c: (-totals[c], pairs.category_name(c)))
    if len(categories) > LARGEST_MATRIX:
        return []
    return [
        {
            "name": pairs.category_name(row),
            "id": _in_address(row),
            "cells": [
                {"count": cells[row, column], "id": _in_address(column), "name": pairs.category_name(column)}
                for column in categories
            ],
        }
        for row in categories
    ]


@require_GET
@never_cache
@study_view(slow=True)
def items(request: HttpRequest, member: Member) -> HttpResponse:
    model, pairs = _chosen(request, member)
    wanted = query_text(request, "decided"), query_text(request, "predicted")
    found = {id: cell for id, cell in pairs.by_item.items() if tuple(map(_in_address, cell)) == wanted}
    page = page_of(request, [(id, model, pairs.given[id]) for id in found if id in pairs.given], ANSWERS_A_PAGE)
    context = {
        "study": member.study,
        "model": model,
        "pairs": pairs,
        "names": list(map(pairs.category_name, next(iter(found.values()), ()))),
        "page": page,
        "answers": answers_shown(member, list(page)),
    }
    return render(request, "predictions/items.html", context)
