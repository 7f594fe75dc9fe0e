"""One request to an OpenAI-compatible server, and what its outcome means. The job decides what to ask again."""

import json
import re
import time
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Self

import openai
from anyio.from_thread import start_blocking_portal
from django.conf import settings

from annotations.llm.address import server_address, server_is_local, storable
from bugstudy.errors import Refusal

SECONDS_TO_CONNECT = 10
LONGEST_WAIT = 7 * 24 * 3600
LONGEST_REPLY = 200_000
OWN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type"}
TOO_LONG = re.compile(r"context.(length|size|window)|maximum context|too (long|large|many tokens)|max_model_len", re.I)
FILTERED = re.compile(r"content.(filter|policy|management)|moderation", re.I)
NO_SUCH_MODEL = re.compile(r"model.not.found|(invalid|unknown|not a valid) model|model .* (not exist|not found)", re.I)
CHECK_ADDRESS = "Check BUGSTUDY_MODEL_URL: it is the server's base address, which mostly ends in /v1."


@dataclass(frozen=True)
class Reply:
    text: str
    # Why it cannot be an answer, whatever it says.
    problem: str = ""
    model: str = ""
    build: str = ""
    prompt_tokens: int | None = None
    reply_tokens: int | None = None


class TooLong(Exception):
    pass


class Filtered(Exception):
    """The server's moderation refused the evidence."""


class Rejected(Exception):
    """The server will not take this request, and may take another."""


class Failed(Exception):
    """The same request may succeed later."""

    def __init__(self, message: str, *, wait: float | None = None, is_limit: bool = False) -> None:
        super().__init__(message)
        self.wait, self.is_limit = wait, is_limit


class Unreachable(Failed):
    """A wrong address, unless the server has answered before."""


class ModelServer:
    """Its requests run on an event loop of their own, so that leaving the block drops those under way."""

    def __enter__(self) -> Self:
        # A proxy is for other machines. A redirect would take the evidence to a host that nobody chose.
        http_client = openai.DefaultAsyncHttpxClient(
            follow_redirects=False, trust_env=not server_is_local(), event_hooks={"request": [_own_headers_only]}
        )
        timeout = openai.Timeout(None, connect=SECONDS_TO_CONNECT)
        self._client = openai.AsyncOpenAI(
            base_url=server_address(), api_key="unused", max_retries=0, timeout=timeout, http_client=http_client
        )
        self._stack, self._asked = ExitStack(), set[Future[Reply]]()
        self._portal = self._stack.enter_context(start_blocking_portal())
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            for future in list(self._asked):
                future.cancel()
            self._portal.call(self._client.close)

    def ask(self, body: dict[str, Any]) -> Future[Reply]:
        self._asked = {future for future in self._asked if not future.done()}
        self._asked.add(future := self._portal.start_task_soon(self._ask, body))
        return future

    async def _ask(self, body: dict[str, Any]) -> Reply:
        """The library's errors name the address, so none is passed on."""
        try:
            return _reply(await self._client.post("chat/completions", body=body, cast_to=bytes))
        except openai.APIStatusError as error:
            raise _meaning(error, body["model"]) from None
        except openai.APIConnectionError as error:
            if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout", "ProxyError"):
                message = "The model server cannot be reached, or its certificate is not trusted."
                raise Unreachable(f"{message} {CHECK_ADDRESS}") from None
            raise Failed("The connection to the model server broke.") from None


async def _own_headers_only(request: Any) -> None:
    """The library adds whatever OPENAI_* variables hold, such as another program's key."""
    for name in set(request.headers) - OWN_HEADERS:
        del request.headers[name]
    request.headers["User-Agent"] = "BugStudy"
    if settings.MODEL_KEY:
        request.headers["Authorization"] = f"Bearer {settings.MODEL_KEY}"


def _reply(content: bytes) -> Reply:
    try:
        data = json.loads(content)
        choice, usage = data["choices"][0], data.get("usage") or {}
        text, refusal = choice["message"].get("content") or "", choice["message"].get("refusal") or ""
        counts = [usage.get(name) for name in ("prompt_tokens", "completion_tokens")]
        is_refused = refusal or choice.get("finish_reason") == "content_filter"
        is_cut = choice.get("finish_reason") == "length"
        return Reply(
            storable(text or refusal)[:LONGEST_REPLY],
            "The model refused." if is_refused else "The reply was cut at the limit of tokens." if is_cut else "",
            storable(str(data.get("model") or ""))[:500],
            storable(str(data.get("system_fingerprint") or ""))[:500],
            *(count if type(count) is int and 0 <= count < 2**31 else None for count in counts),
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        if content.lstrip().startswith(b"<"):
            raise Unreachable(f"A web page came in place of a model's reply. {CHECK_ADDRESS}") from None
        raise Failed("The model server's reply is not a whole chat completion.") from None


def _meaning(error: openai.APIStatusError, model: str) -> Exception:
    status, whole = error.status_code, error.response.text[:10_000]
    message = error.body.get("message") if isinstance(error.body, dict) else None
    said = " ".join(storable(str(message or whole)).split())[:300]
    if status < 400:
        return Refusal(f"The model server redirects to another address, and BugStudy does not follow. {CHECK_ADDRESS}")
    if status == 402 or "insufficient_quota" in whole:
        return Refusal("The account behind BUGSTUDY_MODEL_KEY has no credit left. Add some, and resume.")
    if status in (408, 409, 425, 429) or (status >= 500 and not TOO_LONG.search(whole)):
        wait = _retry_after(error.response.headers.get("Retry-After", ""))
        return Failed(f"The model server answered {status}.", wait=wait, is_limit=status == 429)
    if status == 413 or TOO_LONG.search(whole):
        return TooLong(said)
    if FILTERED.search(whole):
        return Filtered(said)
    if NO_SUCH_MODEL.search(whole):
        return Refusal(f"The model server has no model named {model!r}, or the key may not use it.")
    if status in (401, 403):
        # Its own words may quote a part of the key.
        return Refusal(f"The model server does not accept the key ({status}). Check BUGSTUDY_MODEL_KEY.")
    if status in (404, 405):
        return Refusal(f"The model server answered {status}. Check the model's name, {model!r}. {CHECK_ADDRESS}")
    return Rejected(f"The model server rejected the request ({status}): {said}")


def _retry_after(header: str) -> float | None:
    """In seconds. The header holds a number of them, or a date."""
    try:
        is_number = re.fullmatch(r"[0-9]+(\.[0-9]+)?", header)
        seconds = float(header) if is_number else parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
    return min(max(seconds, 0), LONGEST_WAIT)
