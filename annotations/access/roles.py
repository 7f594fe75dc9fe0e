"""Who belongs to a study, and what their roles allow."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any, Literal

from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase

from annotations.models import Member, Study
from bugstudy.accounts.models import User
from bugstudy.accounts.views import signed_in_user
from bugstudy.errors import Conflict, Forbidden
from bugstudy.web.slow import slow_view

Role = Literal["viewer", "rater", "adjudicator", "lead"]


View = Callable[..., HttpResponseBase]


# What can still be done to an archived study, by the routes' names.
OPEN_WHEN_ARCHIVED = {"study-archive", "study-delete", "practice-restart", "team-leave", "member-remove"}


def memberships(user: User) -> QuerySet[Member]:
    return Member.objects.filter(user=user, has_left=False).select_related("study")


def member_or_404(user: User, slug: str) -> Member:
    """To an outsider, a study looks as if it did not exist."""
    if member := memberships(user).filter(study__slug=slug).first():
        _archive_guard(member.study)
        return member
    raise Http404("There is no such study.")


def _archive_guard(study: Study) -> None:
    if study.archived_at and (request := current_request.get()) and request.method not in ("GET", "HEAD", "OPTIONS"):
        route = request.resolver_match
        if not route or route.url_name not in OPEN_WHEN_ARCHIVED:
            raise Conflict("This study is archived, so nothing in it can change. A lead can restore it in Settings.")


def require_role(member: Member, role: Role) -> None:
    if role != "viewer" and not getattr(member, f"is_{role}"):
        raise Forbidden(f"This needs the {role} role in this study. A lead can give it on the Team page.")


def study_view(role: Role = "viewer", *, slow: bool = False) -> Callable[[View], View]:
    """For a route with a `slug`: check the role, and call `view(request, member, **other_arguments)`."""

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponseBase:
            member = member_or_404(signed_in_user(request), slug)
            request.member = member  # type: ignore[attr-defined]  # The study's navigation reads it.
            require_role(member, role)
            return view(request, member, **arguments)

        return slow_view(checked) if slow else checked

    return decorate


current_request: ContextVar[HttpRequest | None] = ContextVar("request", default=None)
