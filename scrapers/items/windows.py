"""The span of days that a scrape takes."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any

from django.db.models import Q

from bugstudy.errors import Refusal
from scrapers.items.records import ItemRecord


@dataclass(frozen=True)
class Window:
    """UTC days, both included.

    An issue is inside if it was opened or closed inside. A pull request goes by the day on which it landed, else
    closed, else was opened; with `any_date`, by any of the three.
    """

    since: date | None = None
    until: date | None = None
    any_date: bool = False

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise Refusal(f"The window ends on {self.until}, before it begins on {self.since}. Swap the two days.")

    def to_json(self) -> dict[str, Any]:
        days = {name: day and day.isoformat() for name, day in (("since", self.since), ("until", self.until))}
        return days | {"any_date": self.any_date}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Window":
        since, until = (fields[name] and date.fromisoformat(fields[name]) for name in ("since", "until"))
        return cls(since, until, fields["any_date"])

    @property
    def start(self) -> datetime:
        """Always a time that leaves room for arithmetic."""
        return datetime.combine(min(max(self.since or date.min, date(1900, 1, 1)), date(2999, 1, 1)), time.min, UTC)

    @property
    def end(self) -> datetime:
        return datetime.combine(min(max(self.until or date.max, date(1900, 1, 1)), date(2999, 1, 1)), time.max, UTC)

    def holds(self, record: ItemRecord) -> bool:
        dates = [when for when in (record.landed_at, record.closed_at, record.created_at) if when]
        if record.kind != "issue" and not self.any_date:
            dates = dates[:1]
        return not dates or any(self.start <= when <= self.end for when in dates)

    def touches(self) -> Q:
        """The stored items with any date inside, or with none at all."""
        span = (self.start, self.end)
        undated = Q(created_at=None, closed_at=None, landed_at=None)
        return Q(landed_at__range=span) | Q(closed_at__range=span) | Q(created_at__range=span) | undated

    def covers(self, other: "Window") -> bool:
        takes_every_date = self.any_date or not (self.since or self.until)
        return self.start <= other.start and other.end <= self.end and (takes_every_date or not other.any_date)
