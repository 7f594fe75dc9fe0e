"""Send requests to an OpenAI-compatible server, and send them again after an outage."""

import math
import time
from datetime import timedelta
from typing import Any

import anyio
import openai
import orjson
from django.conf import settings
from django.utils import timezone

from annotations.llm.address import server_address, server_is_local
from annotations.llm.replies import CHECK_ADDRESS, Outage, Reply, Unreachable, error_of, reply_of
from bugstudy.errors import Refusal
from bugstudy.jobs.runner import Postpone

SECONDS_TO_CONNECT = 10
MOST_FAILURES = 8
MOST_RATE_LIMITS = 30
FIRST_BACKOFF, LONGEST_BACKOFF = 0.25, 30
# After a longer Retry-After, the job frees its worker.
LONGEST_PAUSE = 60
# The least that a request is given, once the server has shown how fast it is.
SHORTEST_TIMEOUT = 20
OWN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type"}
IN_A_CONTAINER = "Under Docker Compose, a loopback address is the container itself: use host.docker.internal."


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        """Leave out the library's other headers, which are never sent and take time to build."""
        return {"Accept": "application/json", "Content-Type": "application/json"}


class ModelServer:
    """The connection to the server. All its methods run on one event loop."""

    def __init__(self) -> None:
        # A proxy is for other machines. A redirect would take the evidence to a host that nobody chose.
        http_client = openai.DefaultAsyncHttpxClient(
            follow_redirects=False, trust_env=not server_is_local(), event_hooks={"request": [_own_headers_only]}
        )
        timeout = openai.Timeout(None, connect=SECONDS_TO_CONNECT)
        self._url = f"{server_address()}/chat/completions"
        self._client = _Client(
            base_url=server_address(), api_key="unused", max_retries=0, timeout=timeout, http_client=http_client
        )
        self.has_replied = False
        # What is holding the requests up, for a job's progress.
        self.notice = ""
        self._paused_until = self._slowest = 0.0
        self._under_way: list[_Clock] = []

    async def close(self) -> None:
        await self._client.close()

    async def reply_to(self, body: dict[str, Any]) -> Reply:
        """Send a request until it gets a reply.

        Raises `Rejected`, `Outage` if that lasts, `Refusal` for a wrong key, model or address, and `Postpone` if the
        server asks for a long wait.
        """
        failures = rate_limits = 0
        while True:
            await self._wait_out_pause()
            try:
                return await self._send_in_time(body, failures)
            except Outage as outage:
                if isinstance(outage, Unreachable) and not (self.has_replied or failures or rate_limits):
                    raise Refusal(str(outage)) from None
                failures, rate_limits = failures + (not outage.is_limit), rate_limits + outage.is_limit
                if failures >= MOST_FAILURES or rate_limits >= MOST_RATE_LIMITS:
                    raise
                self.notice = f"{outage} Asking again."
                backoff = min(FIRST_BACKOFF * 2 ** (failures + rate_limits - 1), LONGEST_BACKOFF)
                if outage.wait is None and not outage.is_limit:
                    await anyio.sleep(backoff)
                else:
                    self._paused_until = max(self._paused_until, time.monotonic() + max(backoff, outage.wait or 0))

    async def _wait_out_pause(self) -> None:
        while (pause := self._paused_until - time.monotonic()) > 0:
            if pause > LONGEST_PAUSE:
                raise Postpone(self.notice, until=timezone.now() + timedelta(seconds=pause))
            await anyio.sleep(pause)

    async def _send_in_time(self, body: dict[str, Any], failures: int) -> Reply:
        self._under_way.append(clock := _Clock(failures))
        try:
            with clock.scope:
                self._set_deadline(clock)
                reply = await self._send(body)
                self._note_reply(clock)
                return reply
        finally:
            self._under_way.remove(clock)
        raise Outage(
            f"The model server gave no reply in {self._patience(clock):.0f} seconds. If it is just slow, raise "
            "BUGSTUDY_MODEL_TIMEOUT."
        )

    def _note_reply(self, answered: "_Clock") -> None:
        """Restart the other requests' clocks, since a server that does one at a time has kept them in its queue."""
        now = time.monotonic()
        self.has_replied, self._slowest = True, max(self._slowest, now - answered.first_started_at)
        self.notice = self.notice if now < self._paused_until else ""
        for clock in self._under_way:
            # One that many later requests have overtaken is in no queue.
            if clock.restarts < 2 * len(self._under_way):
                clock.started_at, clock.restarts = now, clock.restarts + 1
            self._set_deadline(clock)

    def _set_deadline(self, clock: "_Clock") -> None:
        clock.scope.deadline = anyio.current_time() + clock.started_at + self._patience(clock) - time.monotonic()

    def _patience(self, clock: "_Clock") -> float:
        """The seconds that a request may take. They follow the replies so far, so that a hang is soon noticed."""
        learnt = max(SHORTEST_TIMEOUT, 10 * self._slowest) * 2**clock.failures if self.has_replied else math.inf
        return float(min(learnt, settings.MODEL_TIMEOUT_SECONDS))

    async def _send(self, body: dict[str, Any]) -> Reply:
        """Send one request. The library's errors name the address, so none is passed on."""
        try:
            answer = await self._client.post(self._url, content=orjson.dumps(body), cast_to=bytes)
            return reply_of(answer, body["model"])
        except openai.APIStatusError as error:
            retry_after = error.response.headers.get("Retry-After", "")
            raise error_of(error.status_code, error.response.text, body["model"], retry_after) from None
        except openai.APIConnectionError as error:
            if type(error.__cause__).__name__ not in ("ConnectError", "ConnectTimeout", "ProxyError"):
                raise Outage("The connection to the model server broke.") from None
            message = f"The model server cannot be reached, or its certificate is not trusted. {CHECK_ADDRESS}"
            raise Unreachable(f"{message} {IN_A_CONTAINER}" if server_is_local() else message) from None


class _Clock:
    """Times one request."""

    def __init__(self, failures: int) -> None:
        self.scope, self.failures, self.restarts = anyio.CancelScope(), failures, 0
        self.started_at = self.first_started_at = time.monotonic()


async def _own_headers_only(request: Any) -> None:
    """Remove what the library adds from OPENAI_* variables, such as another program's key."""
    for name in set(request.headers) - OWN_HEADERS:
        del request.headers[name]
    request.headers["User-Agent"] = "BugStudy"
    if settings.MODEL_KEY:
        request.headers["Authorization"] = f"Bearer {settings.MODEL_KEY}"
