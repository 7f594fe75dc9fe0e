"""Tell slow tests from quick ones by what they use, so that no list has to be kept."""

import inspect
import re
from functools import cache

STARTS_A_PROCESS = re.compile(r"\b(Installation|Embedded|TeamMode)\(|\bsubprocess\.")
ASKS_FOR_PAGES = re.compile(r"\b[Cc]lient\(")
SLOW_MARKERS = {"browser", "installs"}
SLOW_FIXTURES = {"chromium", "github", "live_server", "postgresql", "redis_server", "shared", "tvm_python"}
PAGE_FIXTURES = {"caller", "client", "site"}


@cache
def _mentions(module, pattern):
    return bool(pattern.search(inspect.getsource(module)))


def starts_processes(module):
    return _mentions(module, STARTS_A_PROCESS)


def is_quick(item):
    """A test of rules, services or statistics. Helpers hide what a test calls, so its whole file is searched."""
    return not (
        (SLOW_FIXTURES | PAGE_FIXTURES).intersection(item.fixturenames)
        or any(map(item.get_closest_marker, SLOW_MARKERS))
        or getattr(item.function, "is_hypothesis_test", False)
        or starts_processes(item.module)
        or _mentions(item.module, ASKS_FOR_PAGES)
    )
