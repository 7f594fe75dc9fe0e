"""The benchmark of costs can measure every route and command."""

import re
from pathlib import Path

from benchmarks.costs import routes
from benchmarks.costs.commands import ENDLESS, command_lines
from benchmarks.costs.goals import OVERVIEW, SHARES
from bugstudy.commands import OWN_COMMANDS, CommandLine
from tests.routes.known import NEEDS


def test_it_has_an_address_for_every_route_and_names_no_other(site):
    values = routes.parameter_values(site.team.study) | {"extension": {"": "csv"}}
    addresses = {route: routes.addresses_of(route, values) for route in NEEDS}

    assert [route for route, own in addresses.items() if not own or any(re.search("[<>]", url) for _, url in own)] == []
    assert {name.removeprefix("GET ") for name in [OVERVIEW, *SHARES] if name.startswith("GET ")} <= {
        name for own in addresses.values() for name, _ in own
    }
    assert routes.QUERIES.keys() | routes.BODIES.keys() <= NEEDS.keys()


def test_every_command_that_ends_accepts_its_line():
    sequences = command_lines(scratch=Path(), labels=Path("labels.csv"), workbook=Path("dataset.xlsx"))
    lines = [list(map(str, line)) for sequence in sequences for line in sequence.values()]

    assert {line[0] for line in lines} == set(OWN_COMMANDS) - ENDLESS
    for name, *arguments in lines:
        CommandLine().fetch_command(name).create_parser("bugstudy", name).parse_args(arguments)
