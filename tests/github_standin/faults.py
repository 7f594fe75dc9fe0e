"""The ways in which GitHub fails. Each takes the request and gives the reply that replaces the proper one."""

import time
from dataclasses import dataclass, field

PRIMARY = "API rate limit exceeded for user ID 1."
NO_PERMISSION = "Resource not accessible by personal access token"
LIFETIME = (
    "The 'acme' organization forbids access via a fine-grained personal access token if its lifetime is over 366 days."
)
SECONDARY = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."


@dataclass
class Reply:
    """A `body` of bytes goes out as it is."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)
    is_cut_off = False


def _spent():
    return {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 1)}


def _cut_off(request):
    reply = Reply(200, {"data": "never finished"})
    reply.is_cut_off = True
    return reply


FAULTS = {
    "primary_403": lambda request: Reply(403, {"message": PRIMARY}, _spent()),
    "primary_429": lambda request: Reply(429, {"message": PRIMARY}, _spent()),
    "secondary_403": lambda request: Reply(403, {"message": SECONDARY}, {"retry-after": "1"}),
    "secondary_429": lambda request: Reply(429, {"message": SECONDARY}, {"retry-after": "1"}),
    "secondary_without_a_time": lambda request: Reply(403, {"message": SECONDARY}),
    "502": lambda request: Reply(502, b"<html>Bad Gateway</html>"),
    "500": lambda request: Reply(500, {"message": "Server Error"}),
    "dropped": lambda request: None,
    "cut_off": _cut_off,
    "graphql_primary": lambda request: Reply(200, {"errors": [{"type": "RATE_LIMITED", "message": PRIMARY}]}, _spent()),
    "graphql_primary_with_points_left": lambda request: Reply(
        200, {"errors": [{"type": "RATE_LIMIT"}]}, _spent() | {"x-ratelimit-remaining": "3"}
    ),
    "graphql_secondary": lambda request: Reply(200, {"errors": [{"message": SECONDARY}]}, {"retry-after": "1"}),
    "graphql_timeout": lambda request: Reply(502, {"data": None, "errors": [{"message": "This may be a timeout."}]}),
}
