"""What the raters had to read. It changes over a project's years, which can pass for a trend in its bugs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from annotations.rounds.seen_evidence import PARTS, evidence_held
from bugstudy.analysis.dataset import quarter
from bugstudy.analysis.table import fixed
from bugstudy.wording import counted
from findings.replication.contents import Contents
from findings.replication.methods.phrases import listed
from findings.replication.methods.rating import raters_by_item
from findings.replication.methods.selection import selected_days
from findings.replication.records import rounds_as_run

NAMES = ("a description", "a discussion", "a patch")
# In points, between two periods.
NOTABLE_DIFFERENCE = 10

# By candidate id: which of `PARTS` it has.
Held = Mapping[int, Sequence[bool]]


def paragraphs(contents: Contents) -> Iterator[str]:
    records, days = contents.records, selected_days(contents.records)
    order = {round["id"]: place for place, round in enumerate(rounds_as_run(records))}
    rated = raters_by_item(records).keys() & days.keys()
    rows = (row for row in records["seen_evidence"] if row["round_id"] in order and row["candidate_id"] in rated)
    # An item of several rounds goes by the last.
    seen = {
        row["candidate_id"]: [row[part] for part in PARTS]
        for row in sorted(rows, key=lambda row: order[row["round_id"]])
    }
    sentences = []
    if seen:
        sentences.append(f"Of the {counted(len(seen), 'item')} that raters read here, {_counts(seen)} at the close.")
        sentences += _by_period(seen, days)
    decided = set(contents.study.candidates.decided().values_list("id", flat=True))
    if others := (rated | decided) - seen.keys():
        sentences.append(f"For {counted(len(others), 'item')}, there is no record of what evidence the raters had.")
        today = {id: parts for id, *parts in evidence_held(contents.study.candidates.selected()) if id in others}
        if any(map(any, today.values())):
            sentences += [f"Of these, as stored when this was written, {_counts(today)}.", *_by_period(today, days)]
    yield " ".join(sentences)


def _totals(items: Sequence[Sequence[bool]]) -> list[int]:
    return [sum(column) for column in zip(*items, strict=True)]


def _counts(held: Held) -> str:
    return listed(f"{count:,} had {name}" for name, count in zip(NAMES, _totals(list(held.values())), strict=True))


def _by_period(held: Held, days: Mapping[int, date | None]) -> Iterator[str]:
    dated = {id: day for id in held if (day := days[id])}
    is_one_year = len({day.year for day in dated.values()}) == 1
    periods = defaultdict(list)
    for id, day in sorted(dated.items(), key=lambda pair: pair[1]):
        periods[quarter(day) if is_one_year else str(day.year)].append(held[id])
    if len(periods) < 2:
        return
    shares = {period: [100 * count / len(items) for count in _totals(items)] for period, items in periods.items()}
    uneven = []
    for place, name in enumerate(NAMES):
        values = {period: row[place] for period, row in shares.items()}
        if len(set(values.values())) > 1:
            told = (f"{fixed(share, 0)}% of {len(periods[period]):,} in {period}" for period, share in values.items())
            yield f"By the items' dates, the share with {name} was {listed(told)}."
            uneven.append(max(values.values()) - min(values.values()) >= NOTABLE_DIFFERENCE)
    if any(uneven):
        yield "A change of labels over time may reflect this change in the evidence."
