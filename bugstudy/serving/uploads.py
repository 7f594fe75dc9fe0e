"""waitress stores a request's whole body before the application sees it. That is for those who are signed in."""

from typing import Any

from django.conf import settings
from django.db import connection
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from bugstudy.failures import DATABASE_OUTAGE
from bugstudy.web.strangers import is_signed_in


def _is_signed_in(cookies: str) -> bool:
    try:
        return is_signed_in(cookies)
    except DATABASE_OUTAGE:
        return False
    finally:
        connection.close()


class _Body(OverflowableBuffer):
    """A stranger's large body is counted and dropped. The application then refuses it by its length."""

    def __init__(self, overflow: int, cookies: str, announced: int) -> None:
        super().__init__(overflow)
        self._cookies, self._announced, self._length = cookies, announced, 0
        self._is_kept: bool | None = None

    def __len__(self) -> int:
        return self._length

    def append(self, data: bytes) -> None:
        self._length += len(data)
        if self._is_kept is None and max(self._length, self._announced) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            self._is_kept = _is_signed_in(self._cookies)
        if self._is_kept is not False:
            super().append(data)


class _Parser(HTTPRequestParser):
    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        receiver: Any = self.body_rcv
        if receiver is not None:
            receiver.buf = _Body(self.adj.inbuf_overflow, self.headers.get("COOKIE", ""), self.content_length)


class Channel(HTTPChannel):
    parser_class = _Parser
