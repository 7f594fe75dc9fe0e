from io import BytesIO
from typing import Any

from django import forms
from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from annotations.access import predictions_guard, study_view
from annotations.models import Member, Round
from annotations.web import refusal_shown
from bugstudy.accounts.views import signed_in_user


class PackageForm(forms.Form):
    file = forms.FileField(label="Replication package (zip)", widget=forms.FileInput({"accept": ".zip"}))


@require_GET
@study_view()
def package(request: HttpRequest, member: Member) -> HttpResponse:
    from findings.replication.writing import study_methods

    study = member.study
    context = {"methods": study_methods(study), "open_rounds": study.rounds.filter(state=Round.State.OPEN)}
    return render(request, "replication/package.html", context)


@require_GET
@study_view()
def download(request: HttpRequest, member: Member) -> HttpResponseBase:
    from findings.replication.names import NamesFound
    from findings.replication.writing import package_bytes

    predictions_guard(member.study)
    anonymous = "anonymous" in request.GET
    name = "replication-package.zip" if anonymous else f"{member.study.slug}-replication-package.zip"
    names: Any = request.GET["names"] if request.GET.get("names") in ("replace", "keep") else "ask"
    try:
        content = package_bytes(study=member.study, anonymous=anonymous, names=names)
    except NamesFound as found:
        return render(request, "replication/names.html", {"places": found.places}, status=found.status)
    return FileResponse(BytesIO(content), as_attachment=True, filename=name)


def upload(request: HttpRequest) -> HttpResponse:
    from findings.replication.reading import package_import

    form = PackageForm(request.POST, request.FILES) if request.method == "POST" else PackageForm()
    if form.is_valid():
        with refusal_shown(form):
            replication = package_import(file=form.cleaned_data["file"], lead=signed_in_user(request))
            (messages.warning if replication.differences else messages.success)(request, str(replication))
            return redirect(replication.study)
    return render(request, "replication/upload.html", {"form": form})
