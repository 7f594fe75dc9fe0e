"""Tell slow tests from quick ones by what they use, and say which slow ones CI runs on SQLite alone."""

import inspect
import re
from functools import cache
from itertools import groupby, islice

STARTS_A_PROCESS = re.compile(r"\b(Installation|Embedded|TeamMode)\(|\bsubprocess\.")
ASKS_FOR_PAGES = re.compile(r"\b[Cc]lient\(")
SLOW_MARKERS = {"browser", "installs"}
SLOW_FIXTURES = {"chromium", "github", "live_server", "postgresql", "redis_server", "shared", "tvm_python"}
PAGE_FIXTURES = {"caller", "client", "site"}
# These are slow, and are mostly about something other than queries. Their neighbours run on PostgreSQL too.
ONE_DATABASE = re.compile(
    r"""
      routes/test_roles.*\[(?!lead)      # the same routes again, for another person
    | routes/test_blindness.*\[(?!lead-True)
    | routes/test_agents(?!.*private_evidence)
    | routes/test_(own_data|no_preset)
    | imports/test_(habits|real_habits|more_real_habits|real_files|shapes|questions|any_order)    # reading files
    | exports/test_identity
    | test_random_|test_the_record|test_methods_(recounted|written)    # random histories, and wording
    | estimates/test_(known_truths|simulation|world|estimating)    # statistics
    | claims/test_on_the_workbook|paper/test_reproduce|test_paper_study    # the 2021 study
    | scrapers/test_(history|habits|faults)    # the ways of git and of servers
    | predictions/test_servers
    | test_layout|test_draft\.py    # figures and LaTeX
    """,
    re.VERBOSE,
)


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


def may_be_long(item):
    return (
        item.path.parent.name in ("routes", "tutorials")
        or any(map(item.get_closest_marker, SLOW_MARKERS))
        or starts_processes(item.module)
    )


def longest_first(items, workers):
    """Order the tests so that each worker begins with long ones, and none is still on one when the others finish.

    xdist cuts the list into equal parts. A worker that has finished its part takes over the end of another's.
    """
    long = sorted(filter(may_be_long, items), key=lambda item: item.path)
    files = [list(tests) for _, tests in groupby(long, lambda item: item.path)]
    short, ordered = (item for item in items if not may_be_long(item)), []
    for worker in range(workers):
        ordered += (item for tests in files[worker::workers] for item in tests)
        ordered += islice(short, max(0, len(items) * (worker + 1) // workers - len(ordered)))
    return [*ordered, *short]


def needs_one_database(item):
    return bool(ONE_DATABASE.search(item.nodeid))
