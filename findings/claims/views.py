from collections import Counter

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from annotations.access import study_view
from annotations.judgements.current_codebook import codebook_of
from annotations.models import Member
from bugstudy.analysis.claim_checks import FAILS, HOLDS, UNTOLD, ClaimResult
from bugstudy.analysis.claims import Claim
from bugstudy.analysis.codebook import Codebook
from bugstudy.errors import Refusal
from bugstudy.wording import counted
from findings.claims.files import claims_dump, claims_parse
from findings.claims.forms import ClaimForm, ClaimsFileForm
from findings.claims.selectors import own_claims, preset_claims, study_claims
from findings.claims.services import claim_remove, claims_add
from findings.tables.scope import Scope
from findings.tables.views import attachment

TONES = {HOLDS: "success", FAILS: "warning", UNTOLD: ""}


@require_safe
@study_view()
def claims(request: HttpRequest, member: Member) -> HttpResponse:
    scope = Scope.of(request, member)
    is_new_sample = {"sample": True, "printed": False}.get(request.GET.get("as", ""))
    judged = study_claims(member.study, scope.dataset, is_new_sample=is_new_sample)

    def shown(number: int, result: ClaimResult, id: int | None = None) -> dict[str, object]:
        checks = [
            (each, each.conditions and scope.bugs_url(each.conditions), TONES[each.outcome]) for each in result.checks
        ]
        return {"number": number, "id": id, "result": result, "tone": TONES[result.outcome], "checks": checks}

    published = list(enumerate(judged.published, 1))
    outcomes = Counter(result.outcome for result in judged.published)
    context = {
        "scope": scope,
        "is_new_sample": judged.is_new_sample,
        "own_are_samples": is_new_sample is not False,
        "published": [shown(number, result) for number, result in published],
        "own": [shown(number, result, id) for number, (id, result) in enumerate(judged.own.items(), 1)],
        "outcomes": [(outcome, outcomes[outcome]) for outcome in TONES],
        "differences": [
            (number, check, check.conditions and scope.bugs_url(check.conditions))
            for number, result in published
            for check in result.differences
        ],
    }
    return render(request, "findings/claims.html", context)


def _example(codebook: Codebook) -> str:
    """A claim in the study's own codes, to start from."""
    for dimension in codebook.dimensions:
        for code in dimension.children():
            check = {"dimension": dimension.key, "code": code.name}
            checks = ({"kind": "rank"} | check | {"is": 1}, {"kind": "share"} | check | {"at_least": 20})
            return claims_dump([Claim(f"{code.name} is the commonest, with a fifth of the bugs or more.", checks)])
    return ""


@require_http_methods(["GET", "HEAD", "POST"])
@study_view("lead")
def claim_new(request: HttpRequest, member: Member) -> HttpResponse:
    codebook, is_file, problem = codebook_of(member.study), "source" in request.POST, ""
    form = ClaimForm(codebook, request.POST if request.method == "POST" and not is_file else None)
    file_form = ClaimsFileForm(initial={"source": request.POST.get("source") or _example(codebook)}, label_suffix="")
    if request.method == "POST":
        try:
            added = claims_add(
                member=member, claims=claims_parse(request.POST["source"]) if is_file else [form.claim()]
            )
        except Refusal as refusal:
            problem = str(refusal)
        else:
            messages.success(request, f"Added {counted(added, 'claim')}." if added else "That was already stated.")
            return redirect("claims", member.study.slug)
    context = {"form": form, "file_form": file_form, "problem": problem}
    return render(request, "findings/claim_new.html", context, status=400 if problem else 200)


@require_POST
@study_view("lead")
def remove(request: HttpRequest, member: Member, claim_id: int) -> HttpResponse:
    claim_remove(member=member, claim_id=claim_id)
    messages.success(request, "The claim is removed.")
    return redirect("claims", member.study.slug)


@require_safe
@study_view()
def download(request: HttpRequest, member: Member) -> HttpResponse:
    study = member.study
    stated = preset_claims(study) if "published" in request.GET else own_claims(study).values()
    return attachment(claims_dump(stated).encode(), "application/yaml", f"{study.slug}-claims.yaml")
