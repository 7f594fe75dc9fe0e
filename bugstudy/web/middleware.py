"""The one place where a refusal or a failure becomes a response."""

from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from bugstudy.errors import Refusal
from bugstudy.failures import HOST_MESSAGE, failure_at_hand


def wants_json(request: HttpRequest) -> bool:
    is_preferred = request.get_preferred_type(["text/html", "application/json"]) == "application/json"
    return is_preferred or request.content_type == "application/json"


def server_error(request: HttpRequest) -> HttpResponse:
    return failure_response(request, *failure_at_hand())


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return failure_response(request, 400, HOST_MESSAGE)
    if isinstance(exception, RequestDataTooBig | TooManyFieldsSent):
        return failure_response(
            request, 400, "That is more than one form can hold. Nothing was changed. Go back and send less."
        )
    return failure_response(request, 400, "The request could not be read. Go back, reload the page and try again.")


def failure_response(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if wants_json(request):
        return JsonResponse({"error": {"message": message}}, status=status)
    # Rendered without the request, whose user would need the database.
    return HttpResponse(render_to_string("failure.html", {"message": message}), status=status)


class RefusalMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, Refusal):
            return None
        message = exception.worded("page")
        if wants_json(request):
            return JsonResponse({"error": {"message": message}}, status=exception.status)
        # With an answer, the form is sent again as it was filled in.
        asked = {choice.field for question in exception.questions for choice in question.choices}
        kept = request.POST.keys() - asked - {"csrfmiddlewaretoken"} if asked else ()
        sent = [(name, value) for name in sorted(kept) for value in request.POST.getlist(name)]
        context = {"message": message, "questions": exception.to_json(), "sent": sent}
        return render(request, "refusal.html", context, status=exception.status)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """A page even for scripts: the labelling page takes a 403 with no message to mean that it is signed out."""
    is_from_elsewhere = reason.startswith(("Origin checking failed", "Referer checking failed"))
    return render(request, "403_csrf.html", {"is_from_elsewhere": is_from_elsewhere}, status=403)
