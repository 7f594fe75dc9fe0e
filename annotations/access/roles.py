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

Role = Literal["viewer", "rater", "adjudicator", "lead"]
NO_SUCH_STUDY = "There is no such study."

View = Callable[..., HttpResponseBase]


def memberships(user: User) -> QuerySet[Member]:
    return Member.objects.filter(user=user, has_left=False, study__hidden_at=None).select_related("study")


def member_or_404(user: User, slug: str) -> Member:
    """To an outsider, a study looks as if it did not exist."""
    if member := memberships(user).filter(study__slug=slug).first():
        _archive_guard(member.study)
        return member
    raise Http404(NO_SUCH_STUDY)


def _archive_guard(study: Study) -> None:
    is_write = (request := current_request.get()) and request.method not in ("GET", "HEAD", "OPTIONS")
    if study.archived_at and request and is_write and not view_setting(request, "works_when_archived"):
        raise Conflict("This study is archived, so nothing in it can change. A lead can restore it in Settings.")


def view_setting(request: HttpRequest, name: str) -> Any:
    """Read what the request's view says of itself, through `study_view` or as an attribute of its class."""
    view = request.resolver_match and request.resolver_match.func
    return getattr(getattr(view, "view_class", view), name, None)


def require_role(member: Member, role: Role) -> None:
    if role != "viewer" and not getattr(member, f"is_{role}"):
        raise Forbidden(f"This needs the {role} role in this study. A lead can give it on the Team page.")


def require_any_role(member: Member) -> None:
    """Refuse a viewer."""
    if not member.has_a_role:
        require_role(member, "rater")


def study_view(
    role: Role = "viewer",
    *,
    slow: bool = False,
    shows: Literal["", "totals", "item"] = "",
    works_when_archived: bool = False,
) -> Callable[[View], View]:
    """For a route with a `slug`: check the role, and call `view(request, member, **other_arguments)`.

    `shows` tells the log that the page has only totals, or only the item in its address.
    Otherwise the page counts as showing every label.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponseBase:
            member = member_or_404(signed_in_user(request), slug)
            request.member = member  # type: ignore[attr-defined]  # The study's navigation reads it.
            require_role(member, role)
            return view(request, member, **arguments)

        vars(checked).update(is_slow=slow, shows=shows, works_when_archived=works_when_archived)
        return checked

    return decorate


current_request: ContextVar[HttpRequest | None] = ContextVar("request", default=None)


def asking_user() -> User | None:
    """Whoever made the request that is being answered. None in commands, jobs and notebooks."""
    return signed_in_user(request) if (request := current_request.get()) else None
