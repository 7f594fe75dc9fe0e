"""A process that answers the web server's slow requests, one at a time, over its standard input and output.

It is sent a request's WSGI environment. It sends a number to ask for that many bytes of the body; then the status with
the headers, the response's chunks, and None.
"""

import gc
import io
import os
import pickle
import signal
import sys
from contextlib import closing, suppress
from typing import IO, Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.urls import get_resolver

from bugstudy.database.use import mark_in_use
from bugstudy.failures import failure_at_hand
from bugstudy.launcher import set_up_django
from bugstudy.processes import give_way
from bugstudy.serving.pool import BrokenOff
from bugstudy.upgrading import check_release_on_connecting

CHUNK = 2**18


class Server(io.RawIOBase):
    """The other end of the pipes. Read as a file, it is the request's body."""

    def __init__(self, source: IO[bytes], sink: IO[bytes]) -> None:
        self.source, self.sink = source, sink

    def send(self, message: object) -> None:
        pickle.dump(message, self.sink)
        self.sink.flush()

    def receive(self) -> Any:
        return pickle.load(self.source)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.send(len(buffer))
        data = self.receive()
        buffer[: len(data)] = data
        return len(data)


def _answer(application: Any, server: Server, environ: dict[str, Any]) -> None:
    body = io.BufferedReader(server, CHUNK)
    environ |= {"wsgi.input": body, "wsgi.errors": sys.stderr}
    with closing(application(environ, lambda status, headers: server.send((status, headers)))) as response:
        try:
            for chunk in response:
                server.send(bytes(chunk))
        except Exception:
            server.send(BrokenOff(*failure_at_hand()))
            raise
    body.detach()
    server.send(None)


def _serve() -> None:
    # Ctrl-C reaches the server too, and this process ends with it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    server = Server(sys.stdin.buffer, os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    # Whatever a library prints must not get into a response.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    give_way()
    set_up_django()
    application = WSGIHandler()
    get_resolver().reverse_dict  # noqa: B018
    mark_in_use()
    check_release_on_connecting()
    with suppress(EOFError, BrokenPipeError), server.sink:
        settings.ALLOWED_HOSTS = server.receive()
        while True:
            _answer(application, server, server.receive())
            # A study's arrays hang in reference cycles, and are too few objects to start a collection by themselves.
            # What survives is modules and templates, which later collections need not look through.
            gc.collect()
            gc.freeze()


if __name__ == "__main__":
    _serve()
