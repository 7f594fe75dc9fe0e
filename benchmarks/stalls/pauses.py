"""Whether every page answers while downloads are not being read, and while Redis is paused."""

import json
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack
from urllib.parse import urlsplit

import requests

from benchmarks.costs.goals import Verdict
from benchmarks.costs.studies import HERE, USUAL, Studies, inside
from benchmarks.stalls.serving import Server, serving
from tests.servers import Redis

DOWNLOADS, MOST_SECONDS = 8, 30
# It has 10 MB, which is more than the system buffers for a connection.
LARGE_FILE = "/studies/study/export/download/?content=predictions&format=csv"


def _every_page(studies: Studies, server: Server, state: str) -> Verdict:
    """The lead asks for each. One that is not for a lead answers with a refusal."""
    path = studies.scratch / "requests.json"
    server.installation.run(*inside(HERE / "routes.py", f"requests_write({str(path)!r})"))
    addresses = [each["address"] for each in json.loads(path.read_text()) if each["is_page"]]
    seconds, failed = {}, []
    for address in addresses:
        began = time.monotonic()
        answer = requests.get(
            server.lead.url + address, headers=server.lead.headers, allow_redirects=False, timeout=MOST_SECONDS
        )
        seconds[address] = time.monotonic() - began
        # These two say by their status that Redis is away.
        failed += [address] if answer.status_code >= 500 and address not in ("/healthz", "/status/") else []
    slowest = max(seconds, key=seconds.__getitem__)
    line = f"With {state}, {len(addresses) - len(failed)} of {len(addresses)} pages answer"
    return not failed, f"{line}; the slowest is {slowest}, in {seconds[slowest]:.1f} s {' '.join(failed)}".strip()


def downloads(studies: Studies) -> Iterator[Verdict]:
    with serving(studies.new(USUAL)) as server, ExitStack() as stack:
        address = urlsplit(server.lead.url)
        headers = "".join(f"{name}: {value}\r\n" for name, value in server.lead.headers.items())
        readers = [stack.enter_context(socket.socket()) for _ in range(DOWNLOADS)]
        for reader in readers:
            reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            reader.connect((address.hostname, address.port))
            reader.sendall(f"GET {LARGE_FILE} HTTP/1.1\r\nHost: {address.netloc}\r\n{headers}\r\n".encode())
        for reader in readers:
            assert (start := reader.recv(100)).startswith(b"HTTP/1.1 200"), start
        yield _every_page(studies, server, f"{DOWNLOADS} paused downloads")


def redis(studies: Studies) -> Iterator[Verdict]:
    with Redis() as queue, serving(studies.new(USUAL, REDIS_URL=queue.url)) as server:
        # The server is then connected when Redis stops answering.
        server.lead.call("POST", "/api/v1/studies/open/packages/", json={})
        queue.process.send_signal(signal.SIGSTOP)
        began = time.monotonic()
        server.lead.call("POST", "/api/v1/studies/study/packages/", json={}, timeout=MOST_SECONDS)
        yield True, f"With Redis paused, a job is queued in {time.monotonic() - began:.1f} s"
        yield _every_page(studies, server, "Redis paused")
