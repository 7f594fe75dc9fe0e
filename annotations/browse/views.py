from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from annotations.access.blindness import blinding_rounds, visible_decisions, visible_disputes
from annotations.access.roles import study_view
from annotations.browse.filters import Filters, label_choices
from annotations.evidence.measuring.showing import value_text
from annotations.evidence.measuring.values import Measurer, measured_dimensions
from annotations.evidence.own_text import own_titles
from annotations.models import Assignment, Member, Round
from annotations.verdicts.answers import BugLabels, label_text
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answers_read
from annotations.web import page_of
from bugstudy.analysis.codebook import Codebook


@require_GET
@study_view(slow=True)
def items(request: HttpRequest, member: Member) -> HttpResponse:
    codebook = codebook_of(member.study_id, with_measured=True)
    form = Filters(request.GET, member=member, codebook=codebook)
    lists = [
        {"dimension": each, "choices": choices}
        for each in codebook.dimensions
        if each.codes and (choices := label_choices(each))
    ]
    context: dict[str, Any] = {"form": form, "code_lists": lists, "chosen": form["code"].data}
    if not form.is_valid():
        return render(request, "browse/items.html", context, status=400)
    shows_bugs = form.cleaned_data["show"] == "bugs"
    found: Any = form.bugs() if shows_bugs else form.candidates().order_by("id").values_list("id")
    # A search reads every item's text, so it runs once, not once to count and once to page.
    page = page_of(request, list(found) if form.cleaned_data["q"] else found)
    context |= {
        "page": page,
        "rows": _rows(member, codebook, list(page)),
        "has_measured": bool(measured_dimensions(codebook)),
        "noun": "bug" if shows_bugs else "item",
        "is_filtered": any(value for name, value in form.cleaned_data.items() if name != "show"),
        "leaves_out": list(blinding_rounds(member)) if form.rests_on_labels else [],
    }
    return render(request, "browse/items.html", context)


def _rows(member: Member, codebook: Codebook, places: list[tuple[int, ...]]) -> list[dict[str, Any]]:
    """`places` are (candidate id) or (candidate id, a bug's position)."""
    ids = {place[0] for place in places}
    candidates = member.study.candidates.select_related("item__repository", "project").defer("item__body").in_bulk(ids)
    current = visible_decisions(member).filter(
        id__in=[each.decision_id for each in candidates.values() if each.decision_id]
    )
    verdict_ids = dict(current.values_list("candidate_id", "verdict_id"))
    answers = answers_read(verdict_ids.values())
    disputes = visible_disputes(member).filter(candidate__in=ids)
    waiting = set(disputes.open().values_list("candidate_id", flat=True))
    differed = set(disputes.filter(raters_differ=True).values_list("candidate_id", flat=True))
    rating = Assignment.objects.filter(candidate__in=ids, round__state=Round.State.OPEN)
    in_open_round = set(rating.values_list("candidate_id", flat=True))
    reasons = dict(member.study.exclusion_reasons.values_list("id", "name"))
    titles = own_titles(member.study_id, (each.item_id for each in candidates.values()))
    measurer, rows = Measurer(member.study_id, ids), []
    measured = [(each, measurer(each)) for each in measured_dimensions(codebook)]
    for candidate_id, *position in places:
        answer = answers.get(verdict_ids.get(candidate_id) or 0)
        bugs = [bug for n, bug in enumerate(answer.bugs if answer else ()) if position in ([], [n])]
        rows.append(
            {
                "candidate": candidates[candidate_id],
                "own_title": titles.get(candidates[candidate_id].item_id),
                "answer": answer,
                "bugs": [_labels(codebook, bug) for bug in bugs],
                "measured": [
                    (d.name, value_text(d, found[candidate_id])) for d, found in measured if candidate_id in found
                ],
                "exclusion": reasons.get(answer.exclusion_id or 0) if answer else None,
                "is_waiting": candidate_id in waiting,
                "differed": candidate_id in differed,
                "is_open": candidate_id in in_open_round,
            }
        )
    return rows


def _labels(codebook: Codebook, bug: BugLabels) -> list[tuple[str, str]]:
    return [(each.name, label_text(each, bug[each.key])) for each in codebook.dimensions if each.key in bug]
