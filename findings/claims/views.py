from collections import Counter
from collections.abc import Callable

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from annotations.access.roles import study_view
from annotations.models import Member
from annotations.web import refusal_shown
from bugstudy.analysis.claim_results import FAILS, HOLDS, UNTOLD, CheckResult, ClaimResult
from bugstudy.analysis.claims import Claim
from bugstudy.analysis.codebook import Codebook
from bugstudy.errors import Refusal
from bugstudy.wording import counted
from findings.claims.files import claims_dump, claims_parse
from findings.claims.forms import ClaimForm, ClaimsFileForm
from findings.claims.selectors import current_claims, study_claims, without_bugs
from findings.claims.services import claim_edit, claim_remove, claims_add
from findings.tables.scope import Scope, refused_filter_shown
from findings.tables.views import attachment

TONES = {HOLDS: "success", FAILS: "warning", "has moved": "accent", "differs": "accent"}


@require_safe
@study_view(slow=True, shows="totals")
@refused_filter_shown
def claims(request: HttpRequest, member: Member) -> HttpResponse:
    scope = Scope.of(request, member)
    is_new_sample = {"sample": True, "printed": False}.get(request.GET.get("as", ""))
    judged = study_claims(member.study, scope.dataset, is_new_sample=is_new_sample)

    def link(check: CheckResult) -> str:
        return scope.bugs_url(check.conditions) if check.conditions else ""

    def shown(number: int, result: ClaimResult, id: int | None = None) -> dict[str, object]:
        checks = [(each, link(each), TONES.get(each.outcome, "")) for each in result.checks]
        return {
            "number": number,
            "id": id,
            "result": result,
            "tone": TONES.get(result.outcome, ""),
            "checks": [row for row in checks if not row[0].is_aside],
            "asides": [row for row in checks if row[0].is_aside],
        }

    def differences(results: list[ClaimResult]) -> list[tuple[int, CheckResult, str]]:
        return [(number, each, link(each)) for number, result in enumerate(results, 1) for each in result.differences]

    outcomes, today = Counter(result.outcome for result in judged.published), differences(judged.published)
    context = {
        "scope": scope,
        "is_new_sample": judged.is_new_sample,
        "is_overruled": is_new_sample is not None,
        "published": [shown(number, result) for number, result in enumerate(judged.published, 1)],
        "own": [shown(number, result, id) for number, (id, result) in enumerate(judged.own.items(), 1)],
        "outcomes": [(outcome, outcomes[outcome]) for outcome in (HOLDS, FAILS, UNTOLD)],
        # A link lists today's bugs, which are the authors' only where the figure is the same.
        "differences": [row if row in today else (*row[:2], "") for row in differences(judged.original)],
        "teams_differences": [row for row in today if row[1].is_changed_by_team],
        "changed_items": judged.changed_items,
    }
    return render(request, "findings/claims.html", context)


def _example(codebook: Codebook) -> str:
    """A claim in the study's own codes, to start from."""
    for dimension in codebook.dimensions:
        for code in dimension.children():
            check = {"dimension": dimension.key, "code": code.name}
            checks = ({"kind": "rank"} | check | {"is": 1}, {"kind": "share"} | check | {"at_least": 20})
            text = f"{code.name} is the commonest, with a fifth of our bugs or more."
            return claims_dump([Claim(text, checks, generalises=False)])
    return ""


def _claim_page(
    request: HttpRequest, member: Member, claim: Claim | None, save: Callable[[list[Claim]], str]
) -> HttpResponse:
    """The form and the file side by side. `save` returns what to tell the user."""
    dataset, is_file = without_bugs(member.study), "source" in request.POST
    initial = ClaimForm.initial_of(claim, dataset) if claim else {}
    form = ClaimForm(dataset, request.POST if request.method == "POST" and not is_file else None, initial=initial)
    source = claims_dump([claim]) if claim else _example(dataset.codebook)
    file_form = ClaimsFileForm(request.POST if is_file else None, initial={"source": source}, label_suffix="")
    if (sent := file_form if is_file else form).is_valid():
        with refusal_shown(sent):
            messages.success(request, save(claims_parse(sent.cleaned_data["source"]) if is_file else [form.claim()]))
            return redirect("claims", member.study.slug)
    context = {"form": None if initial is None else form, "file_form": file_form, "is_edit": bool(claim)}
    return render(request, "findings/claim_form.html", context, status=400 if sent.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
@study_view("lead", slow=True)
def claim_new(request: HttpRequest, member: Member) -> HttpResponse:
    def save(claims: list[Claim]) -> str:
        added = claims_add(member=member, claims=claims)
        return f"Added {counted(added, 'claim')}." if added else "That was already stated."

    return _claim_page(request, member, None, save)


@require_http_methods(["GET", "HEAD", "POST"])
@study_view("lead", slow=True)
def edit(request: HttpRequest, member: Member, claim_id: int) -> HttpResponse:
    def save(claims: list[Claim]) -> str:
        if len(claims) > 1:
            raise Refusal('This page changes one claim. Add others with "State a claim".')
        claim_edit(member=member, claim_id=claim_id, claim=claims[0])
        return "The claim is saved."

    if not (claim := current_claims(member.study)[1].get(claim_id)):
        raise Http404
    return _claim_page(request, member, claim, save)


@require_POST
@study_view("lead", slow=True)
def remove(request: HttpRequest, member: Member, claim_id: int) -> HttpResponse:
    claim_remove(member=member, claim_id=claim_id)
    messages.success(request, "The claim is removed.")
    return redirect("claims", member.study.slug)


@require_safe
@study_view(slow=True)
def download(request: HttpRequest, member: Member) -> HttpResponse:
    (preset, own), slug = current_claims(member.study), member.study.slug
    stated, name = (preset, "published-claims") if "published" in request.GET else (list(own.values()), "claims")
    return attachment(claims_dump(stated).encode(), "application/yaml", f"{slug}-{name}.yaml")
