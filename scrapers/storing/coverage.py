"""What has been scraped, so that an empty selection is not taken for an empty repository."""

from datetime import date, timedelta

from scrapers.items.windows import Window
from scrapers.models import Repository, Scrape


def window_of(scrape: Scrape) -> Window:
    return Window(scrape.since, scrape.until, scrape.any_date)


def is_scraped(
    repository: Repository,
    since: date | None = None,
    until: date | None = None,
    *,
    by: str = "landed",
    source: str | None = None,
) -> bool:
    """Whether finished scrapes, alone or end to end, cover the window by the date "landed", "closed" or "created".

    With a `source`, only its scrapes count.
    """
    wanted = Window(since, until)
    windows = [window_of(scrape) for scrape in repository.scrapes.all() if source in (None, scrape.source)]
    reached = wanted.start
    for window in sorted(windows, key=lambda window: window.start):
        if window.start <= reached and window.covers(Window(window.since, window.until, any_date=by == "created")):
            reached = max(reached, window.end + timedelta(microseconds=1))
    return reached > wanted.end


def scrape_to_update(repository: Repository, window: Window) -> Scrape | None:
    """The latest scrape from GitHub that took all of the window."""
    scrapes = repository.scrapes.filter(source="github").exclude(changes_until=None)
    return next((scrape for scrape in scrapes.order_by("-changes_until") if window_of(scrape).covers(window)), None)


def scrape_record(*, repository: Repository, source: str, window: Window, **progress: object) -> None:
    same = {"source": source, "since": window.since, "until": window.until, "any_date": window.any_date}
    repository.scrapes.filter(**same).delete()
    repository.scrapes.create(**same, **progress)
