"""Twice is once: a form that is sent again, by a double click or a reload, gets the answer to its first sending.

Django writes another CSRF token into every page that it renders, so the same address and fields mean the same press of
the same button. The answer may hold a secret link or a session, so it is encrypted with a key made from those fields.
It is given again only while its sender still has the rights that they had then.
Scripts send JSON, or the cookie's own token, which never changes. They pass straight through.
"""

import base64
import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user
from django.core.cache.backends.filebased import FileBasedCache
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils.crypto import salted_hmac
from django.utils.module_loading import import_string

FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")
# A page that answers a form can be reloaded for as long as its tab stays open.
PAGE_SECONDS = 7 * 24 * 3600
# A redirect cannot. Going back later to press the button again is meant.
REDIRECT_SECONDS = 30
MOST_KEPT = 500

Handler = Callable[[HttpRequest], HttpResponseBase]


def repeats_middleware(get_response: Handler) -> Handler:
    """It stands before the session and the CSRF check, both of which the first sending may have changed."""

    def once(request: HttpRequest) -> HttpResponseBase:
        if not _is_from_a_page(request):
            return get_response(request)
        from filelock import FileLock

        sending = _Sending(request)
        # The second click waits for the first, in whichever process. The system frees the lock of one that dies.
        with FileLock(sending.folder / f"{sending.name[:3]}.lock"):
            if earlier := sending.earlier_answer():
                return earlier
            response = get_response(request)
            if isinstance(response, HttpResponse) and response.status_code < 400:
                # The work is done, and a full disk must not make it look as if it had failed.
                with suppress(OSError):
                    sending.keep(response)
            return response

    return once


def _is_from_a_page(request: HttpRequest) -> bool:
    # The API takes no forms, and must not read a stranger's to disk.
    if hasattr(request, "urlconf"):
        return False
    # htmx only asks for previews, which must be fresh.
    if request.method != "POST" or request.content_type not in FORM_TYPES or "HX-Request" in request.headers:
        return False
    return len(request.POST.get("csrfmiddlewaretoken", "")) == CSRF_TOKEN_LENGTH


def _digest(purpose: str, value: Any) -> bytes:
    return salted_hmac(f"repeats:{purpose}", json.dumps(value), algorithm="sha256").digest()


class _Sending:
    def __init__(self, request: HttpRequest) -> None:
        from cryptography.fernet import Fernet

        content = [request.get_full_path(), list(request.POST.lists()), _uploads(request)]
        self.name = _digest("name", content).hex()
        self.cipher = Fernet(base64.urlsafe_b64encode(_digest("key", content)))
        self.request = request
        self.session = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
        self.browser = _digest("browser", request.COOKIES.get(settings.CSRF_COOKIE_NAME)).hex()
        self.folder = settings.BUGSTUDY_HOME / "answered"
        self.store = FileBasedCache(str(self.folder), {"OPTIONS": {"MAX_ENTRIES": MOST_KEPT}})

    def earlier_answer(self) -> HttpResponse | None:
        if not (sealed := self.store.get(self.name)):
            return None
        answer = json.loads(self.cipher.decrypt(sealed))
        if "Location" in answer["headers"]:
            # After another form, as in close, reopen, close, the same press is a new wish.
            if self.store.get(self.browser, self.name) != self.name:
                return None
        elif answer["session"] != self.session:
            # Whoever uses the browser after a sign-out must not get the page.
            return None
        # Someone who was removed from a study, or signed out from elsewhere, meets the view's own checks.
        if not set(answer.get("rights", ["unknown"])) <= self.rights():
            return None
        response = HttpResponse(base64.b64decode(answer["content"]), status=answer["status"], headers=answer["headers"])
        for cookie in answer["cookies"]:
            response.cookies.load(cookie)
        return response

    def rights(self) -> set[str]:
        """What the session that sent the form may do now. After a sign-in or sign-out, that session is gone."""
        request = copy(self.request)
        request.session = import_module(settings.SESSION_ENGINE).SessionStore(self.session)
        if not (user := get_user(request)).is_authenticated:
            return set()
        own = {f"account {user.pk}", *(["owner"] if getattr(user, "is_superuser", False) else [])}
        return own | import_string(settings.RIGHTS_AT)(user, request.path_info)

    def keep(self, response: HttpResponse) -> None:
        if "Content-Disposition" in response:
            return
        answer = {
            "status": response.status_code,
            "headers": dict(response.headers),
            "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
            "content": base64.b64encode(response.content).decode(),
            "session": self.session,
            "rights": sorted(self.rights()),
        }
        seconds = REDIRECT_SECONDS if "Location" in response else PAGE_SECONDS
        self.store.set(self.browser, self.name, REDIRECT_SECONDS)
        # Last, because a full store drops entries at random before each write.
        self.store.set(self.name, self.cipher.encrypt(json.dumps(answer).encode()), seconds)


def _uploads(request: HttpRequest) -> list[tuple[str, str]]:
    found = []
    for field, uploads in request.FILES.lists():
        for upload in uploads:
            digest = hashlib.sha256()
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
            found.append((f"{field}:{upload.name}", digest.hexdigest()))
    return found
