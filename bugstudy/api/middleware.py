"""Send /api/ to a URL configuration of its own.

The REST libraries then load with the first API request instead of delaying the server's start, and Django's own
failures under /api/ reach the API's handlers instead of the pages'.
"""

from django.conf import settings
from django.http import HttpRequest
from django.urls import set_urlconf
from django.utils.deprecation import MiddlewareMixin


def api_path(path: str) -> str:
    """Empty for a page. A redirect to the address with a slash would turn a script's POST into a GET."""
    return path.removesuffix("/") + "/" if path == "/api" or path.startswith("/api/") else ""


class ApiMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        if path := api_path(request.path_info):
            request.path_info = path
            request.urlconf = settings.API_URLCONF  # type: ignore[attr-defined]
            set_urlconf(settings.API_URLCONF)
