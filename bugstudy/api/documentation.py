"""The schema, and the page that shows it. They hold no study's data, so they need no token."""

from functools import cache
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt

from bugstudy.api.errors import error_response


@cache
def openapi_schema() -> dict[str, Any]:
    from drf_spectacular.generators import SchemaGenerator

    return SchemaGenerator(urlconf=settings.API_URLCONF).get_schema(public=True)


@login_not_required
@csrf_exempt
def documentation(request: HttpRequest, part: str) -> HttpResponse:
    if request.method not in ("GET", "HEAD"):
        response = error_response(405, "This route takes only GET.")
        response["Allow"] = "GET, HEAD"
        return response
    if part == "page":
        return render(request, "api/documentation.html")
    if part == "schema":
        return JsonResponse(openapi_schema())
    links = {name: request.build_absolute_uri(f"/api/v1/{name}/") for name in ("studies", "docs", "schema")}
    return JsonResponse(links)
