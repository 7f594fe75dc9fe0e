from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotations.access.roles import memberships, study_view
from annotations.models import Member
from annotations.overview.progress import progress_of
from annotations.overview.steps import NextSteps, standing_of
from annotations.studies.archiving import deletion_of
from annotations.studies.presets import practice_round
from annotations.web import page_data
from bugstudy.accounts.views import signed_in_user


def home(request: HttpRequest) -> HttpResponse:
    members = memberships(signed_in_user(request)).order_by("-study__created_at")
    archived = [(each.study, deletion_of(each.study)) for each in members if each.study.archived_at]
    context = {
        "members": [each for each in members if not each.study.archived_at],
        "archived": archived,
        "is_deleting": any(job and not job.finished_at for _, job in archived),
    }
    return render(request, "studies/home.html", context)


@study_view(shows="totals")
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    study, progress = member.study, progress_of(member)
    context = {
        "study": study,
        "member": member,
        "data": page_data(member),
        "progress": progress,
        "standing": standing_of(progress),
        "steps": NextSteps(member, progress).all(),
        "practice_round": practice_round(study),
        "projects": study.projects.prefetch_related("repositories"),
    }
    return render(request, "studies/overview.html", context)
