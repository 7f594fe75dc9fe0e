"""The session for trackers and git's clones, against two servers on loopback: the tracker, and another host."""

import gzip
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bugstudy.errors import Refusal
from scrapers.collecting import http
from scrapers.collecting.faults import NotServed, RateLimited, Unavailable
from scrapers.collecting.hosts import token_for
from scrapers.collecting.http import TrackerSession
from scrapers.sources.git.locations import GitLocation
from scrapers.sources.github.client import Client

TOKEN = "s3cret-token"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.log.append((self.path, self.headers["Private-Token"] or self.headers["Authorization"]))
        status, headers, body = self.server.answers.get(self.path, self.server.usual)
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hosts(settings, monkeypatch):
    monkeypatch.setattr(http, "SECONDS_BEFORE_RETRIES", (0,))
    servers = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
    for server in servers:
        server.log, server.answers, server.usual = [], {}, (200, {}, b"{}")
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
    settings.TRACKER_TOKENS = {f"{servers[0].url}/bugs": TOKEN}
    yield servers
    for server in servers:
        server.shutdown()
        server.server_close()


def session_of(server):
    address = f"{server.url}/bugs/project"
    return TrackerSession(address, token_for(address, None), lambda token: {"Private-Token": token})


def test_a_token_goes_only_under_its_own_address_and_netrc_goes_nowhere(hosts, tmp_path, monkeypatch):
    own, other = hosts
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login owner password hunter2")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    own.answers["/bugs/old"] = 301, {"Location": "/bugs/new"}, b""
    own.answers["/bugs/new"] = 302, {"Location": "/bugs-of-others"}, b""

    assert session_of(own).get(f"{own.url}/bugs/old").json() == {}
    session_of(other).get(f"{other.url}/bugs/list")
    assert own.log == [("/bugs/old", TOKEN), ("/bugs/new", TOKEN), ("/bugs-of-others", None)]
    assert other.log == [("/bugs/list", None)]


def test_no_link_or_redirect_leads_to_another_host(hosts):
    own, other = hosts
    own.answers["/bugs/away"] = 307, {"Location": f"{other.url}/?token={TOKEN}"}, b""
    own.answers["/bugs/round"] = 302, {"Location": "/bugs/round"}, b""
    for url in (f"{own.url}/bugs/away", f"{other.url}/bugs/", f"{own.url}@{other.url[7:]}/", f"{own.url}/bugs/round"):
        with pytest.raises(Refusal, match=r"another host|in a circle") as refusal:
            session_of(own).get(url)
        assert TOKEN not in str(refusal.value)
    assert not other.log


@pytest.mark.parametrize("options", [{"is_for_a_page": True}, {"token": TOKEN}])
def test_a_clone_for_a_page_or_with_a_token_follows_no_redirect(hosts, options):
    own, other = hosts
    own.usual = 302, {"Location": f"{other.url}/a.git/info/refs?service=git-upload-pack"}, b""
    with pytest.raises(Refusal, match="redirects, which is not followed"):
        GitLocation(f"{own.url}/bugs/a.git", **options).opened(fetch=True)
    assert own.log and not other.log


@pytest.mark.parametrize(
    ("answer", "fault", "requests"),
    [
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * 200_000)), Refusal, 1),
        ((302, {"Location": "/bugs/next"}, b" " * 200_000), Refusal, 1),
        ((200, {"Content-Length": 100}, b"{}"), Unavailable, 2),
        ((502, {}, b""), Unavailable, 2),
        ((429, {"Retry-After": 7}, b""), RateLimited, 1),
        ((503, {"Retry-After": 7}, b""), RateLimited, 1),
    ],
)
def test_each_kind_of_bad_answer_is_told_apart(hosts, monkeypatch, answer, fault, requests):
    monkeypatch.setattr(http, "LARGEST_ANSWER", 100_000)
    own, _ = hosts
    own.usual = answer
    with pytest.raises(fault) as raised:
        session_of(own).get(f"{own.url}/bugs/list")
    assert len(own.log) == requests
    assert fault is not RateLimited or raised.value.wait.total_seconds() == 7


@pytest.mark.parametrize("form", ["{other}/next", "//{host}/next", "@{host}/next", "http:@{host}/next"])
@pytest.mark.parametrize("status", [200, 301, 302, 307])
def test_githubs_client_stays_on_its_host_too(hosts, settings, form, status):
    own, other = hosts
    settings.GITHUB_API_URL, target = own.url, form.format(other=other.url, host=other.url[7:])
    own.answers["/first"] = status, {"Location": target, "Link": f'<{target}>; rel="next"'}, b"[]"
    client = Client(TOKEN)
    with suppress(NotServed):
        client.get(client.get("/first").next_url or "/last")
    assert own.log and not other.log


@pytest.mark.parametrize(
    "answer",
    [
        (200, {"Content-Encoding": "gzip"}, gzip.compress(b"[%b]" % (b" " * 200_000))),
        (301, {"Location": "/next"}, b" " * 200_000),
    ],
    ids=["compressed", "redirect"],
)
def test_githubs_answers_have_the_same_limit_of_size(hosts, settings, monkeypatch, answer):
    monkeypatch.setattr(http, "LARGEST_ANSWER", 100_000)
    own, _ = hosts
    settings.GITHUB_API_URL, own.answers["/first"] = own.url, answer
    with pytest.raises(Refusal, match="is larger than"):
        Client(TOKEN).get("/first")
    assert len(own.log) == 1
