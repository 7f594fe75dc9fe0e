from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotations.access import memberships, study_view
from annotations.models import Member
from bugstudy.accounts.views import signed_in_user


def home(request: HttpRequest) -> HttpResponse:
    return render(request, "studies/home.html", {"memberships": memberships(signed_in_user(request))})


@study_view()
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    return render(request, "studies/overview.html")
