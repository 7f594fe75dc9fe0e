"""The one place where a refusal becomes a response."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from bugstudy.errors import Refusal


class RefusalMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, Refusal):
            return None
        if request.get_preferred_type(["text/html", "application/json"]) == "application/json":
            return JsonResponse({"error": {"message": str(exception)}}, status=exception.status)
        return render(request, "refusal.html", {"message": str(exception)}, status=exception.status)
