"""One way to GitHub, through PyGithub's requester. Its own retries sleep through rate limits, so they are off."""

import hashlib
import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone

from bugstudy.errors import Refusal
from scrapers.collecting.faults import NotServed, RateLimited, Unavailable, Unreachable
from scrapers.items.records import storable
from scrapers.sources.github.hosts import api_url

SECONDS_BEFORE_RETRIES = (0.1, 0.5, 2.0)
# Later versions no longer say which commit merged a pull request.
API_VERSION = "2022-11-28"
TIMEOUT_SECONDS = 30
HASTY_TIMEOUT_SECONDS = 2
LONGEST_WAIT = timedelta(hours=1, minutes=1)
REFUSING = re.compile(r"not accessible by|forbids access|access token|SAML enforcement|IP allow list", re.I)
UNKNOWN_FIELD = re.compile(r"doesn't (?:exist on type|accept argument)|Cannot query field|Unknown argument")

Json = dict[str, Any]


class TooHeavy(Unavailable):
    """GitHub gave up on a query. A smaller one may work."""


class NoGraphQL(Exception):
    pass


class OlderSchema(NoGraphQL):
    """The host lacks a field that the queries ask for."""


class TokenRefused(Refusal):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"GitHub refused the GITHUB_TOKEN: “{reason}” It must be current, allowed by the repository's owner, "
            "and able to read contents, issues and pull requests."
        )


def refuses_the_token(error: Json) -> bool:
    return error.get("type") in ("FORBIDDEN", "INSUFFICIENT_SCOPES") or bool(REFUSING.search(str(error.get("message"))))


@dataclass(frozen=True)
class Page:
    data: Any
    next_url: str | None


def _connection(timeout: int) -> Any:
    """Make PyGithub's connection to the configured host, with no retries and with every tracker's limits on answers."""
    from github.Requester import HTTPRequestsConnectionClass, HTTPSRequestsConnectionClass

    from scrapers.collecting.http import body_read

    address = urlsplit(api_url())
    kind = HTTPSRequestsConnectionClass if address.scheme == "https" else HTTPRequestsConnectionClass
    connection = kind(address.hostname or "", address.port, timeout=timeout)
    connection.session.stream = True
    connection.session.hooks["response"].append(partial(body_read, host=api_url()))
    return connection


