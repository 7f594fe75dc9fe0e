"""Refuse a large upload from someone who is not signed in, before anything reads it to disk."""

from urllib.parse import urlencode

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, HttpResponse
from django.http.cookie import parse_cookie
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin


def is_signed_in(cookies: str) -> bool:
    key = parse_cookie(cookies).get(settings.SESSION_COOKIE_NAME)
    return bool(key) and SESSION_KEY in SessionStore(key)


class StrangersUploadMiddleware(MiddlewareMixin):
    """It stands before whatever reads a form. Django refuses other large bodies unread, and so does the API."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if request.content_type != "multipart/form-data" or hasattr(request, "urlconf"):
            return None
        length = str(request.META.get("CONTENT_LENGTH", ""))
        is_small = length.isdecimal() and int(length) <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if is_small or is_signed_in(request.headers.get("Cookie", "")):
            return None
        return redirect(f"{reverse(settings.LOGIN_URL)}?{urlencode({'next': request.get_full_path()})}")
