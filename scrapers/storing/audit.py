"""Look at what is stored of a window for signs that changes were missed or misdated."""

from datetime import date
from statistics import median
from typing import NamedTuple

from django.db.models import Count, Q
from django.db.models.functions import TruncDate

from scrapers.items.windows import Window
from scrapers.models import Item, Repository
from scrapers.storing.coverage import is_scraped, scrapes_touching

# Fewer say nothing about a project's habits.
FEWEST_TELLING = 5
# In TVM's and Glow's windows of the paper, under a tenth of the changes name no pull request.
MOST_UNNAMED = 1 / 3
MOST_ABANDONED = 1 / 2
CROWDED_DAY, TIMES_A_USUAL_DAY = 20, 10


class Audit(NamedTuple):
    landed: int
    # Commits that belong to no pull request, as far as anything shows.
    unnamed: int
    abandoned: int
    backports: int
    # Sentences, each of which names the repository. They belong beside every count that rests on the window.
    warnings: list[str]


def audit(repository: Repository, since: date | None = None, until: date | None = None) -> Audit:
    """Two queries over the repository's items. A window that no scrape has touched gets no warning."""
    window = Window(since, until)
    span = (window.start, window.end)
    items = repository.items.exclude(scraped_at=None).filter(part_of=None, is_only_named=False)
    is_pull_request, has_landed = Q(kind=Item.Kind.PULL_REQUEST), Q(landed_at__range=span)
    landed, unnamed, abandoned, backports = items.aggregate(
        landed=Count("id", filter=is_pull_request & has_landed),
        unnamed=Count("id", filter=has_landed & Q(kind=Item.Kind.COMMIT, backport_of=None)),
        abandoned=Count("id", filter=is_pull_request & Q(state="closed", landed_at=None, closed_at__range=span)),
        backports=Count("id", filter=has_landed & Q(backport_of__isnull=False)),
    ).values()
    if not (scrapes := scrapes_touching(repository, window)):
        return Audit(landed, unnamed, abandoned, backports, [])

    warnings = [shortfall for scrape in scrapes for shortfall in scrape.shortfalls]
    has_github = is_scraped(repository, since, until, source="github")
    if abandoned >= FEWEST_TELLING and abandoned > MOST_ABANDONED * (abandoned + landed):
        warnings.append(
            f"{abandoned:,} of {abandoned + landed:,} closed pull requests seem abandoned. The project may land "
            "changes in a way that BugStudy does not know, and those are missing from the landed ones."
        )
    # Where GitHub has listed every pull request, the other commits were pushed directly.
    if not has_github and unnamed >= FEWEST_TELLING and unnamed > MOST_UNNAMED * (unnamed + landed):
        warnings.append(
            f"{unnamed:,} of {unnamed + landed:,} changes are commits that name no pull request. The project pushes "
            "directly, or lands pull requests in a way that BugStudy does not know, and those are missing. "
            "A scrape from GitHub can tell."
        )
    days = items.filter(has_landed).values_list(TruncDate("landed_at")).annotate(count=Count("id"))
    by_day = dict(days.order_by())
    for day, count in sorted(by_day.items()):
        if count >= CROWDED_DAY and count >= TIMES_A_USUAL_DAY * median(
            [n for d, n in by_day.items() if d != day] or [0]
        ):
            warnings.append(
                f"{count:,} changes share the commit date {day}, as after a rebase. They may have landed earlier."
            )
    if branches := sorted({scrape.branch for scrape in scrapes} if all(scrape.branch for scrape in scrapes) else ()):
        warnings.append(f"Only {' and '.join(branches)} was read, not the default branch.")
    return Audit(landed, unnamed, abandoned, backports, [f"{repository}: {each}" for each in dict.fromkeys(warnings)])
