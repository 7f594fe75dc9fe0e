"""How long a scrape without a token takes."""

from dataclasses import dataclass
from datetime import timedelta
from math import ceil

from django.utils import timezone
from django.utils.timesince import timeuntil

from scrapers.items.records import moment
from scrapers.items.windows import Window
from scrapers.sources.github.rest import RestReader

# The pull request itself, its files and its reviews, and usually its comments.
REQUESTS_PER_ITEM = 4
ADVICE = "Set GITHUB_TOKEN, or read git history instead."


@dataclass(frozen=True)
class Estimate:
    items: int
    hourly_limit: int

    @property
    def requests(self) -> int:
        # Each hundred items also take a page of the list and one of the history.
        return self.items * REQUESTS_PER_ITEM + 2 * ceil(self.items / 100)

    @property
    def duration(self) -> timedelta:
        """The waits for the quota, and a third of a second for each request."""
        return timedelta(hours=self.requests // self.hourly_limit, seconds=self.requests % self.hourly_limit / 3)

    def __str__(self) -> str:
        now = timezone.now()
        span = timeuntil(now + max(self.duration, timedelta(minutes=1)), now).replace("\xa0", " ")
        return (
            f"Without a token GitHub allows {self.hourly_limit:,} requests an hour, "
            f"so some {self.items:,} items take about {span}. {ADVICE}"
        )


def estimate_read(reader: RestReader, window: Window) -> Estimate:
    """Two requests. Items are taken to be spread evenly over the repository's life."""
    born, newest = moment(reader.repository().get("created_at")), reader.newest("created")
    last, share = moment(newest.get("created_at")), 1.0
    if born and last and born < last:
        share = max((min(last, window.end) - max(born, window.start)) / (last - born), 0)
    return Estimate(ceil(newest.get("number", 0) * share), reader.client.hourly_limit)