class Client:
    def __init__(self, token: str, answers: dict[str, str] | None = None, *, is_hasty: bool = False) -> None:
        """A hasty client is for a page that someone waits for: it gives up soon, and asks only once."""
        from github import Auth, Github

        if not (token.isascii() and token.isprintable()):
            raise Refusal("GITHUB_TOKEN contains characters that a token cannot have. Copy it again.")
        self.has_token, self._is_hasty = bool(token), is_hasty
        self.hourly_limit = 5000 if token else 60
        # The answers towards work that is not stored yet. A job keeps them over a wait, so as not to pay twice.
        self.answers = answers or {}
        # Called when a request times out, and when one is answered.
        self.on_silence: Callable[[], None] = lambda: None
        self.on_answer: Callable[[], None] = lambda: None
        self._requester = Github(
            auth=Auth.Token(token) if token else None,
            base_url=api_url(),
            user_agent="BugStudy",
            api_version=API_VERSION,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
        self._connection = _connection(HASTY_TIMEOUT_SECONDS if is_hasty else TIMEOUT_SECONDS)

    def get(self, url: str, **parameters: Any) -> Page:
        """`url` is a path, or a link from an earlier page. Either way the request goes to the configured host."""
        from requests.utils import parse_header_links

        given = {name: value for name, value in parameters.items() if value is not None}
        link, data = self._answer("GET", url, given, None)
        return Page(data, next((each["url"] for each in parse_header_links(link) if each.get("rel") == "next"), None))

    def query(self, text: str, variables: Json) -> tuple[Json, list[Json]]:
        """The data, which may be partial, and the errors."""
        try:
            _, answer = self._answer("POST", self._requester.graphql_url, {}, {"query": text, "variables": variables})
        except NotServed as refusal:
            raise NoGraphQL from refusal
        errors = answer.get("errors") or []
        if not answer.get("data"):
            self.token_check(errors)
            if any(UNKNOWN_FIELD.search(str(error.get("message"))) for error in errors):
                raise OlderSchema
            raise TooHeavy(self._quoted(errors[0] if errors else answer))
        return answer["data"], errors

    def token_check(self, errors: list[Json]) -> None:
        if refusal := next(filter(refuses_the_token, errors), None):
            raise TokenRefused(self._quoted(refusal))

    def _answer(self, verb: str, url: str, parameters: Json, body: Json | None) -> tuple[str, Any]:
        key = hashlib.sha256(json.dumps([url, parameters, body]).encode()).hexdigest()
        if key in self.answers:
            link, _, text = self.answers[key].partition("\n")
            return link, json.loads(text)
        for pause in (*SECONDS_BEFORE_RETRIES, None):
            try:
                link, text, data = self._request(verb, url, parameters, body)
                break
            except Unavailable as fault:
                if pause is None or self._is_hasty or isinstance(fault, TooHeavy):
                    raise
                time.sleep(pause)
        if not (body and (data.get("errors") or not data.get("data"))):
            self.answers[key] = f"{link}\n{text}"
        return link, data

    def _send(self, verb: str, url: str, parameters: Json, body: Json | None) -> tuple[int, dict[str, Any], str]:
        """PyGithub writes a link's path after the configured host. One that begins with "@" would name another."""
        if not urlsplit(url).path.startswith("/"):
            raise NotServed(302, "a link that cannot be followed")
        return self._requester.requestJson(verb, url, parameters, input=body, cnx=self._connection)

    def _request(self, verb: str, url: str, parameters: Json, body: Json | None) -> tuple[str, str, Any]:
        import requests

        try:
            status, headers, text = self._send(verb, url, parameters, body)
            if status in (302, 307) and "location" in headers:
                status, headers, text = self._send(verb, headers["location"], {}, body)
        except requests.ReadTimeout:
            self.on_silence()
            raise (TooHeavy if body else Unavailable)("no answer in time") from None
        except requests.RequestException as error:
            if isinstance(error, requests.Timeout):
                self.on_silence()
            raise Unreachable(type(error).__name__) from None
        except RuntimeError:
            # A transferred issue may redirect to nowhere.
            raise NotServed(301, "a redirect that cannot be followed") from None
        try:
            data = json.loads(text)
        except ValueError:
            data = None
        if not body and headers.get("x-ratelimit-limit", "").isdecimal():
            self.hourly_limit = max(int(headers["x-ratelimit-limit"]), 1)
        self._check_limits(status, headers, data)
        if status == 401:
            if not self.has_token:
                raise Refusal("GitHub got no GITHUB_TOKEN. This host needs one.")
            raise TokenRefused(self._quoted(data) or "Unauthorized")
        if status == 403 and self.has_token and isinstance(data, dict):
            self.token_check([data])
        if status == 501 and body:
            raise NoGraphQL
        if status >= 500:
            raise (TooHeavy if body and status in (502, 504) else Unavailable)(f"status {status}")
        if status >= 300:
            raise NotServed(status, self._quoted(data))
        if not isinstance(data, dict if body else dict | list):
            raise Unavailable("an answer that is not GitHub's JSON")
        self.on_answer()
        return headers.get("link", ""), text, data

    def _check_limits(self, status: int, headers: dict[str, str], data: Any) -> None:
        answer = data if isinstance(data, dict) else {}
        complaints = [answer] if status == 403 else answer.get("errors") or [] if status == 200 else []
        words = " ".join(f"{each.get('type')} {each.get('message')}" for each in complaints).lower()
        is_spent = headers.get("x-ratelimit-remaining") == "0"
        says_so = any(sign in words for sign in ("rate limit", "rate_limit", "abuse detection"))
        if not (status == 429 or says_so or (status == 403 and (is_spent or "retry-after" in headers))):
            return
        wait = None
        if headers.get("retry-after", "").isdecimal():
            wait = timedelta(seconds=min(int(headers["retry-after"]), 86400))
        elif (is_spent or "secondary" not in words) and headers.get("x-ratelimit-reset", "").isdecimal():
            # By GitHub's clock, which need not be ours. A bare 429 with quota left is a secondary limit.
            now = parsedate_to_datetime(headers["date"]) if "date" in headers else timezone.now()
            reset = datetime.fromtimestamp(int(headers["x-ratelimit-reset"]), UTC)
            wait = min(max(reset - now, timedelta()) + timedelta(seconds=1), LONGEST_WAIT)
            wait = wait if is_spent or says_so else None
        raise RateLimited(wait)

    @staticmethod
    def _quoted(answer: Any) -> str:
        message = storable(str(answer.get("message", "")) if isinstance(answer, dict) else "")
        return (message.replace(settings.GITHUB_TOKEN, "…") if settings.GITHUB_TOKEN else message)[:500]
