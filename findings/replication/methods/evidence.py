"""What the raters had to read. It changes over a project's years, which can pass for a trend in its bugs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import permutations

from annotations.rounds.seen_evidence import PARTS, evidence_held
from bugstudy.analysis.dataset import quarter
from bugstudy.analysis.shares import Share
from bugstudy.analysis.table import Table, Value
from bugstudy.database.bulk import IdList
from bugstudy.wording import counted
from findings.replication.contents import Contents
from findings.replication.methods.data import selected_days
from findings.replication.methods.document import Exhibit
from findings.replication.methods.phrases import listed
from findings.replication.methods.places import Piece, Place
from findings.replication.methods.raters import raters_by_item
from findings.replication.records import rounds_as_run

NAMES = ("description", "discussion", "patch")
# In points, between two periods.
NOTABLE_DIFFERENCE = 10

# By candidate id: which of `PARTS` it has.
Held = Mapping[int, Sequence[bool]]


def pieces(contents: Contents) -> Iterator[Piece]:
    records, decided = contents.records, set(contents.study.candidates.decided().values_list("id", flat=True))
    raters = raters_by_item(records)
    days = selected_days(records, raters.keys() | decided)
    order = {round["id"]: place for place, round in enumerate(rounds_as_run(records))}
    rated = raters.keys() & days.keys()
    rows = (row for row in records["seen_evidence"] if row["round_id"] in order and row["candidate_id"] in rated)
    # An item of several rounds goes by the last.
    seen = {
        row["candidate_id"]: [row[part] for part in PARTS]
        for row in sorted(rows, key=lambda row: order[row["round_id"]])
    }
    if missing := _missing(seen):
        yield Place.THREATS_OF_LABELS, f"Of the {counted(len(seen), 'candidate')} that raters read, {missing}."
        yield from _by_period(seen, days, "evidence", "The evidence that raters had")
    elif seen:
        yield Place.DATA, "Each candidate that our raters read had a description, a discussion and a patch."
    if others := (rated | decided) - seen.keys():
        yield Place.THREATS_OF_LABELS, f"For {counted(len(others), 'item')}, we have no record of what the raters read."
        today = {id: parts for id, *parts in evidence_held(contents.study.candidates.filter(id__in=IdList(others)))}
        if any(map(any, today.values())):
            stored = _missing(today) or "all had a description, a discussion and a patch"
            yield (
                Place.MORE_DATA,
                f"Where we have no record of what raters read, we counted the evidence that is stored now: {stored}.",
            )
            yield from _by_period(today, days, "evidence-stored", "The evidence that is stored now")


def _totals(items: Sequence[Sequence[bool]]) -> list[int]:
    return [sum(each[place] for each in items) for place in range(len(PARTS))]


def _missing(held: Held) -> str:
    totals = zip(NAMES, _totals(list(held.values())), strict=True)
    lacking = ((name, count) for name, count in totals if count < len(held))
    return listed(f"{len(held) - count:,} had no {name}" if count else f"none had a {name}" for name, count in lacking)


def _by_period(held: Held, days: Mapping[int, date | None], id: str, title: str) -> Iterator[Piece]:
    dated = {each: day for each in held if (day := days[each])}
    is_one_year = len({day.year for day in dated.values()}) == 1
    periods = defaultdict(list)
    for each, day in sorted(dated.items(), key=lambda pair: pair[1]):
        periods[quarter(day) if is_one_year else str(day.year)].append(held[each])
    shares = {period: [100 * count / len(items) for count in _totals(items)] for period, items in periods.items()}
    if len(set(map(tuple, shares.values()))) < 2:
        return
    columns = [f"With a {name} (%)" for name in NAMES]
    rows: dict[str, list[Value]] = {period: [len(periods[period]), *row] for period, row in shares.items()}
    corner = "Quarter" if is_one_year else "Year"
    table = Table(
        id, f"{title}, by the items' dates", corner, ["Items", *columns], rows, decimals=dict.fromkeys(columns, 0)
    )
    yield Place.MORE_DATA, Exhibit(table, f"{{}} shows {title[0].lower()}{title[1:]}, over time.")
    if any(_varies([[each[place] for each in own] for own in periods.values()]) for place in range(len(PARTS))):
        yield Place.THREATS_OF_LABELS, "The evidence varies over time, which may look like a trend in the bugs."


def _varies(periods: list[list[bool]]) -> bool:
    """Whether two periods differ notably, and by more than chance explains in periods of their sizes."""
    shares = [Share(sum(each) / len(each), len(each)) for each in periods]
    return any(
        more.percent - less.percent >= NOTABLE_DIFFERENCE and more.interval()[0] > less.interval()[1]
        for more, less in permutations(shares, 2)
    )
