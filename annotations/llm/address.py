"""The model server's address and key. They come from the environment, and no message may hold them."""

import ipaddress
from urllib.parse import urlsplit

from django.conf import settings

from bugstudy.errors import Refusal

# A shorter key is a placeholder, such as "none", which ordinary text holds too.
SHORTEST_SECRET = 8


def server_address() -> str:
    if not settings.MODEL_URL:
        raise Refusal(
            "No model server is set. Start BugStudy with BUGSTUDY_MODEL_URL, the base address of an OpenAI-compatible "
            "server, and with BUGSTUDY_MODEL_KEY if that needs a key."
        )
    try:
        parts = urlsplit(settings.MODEL_URL)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        is_valid = is_valid and "@" not in parts.netloc and not (parts.query or parts.fragment)
    except ValueError:
        is_valid = False
    if not (is_valid and settings.MODEL_URL.isprintable()) or " " in settings.MODEL_URL:
        raise Refusal("BUGSTUDY_MODEL_URL must have the form http(s)://HOST/PATH, with no password and no query.")
    if not (settings.MODEL_KEY.isascii() and settings.MODEL_KEY.isprintable()):
        raise Refusal("BUGSTUDY_MODEL_KEY contains a line break or another character that a key cannot have.")
    return settings.MODEL_URL.rstrip("/").removesuffix("/chat/completions")


def server_is_local() -> bool:
    host = urlsplit(server_address()).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def storable(text: str) -> str:
    """A server's words, without the key and address, and without what a database cannot hold."""
    if not text:
        return text
    parts = urlsplit(address := server_address())
    # A bare name, such as "llama", is a word as well.
    hosts = [host for host in (parts.netloc, parts.hostname or "") if "." in host or ":" in host]
    secrets = [settings.MODEL_KEY] if len(settings.MODEL_KEY) >= SHORTEST_SECRET else []
    for secret in (*secrets, address, *hosts):
        text = text.replace(secret, "[hidden]")
    return text.replace("\0", "").encode(errors="replace").decode()
