"""The processes that answer slow requests, as the web server sees them. `child.py` is the other end."""

import logging
import pickle
import queue
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest

from bugstudy.api.middleware import api_path
from bugstudy.failures import CROWDED_MESSAGE, ERROR_MESSAGE
from bugstudy.processes import start_module
from bugstudy.web.middleware import failure_response

logger = logging.getLogger(__name__)

HAS_ENDED = (EOFError, OSError, pickle.UnpicklingError)


class BrokenOff(Exception):
    """Sent in place of a response's next chunk, with the status and message for what went wrong."""


class Child:
    def __init__(self) -> None:
        self.process: Any = start_module("bugstudy.serving.child", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        # `up` adds the address that it listens on.
        self.send(settings.ALLOWED_HOSTS)

    def send(self, message: object) -> None:
        pickle.dump(message, self.process.stdin)
        self.process.stdin.flush()

    def receive(self, body: Any) -> Any:
        """The next part of the response. Until then, it is given as much of the request's body as it asks for."""
        while isinstance(message := pickle.load(self.process.stdout), int):
            self.send(body.read(message))
        if isinstance(message, BrokenOff):
            raise message
        return message

    def end(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            pass


class Pool:
    """Processes start when first needed, and end with the server."""

    def __init__(self, size: int, most_waiting: int) -> None:
        self._places = threading.Semaphore(size + most_waiting)
        # The last one in is the first out, so one visitor keeps meeting the process that has its libraries loaded.
        self._idle: queue.LifoQueue[Child | None] = queue.LifoQueue()
        self._is_used = False
        for _ in range(size):
            self._idle.put(None)

    def warm_up(self) -> None:
        """Start the first process, unless a request has."""
        if not self._is_used:
            self._idle.put(self._idle.get() or Child())

    def answer(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        if not self._places.acquire(blocking=False):
            yield _failure(environ, start_response, 503, CROWDED_MESSAGE)
            return
        self._is_used = True
        child, is_between_requests = self._idle.get(), False
        try:
            try:
                if child and child.process.poll() is not None:
                    child.end()
                    child = None
                child = child or Child()
                child.send({name: value for name, value in environ.items() if isinstance(value, str)})
                status, headers = child.receive(body := environ["wsgi.input"])
                # One ahead, since a server stops asking once it has as many bytes as the headers promise.
                chunk = child.receive(body)
                following = None if chunk is None else child.receive(body)
            except BrokenOff as failure:
                yield _failure(environ, start_response, *failure.args)
                return
            except HAS_ENDED as error:
                logger.error("The process that was to answer a request ended, perhaps for lack of memory: %r", error)
                yield _failure(environ, start_response, 500, ERROR_MESSAGE)
                return
            start_response(status, headers)
            # If the process ends here, the error breaks the connection, so that no download seems whole.
            while following is not None:
                yield chunk
                chunk, following = following, child.receive(body)
            is_between_requests = True
            yield chunk or b""
        finally:
            if child and not is_between_requests:
                # Its reader has left, so its work is of no use.
                child.end()
            self._idle.put(child if is_between_requests else None)
            self._places.release()


def _failure(environ: WSGIEnvironment, start_response: StartResponse, status: int, message: str) -> bytes:
    # It loads the REST libraries, which would delay the start.
    from bugstudy.api.errors import error_response

    request = WSGIRequest(environ)
    response = error_response(status, message) if api_path(request.path) else failure_response(request, status, message)
    start_response(f"{status} {response.reason_phrase}", list(response.items()))
    return response.content
