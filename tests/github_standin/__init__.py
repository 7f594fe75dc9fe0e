"""A stand-in for GitHub: a real HTTP server on loopback that speaks REST and GraphQL, with GitHub's faults.

The fixture `github` starts one and points the settings at it, with a token:

    def test_something(db, github, shared):
        github.add_history(shared, "pytorch/glow", since="2019-07-12", until="2020-10-21")  # real records, or:
        widget = github.add("acme/widget")
        widget.pull(1, "Fix the crash", body="Fixes #2", files=[File("a.py")], comments=[Remark("Thanks")])
        widget.pull(3, "Landed by a bot", by_bot=True)
        widget.issue(2, "It crashes")
        job_follow(scrape_start(name="acme/widget"))

For the REST route, set `settings.GITHUB_TOKEN = ""`. For commands, `Installation(home, **github.environment)`.
Outside pytest: `with StandIn() as github`. `github.fail("secondary_403", after=3)` injects one of `FAULTS`.
`StandIn(schema=real_schema(shared))` validates and executes queries against GitHub's published schema.
"""

from tests.github_standin.faults import FAULTS
from tests.github_standin.graphql_api import real_schema
from tests.github_standin.server import StandIn
from tests.github_standin.world import File, Remark

__all__ = ["FAULTS", "File", "Remark", "StandIn", "real_schema"]
