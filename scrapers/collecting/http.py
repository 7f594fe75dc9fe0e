"""The HTTP session for trackers. It stays on one host, and limits the time and size of every answer."""

import time
from collections.abc import Callable
from datetime import timedelta
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

import requests
from django.utils import timezone
from urllib3.exceptions import HTTPError

from bugstudy.errors import Refusal
from scrapers.collecting.faults import RateLimited, Unavailable, Unreachable
from scrapers.collecting.hosts import is_under, origin_of, token_base

SECONDS_BEFORE_RETRIES = (0.1, 0.5, 2.0)
# For a connection, and for each piece of an answer.
TIMEOUT_SECONDS = 30
SECONDS_FOR_AN_ANSWER = 300
# After decompression. A page of 100 issues with their comments has a few megabytes.
LARGEST_ANSWER = 64 * 2**20
LONGEST_WAIT = timedelta(days=1)
MOST_REDIRECTS = 5

HeadersFor = Callable[[str], dict[str, str]]


class TrackerSession(requests.Session):
    """Sends requests to the host of `address` only, and adds the token to those under the address that it was set for.

    It raises `RateLimited`, `Unavailable` or `Unreachable`. An answer with any other status is returned.
    """

    def __init__(self, address: str, token: str = "", headers_for: HeadersFor = lambda token: {}) -> None:
        super().__init__()
        if not (token.isascii() and token.isprintable()):
            raise Refusal("The token contains characters that a token cannot have. Copy it again.")
        self.host = "/".join(address.split("/")[:3])
        self._token, self._token_base = token, token_base(address) or self.host
        self._secret_headers = headers_for(token) if token else {}
        self.headers["User-Agent"] = "BugStudy"
        self.max_redirects = MOST_REDIRECTS
        # Without an `auth`, requests would send the password that the server's .netrc has for the host.
        self.auth = lambda request: request
        # Called when a request times out, and when one is answered.
        self.on_silence: Callable[[], None] = lambda: None
        self.on_answer: Callable[[], None] = lambda: None

    def without_token(self, text: str) -> str:
        """A host's words, made safe to show: some repeat the token that they refuse."""
        sent = (value.rpartition(" ")[2] for value in self._secret_headers.values())
        for secret in filter(None, (*sent, self._token, self._token.rpartition(":")[2])):
            text = text.replace(secret, "…")
        return text

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        """After a redirect, requests would look in .netrc again."""

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        follows_redirects = options.get("allow_redirects", True)
        options |= {"allow_redirects": False, "stream": True, "timeout": options.get("timeout") or TIMEOUT_SECONDS}
        for _ in range(MOST_REDIRECTS + 1):
            response = self._send_with_retries(request, options)
            if not (follows_redirects and response.next):
                return response
            request = response.next
        raise Refusal(f"{self.host} redirects in a circle. Check the address.")

    def _send_with_retries(self, request: requests.PreparedRequest, options: dict[str, Any]) -> requests.Response:
        url = request.url or ""
        if not origin_of(url) or origin_of(url) != origin_of(self.host):
            other = self.without_token("/".join(url.split("/")[:3]).rpartition("@")[2])[:200]
            raise Refusal(f"{self.host} points to another host, {other}, which is not followed. Check the address.")
        for name in self._secret_headers:
            request.headers.pop(name, None)
        if is_under(url, self._token_base):
            request.headers.update(self._secret_headers)
        # requests runs hooks before it reads the body of a redirect, which it would do without a limit.
        request.hooks = {"response": [partial(body_read, host=self.host)]}
        for pause in SECONDS_BEFORE_RETRIES:
            try:
                return self._send_once(request, options)
            except Unavailable:
                time.sleep(pause)
        return self._send_once(request, options)

    def _send_once(self, request: requests.PreparedRequest, options: dict[str, Any]) -> requests.Response:
        try:
            response = super().send(request, **options)
        except requests.RequestException as error:
            if isinstance(error, requests.Timeout):
                self.on_silence()
            if isinstance(error, requests.ReadTimeout):
                raise Unavailable("no answer in time") from None
            raise Unreachable(type(error).__name__) from None
        except ValueError:
            raise Refusal(f"{self.host} redirects to something that is no address.") from None
        if response.status_code == 429 or (response.status_code == 503 and "Retry-After" in response.headers):
            raise RateLimited(_wait_of(response))
        if response.status_code >= 500:
            raise Unavailable(f"status {response.status_code}")
        self.on_answer()
        return response


def body_read(response: requests.Response, *, host: str, **_: Any) -> None:
    """Read a streamed answer within the limits on its size and time. It is a response hook for requests."""
    body, deadline = bytearray(), time.monotonic() + SECONDS_FOR_AN_ANSWER
    with response:
        try:
            while piece := response.raw.read1(2**16, decode_content=True):
                body += piece
                if len(body) > LARGEST_ANSWER:
                    raise Refusal(f"An answer of {host} is larger than {LARGEST_ANSWER / 2**20:g} MB.")
                if time.monotonic() > deadline:
                    raise Unavailable("an answer that does not end")
        except HTTPError:
            raise Unavailable("an answer that was cut short") from None
        response._content, response._content_consumed = bytes(body), True  # type: ignore[attr-defined]


def _wait_of(response: requests.Response) -> timedelta | None:
    """What Retry-After asks for, in seconds or as a date by the host's own clock."""
    given = response.headers.get("Retry-After", "").strip()
    if given.isdecimal():
        return min(timedelta(seconds=int(given[:9])), LONGEST_WAIT)
    try:
        now = parsedate_to_datetime(response.headers["Date"]) if "Date" in response.headers else timezone.now()
        return min(max(parsedate_to_datetime(given) - now, timedelta(seconds=1)), LONGEST_WAIT)
    except (TypeError, ValueError):
        return None
