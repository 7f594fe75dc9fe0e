"""The HTTP side: quotas, faults and a log of what was asked."""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.github_standin import graphql_api, rest_api
from tests.github_standin.faults import FAULTS, LIFETIME, NO_PERMISSION, PRIMARY, Reply
from tests.github_standin.history import fill, history_records
from tests.github_standin.world import Repository

PLENTY = 10**9


@dataclass
class Request:
    path: str
    parameters: dict
    body: dict | None
    token: str
    # The API's address as the client spelled it, with /api/v3 for GitHub Enterprise.
    base: str
    api_version: str = ""


class StandIn:
    token = "stand-in-token-0123456789"

    def __init__(self, *, schema=None, latency=0.0):
        self.schema, self.latency = schema, latency
        self.repositories, self.log = [], []
        # GitHub's are 5,000, 5,000 and 60 an hour. Tests that are about quotas set them.
        self.limits = {"graphql": PLENTY, "core": PLENTY, "anonymous": PLENTY}
        self.used = dict.fromkeys(self.limits, 0)
        self.quota_seconds, self._reset_at = 3600, 0
        self.has_graphql = True
        # Fields of today's schema that an older Enterprise server lacks.
        self.unknown_fields = []
        # "contents" for a token without that permission, "lifetime" for one that the organisation refuses.
        self.refuses_token = ""
        # A query that could return more items than this times out.
        self.most_items_in_a_query = 100
        # `withholds(entry, part)` makes GraphQL give partial data. A part is a field's name, or "" for the item.
        self.withholds = lambda entry, part: False
        # Each is called with the request. One that returns a `Reply` answers it; `False` lets it pass.
        self.hooks = []
        self._lock = threading.RLock()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (Handler,), {"github": self}))
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def environment(self):
        return {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": self.token}

    def add(self, name):
        self.repositories.append(repository := Repository(name))
        return repository

    def add_history(self, shared, name, *, since=None, until=None, discussion=True):
        """The records that landed from `since` to `until`. With `discussion`, also issues and abandoned requests."""
        fill(repository := self.add(name), history_records(shared, name, since, until), discussion=discussion)
        return repository

    def find(self, name):
        for names_of in (lambda each: [each.name], lambda each: each.former_names):
            for repository in self.repositories:
                if name.lower() in map(str.lower, names_of(repository)):
                    return repository

    def fail(self, fault, *, after=0, every=1, times=1, when=lambda request: True):
        """Let `after` requests pass, then answer each `every`-th with the fault, `times` times."""
        places, seen = range(after, after + every * times, every), iter(range(PLENTY))
        self.hooks.append(lambda request: when(request) and next(seen) in places and FAULTS[fault](request))

    def renew_quota(self):
        self.used, self._reset_at = dict.fromkeys(self.used, 0), int(time.time() + self.quota_seconds)

    def answer(self, request):
        with self._lock:
            self.log.append(request)
            if time.time() >= self._reset_at:
                self.renew_quota()
            quota = "graphql" if request.body else "core" if request.token else "anonymous"
            reply = next((reply for hook in list(self.hooks) if (reply := hook(request)) is not False), False)
            if reply is False:
                reply = self._proper_answer(request, quota)
            if reply:
                left = max(self.limits[quota] - self.used[quota], 0)
                facts = {"limit": self.limits[quota], "remaining": left, "used": self.used[quota]}
                facts |= {"reset": self._reset_at, "resource": "graphql" if request.body else "core"}
                reply.headers = {f"x-ratelimit-{name}": str(value) for name, value in facts.items()} | reply.headers
            return reply

    def _proper_answer(self, request, quota):
        if request.token not in ("", self.token) or (request.body and not request.token):
            return Reply(401, {"message": "Bad credentials"})
        if request.path == "/rate_limit":
            return Reply(200, {"resources": {}})
        if request.token and not request.body and self.refuses_token == "lifetime":
            return Reply(403, {"message": LIFETIME})
        if request.token and self.refuses_token == "contents" and "/commits" in request.path:
            return Reply(403, {"message": NO_PERMISSION})
        is_spent = self.used[quota] >= self.limits[quota]
        if not request.body:
            self.used[quota] += not is_spent
            return Reply(403, {"message": PRIMARY}) if is_spent else rest_api.answer(self, request)
        if not self.has_graphql or request.path != "/graphql":
            return Reply(404, {"message": "Not Found"})
        if is_spent:
            return Reply(200, {"errors": [{"type": "RATE_LIMITED", "message": PRIMARY}]})
        return graphql_api.answer(self, request)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        parts = urlsplit(self.path)
        is_enterprise = parts.path.startswith("/api/")
        length = int(self.headers.get("content-length", 0))
        request = Request(
            path=parts.path.removeprefix("/api/v3").removeprefix("/api"),
            parameters=dict(parse_qsl(parts.query)),
            body=json.loads(self.rfile.read(length)) if length else None,
            token=self.headers.get("authorization", "").partition(" ")[2],
            base=self.github.url + "/api/v3" * is_enterprise,
            api_version=self.headers.get("x-github-api-version", ""),
        )
        time.sleep(self.github.latency)
        reply = self.github.answer(request)
        self.close_connection = not reply or reply.is_cut_off
        if reply:
            content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send_response(reply.status)
            headers = {"content-type": "application/json; charset=utf-8", "content-length": len(content)}
            for name, value in (headers | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if reply.is_cut_off else content)

    do_POST = do_GET

    def log_message(self, *_):
        pass
