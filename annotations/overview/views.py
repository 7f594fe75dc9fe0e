from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotations.access import memberships, study_view
from annotations.models import Member
from annotations.overview.progress import progress_of
from annotations.studies.presets import practice_round
from annotations.web import page_data
from bugstudy.accounts.views import signed_in_user


def home(request: HttpRequest) -> HttpResponse:
    members = memberships(signed_in_user(request)).order_by("-study__created_at")
    return render(request, "studies/home.html", {"members": members})


@study_view()
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    study = member.study
    context = {
        "study": study,
        "member": member,
        "data": page_data(member),
        "progress": progress_of(member),
        "practice_round": practice_round(study),
        "projects": study.projects.prefetch_related("repositories"),
    }
    return render(request, "studies/overview.html", context)
