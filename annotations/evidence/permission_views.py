"""The owner's page: who may use the server's keys, and which studies see private evidence."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from annotations.access.evidence import hidden_repositories
from annotations.evidence.allowances import allowance_give, allowance_withdraw
from annotations.models import Allowance, Candidate, Member, Study
from annotations.text import text_check
from annotations.web import refusal_shown
from bugstudy.accounts.models import User
from bugstudy.accounts.permissions import Permission, permissions_set
from bugstudy.accounts.views import signed_in_user
from bugstudy.errors import Forbidden, Refusal
from scrapers.collecting.hosts import allowed_hosts, has_tokens
from scrapers.items.references import repository_named
from scrapers.items.repositories import repository_get_or_create
from scrapers.models import Comment, Item, Repository
from scrapers.storing.privacy import clone_public_set

EVERY_STUDY = "*"


class AllowanceForm(forms.Form):
    study = forms.ChoiceField()
    repository = forms.CharField(max_length=500, help_text="OWNER/NAME. It need not have been scraped yet.")

    def __init__(self, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        studies = Study.objects.shown().filter(is_synthetic=False).order_by("name", "id")
        choices = [(study.slug, f"{study.name} ({study.slug})") for study in studies]
        self.fields["study"] = forms.ChoiceField(choices=[("", "Choose one"), *choices, (EVERY_STUDY, "Every study")])


def _owner_require(request: HttpRequest) -> None:
    if not signed_in_user(request).is_superuser:
        raise Forbidden("Only the installation's owner gives permissions.")


@require_GET
def permissions(request: HttpRequest) -> HttpResponse:
    _owner_require(request)
    # Naming a public repository in the owner's own study allows it too, which is not worth a line.
    given_ahead = Allowance.objects.exclude(study__in=Member.objects.filter(user__is_superuser=True).values("study"))
    listed = (
        ~Q(privacy=Repository.Privacy.PUBLIC) | Q(is_marked_public=True) | Q(id__in=given_ahead.values("repository"))
    )
    partly_private = set(Item.shared.filter(is_private=True).values_list("repository", flat=True).distinct())
    partly_private |= set(Comment.objects.filter(is_private=True).values_list("item__repository", flat=True).distinct())
    listed |= Q(id__in=partly_private)
    context = {
        "partly_private": partly_private,
        "accounts": User.objects.filter(is_superuser=False, is_active=True).order_by("username"),
        "permissions": list(Permission),
        "has_token": has_tokens(),
        "hosts": allowed_hosts(),
        "repositories": [_standing(each) for each in Repository.objects.filter(listed).order_by("name")],
        "form": AllowanceForm(),
        "every_study": EVERY_STUDY,
    }
    return render(request, "evidence/permissions.html", context)


def _standing(repository: Repository) -> dict[str, Any]:
    is_withdrawn = dict(repository.allowances.values_list("study", "is_withdrawn"))
    allowed = {study_id for study_id in is_withdrawn if not is_withdrawn[study_id]}
    holders = Candidate.objects.filter(item__repository=repository).values("study")
    concerned = (
        Q(id__in=is_withdrawn.keys() - {None}) | Q(id__in=repository.projects.values("study")) | Q(id__in=holders)
    )
    studies = [
        {
            "study": study,
            "leads": study.members.filter(is_lead=True, has_left=False).values_list("user__username", flat=True),
            "is_allowed": study.id in allowed,
            "is_withdrawn": is_withdrawn.get(study.id),
        }
        for study in Study.objects.shown().filter(concerned).order_by("name", "id")
    ]
    return {"repository": repository, "is_for_all": None in allowed, "studies": studies}


@require_POST
def account_permissions(request: HttpRequest) -> HttpResponse:
    _owner_require(request)
    for account in User.objects.all():
        ticked = [each for each in Permission if each in request.POST.getlist(f"allowed-{account.id}")]
        # A row that was left as it was shown undoes no change from another tab.
        if set(ticked) != set(request.POST.get(f"shown-{account.id}", "").split()):
            permissions_set(user=account, permissions=ticked)
    messages.success(request, "The permissions are saved.")
    return redirect("permissions")


@require_POST
def evidence_permission(request: HttpRequest) -> HttpResponse:
    _owner_require(request)
    with refusal_shown(request), transaction.atomic():
        if not (form := AllowanceForm(request.POST)).is_valid():
            raise Refusal("Choose a study, and name a repository.")
        slug, name = form.cleaned_data["study"], form.cleaned_data["repository"]
        text_check(name, "The repository")
        repository = repository_get_or_create(name=repository_named(name))
        study = None if slug == EVERY_STUDY else Study.objects.get(slug=slug)
        if "public" in request.POST:
            clone_public_set(repository=repository, is_public=(is_public := request.POST["public"] == "yes"))
            messages.success(request, f"{repository} now counts as {'public' if is_public else 'private'}.")
        elif "withdraw" in request.POST:
            allowance_withdraw(repository=repository, study=study)
            messages.success(request, f"{repository} is no longer allowed to {study or 'every study'}.")
            if study and not hidden_repositories(study).filter(id=repository.id).exists():
                messages.warning(request, f"{study} still sees it, while it is public or allowed to every study.")
        else:
            allowance_give(repository_id=repository.id, study=study)
            messages.success(request, f"{study or 'Every study'} may see {repository}.")
    return redirect("permissions")
