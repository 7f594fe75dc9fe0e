from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from annotations.access.roles import study_view
from annotations.models import Member
from annotations.practice.services import practice_finish, practice_get_or_create, practice_restart
from bugstudy.accounts.views import signed_in_user


@require_POST
def start(request: HttpRequest) -> HttpResponse:
    return redirect(practice_get_or_create(user=signed_in_user(request)))


@study_view("lead")
@require_POST
def finish(request: HttpRequest, member: Member) -> HttpResponse:
    return redirect("round-agreement", member.study.slug, practice_finish(member=member).id)


@study_view("lead", works_when_archived=True)
@require_POST
def restart(request: HttpRequest, member: Member) -> HttpResponse:
    study = practice_restart(member=member, user=signed_in_user(request))
    messages.success(request, "This is a fresh practice study. Your earlier one is archived.")
    return redirect(study)
