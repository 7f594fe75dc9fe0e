"""The one place where a refusal becomes a response."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from bugstudy.errors import Refusal
from bugstudy.failures import wants_json


class RefusalMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, Refusal):
            return None
        if wants_json(request):
            return JsonResponse({"error": {"message": str(exception)}}, status=exception.status)
        return render(request, "refusal.html", {"message": str(exception)}, status=exception.status)
