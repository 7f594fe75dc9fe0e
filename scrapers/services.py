"""Start scrapes. Pages, the API and commands all come through here."""

from collections.abc import Iterable
from datetime import date
from typing import Any

from bugstudy.accounts.models import User
from bugstudy.accounts.permissions import github_token_for
from bugstudy.database.batching import batches
from bugstudy.errors import Refusal
from bugstudy.jobs.models import Job
from bugstudy.jobs.services import job_start
from bugstudy.wording import counted
from scrapers.items.hosts import api_url, as_on_github
from scrapers.items.references import reference_parse, repository_in
from scrapers.items.repositories import repository_name_checked
from scrapers.items.windows import Window
from scrapers.models import Item
from scrapers.sources.github.client import Client, NotServed, RateLimited, Unavailable
from scrapers.sources.github.estimates import ADVICE, Estimate, estimate_read
from scrapers.sources.github.rest import RestReader
from scrapers.sources.table import SOURCES
from scrapers.storing.items import incomplete


class NoAnswer(Refusal):
    """The host failed, so asking it about another repository is no use."""


def _name_in(text: str) -> str:
    return repository_name_checked(repository_in(as_on_github(text)) or text)


def scrape_start(
    *,
    name: str,
    source: str = "github",
    since: date | None = None,
    until: date | None = None,
    user: User | None = None,
    scope: str = "",
    any_date: bool = True,
    again: bool = False,
    **options: Any,
) -> Job:
    """Queue a scrape of a repository, or an update where one has covered the window.

    `any_date` is explained at `Window`, and `again` reads unchanged items too. `options` are the source's own.
    """
    if source not in SOURCES:
        raise Refusal(f"The source is one of: {', '.join(SOURCES)}.")
    name, chosen = _name_in(name), SOURCES[source]
    api_url()
    arguments = {"name": name, "again": again, **Window(since, until, any_date).to_json()}
    arguments |= chosen.arguments(name, **options)
    title = chosen.job_title.format(name)
    return job_start(kind=f"scrape_{source}", title=title, arguments=arguments, user=user, scope=scope)


def item_scrape_start(*, address: str, user: User | None = None, scope: str = "") -> Job:
    """Queue the reading of one pull request, issue or commit. The job's result has its `item_id`."""
    reference = reference_parse(as_on_github(address))
    if not reference.repository:
        raise Refusal("That is no pull request, issue or commit on GitHub. For GitHub Enterprise, set GITHUB_API_URL.")
    key = {"kind": str(reference.kind), "number": reference.number, "commit": reference.commit}
    arguments = {"name": reference.repository, "key": key}
    return job_start(kind="scrape_item", title=f"Scrape {reference}", arguments=arguments, user=user, scope=scope)


def items_incomplete(item_ids: Iterable[int]) -> list[int]:
    """Those of the items that are stubs, or whose discussion or patches have yet to be fetched."""
    groups = (incomplete(Item.objects.filter(id__in=ids)).values_list("id", flat=True) for ids in batches(item_ids))
    return sorted({item_id for group in groups for item_id in group})


def items_fetch_start(*, item_ids: Iterable[int], user: User | None = None, scope: str = "") -> Job:
    """Queue the completion of items from GitHub. Those that are complete, as git leaves them, cost no request."""
    arguments = {"item_ids": (ids := items_incomplete(item_ids))}
    title = f"Fetch the evidence of {counted(len(ids), 'item')}"
    return job_start(kind="fetch_items", title=title, arguments=arguments, user=user, scope=scope)


def scrape_estimate(
    *, name: str, since: date | None = None, until: date | None = None, user: User | None = None
) -> Estimate | None:
    """How long a first scrape from GitHub would take without a token, as a sentence by `str`. None with a token.

    It asks GitHub twice, so call it when a user asks, not whenever a page loads.
    """
    name, window = _name_in(name), Window(since, until)
    if github_token_for(user):
        return None
    try:
        return estimate_read(RestReader(Client("", is_hasty=True), name), window)
    except RateLimited:
        raise Refusal(f"This hour's requests to GitHub are used up. {ADVICE}") from None
    except (Unavailable, NotServed) as fault:
        raise NoAnswer(f"{api_url()} gave no answer ({fault}). Check the network and GITHUB_API_URL.") from None
