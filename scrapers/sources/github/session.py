"""What the GitHub jobs share: a client, saving with the checkpoint, and waiting without holding a worker."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from bugstudy.errors import Refusal
from bugstudy.jobs.runner import Postpone, Run
from scrapers.items.hosts import api_url
from scrapers.items.records import Absent, ItemRecord
from scrapers.models import Item, Repository
from scrapers.sources.github.client import Client, NoGraphQL, NotServed, RateLimited, Unavailable, Unreachable
from scrapers.sources.github.estimates import ADVICE
from scrapers.sources.github.graphql import LARGEST_PAGE, GraphQLReader
from scrapers.sources.github.pages import MOST_FILES, Overview
from scrapers.sources.github.rest import RestReader
from scrapers.storing.items import absence_store, details_store, files_replace
from scrapers.storing.merging import commit_identify

SECONDS_AFTER_OUTAGES = (5, 20, 60, 300, 900)
SECONDS_AFTER_A_SECONDARY_LIMIT = 60


class Session:
    def __init__(self, run: Run) -> None:
        self.run, self.state = run, run.checkpoint
        answers = self.state.pop("answers", None)
        if answers is not None:
            run.report(message="The wait is over.")
        self.client = Client(answers)
        self.reader: GraphQLReader | RestReader

    def open(self, name: str) -> None:
        if self.client.has_token and not self.state.get("has_no_graphql"):
            self.reader = GraphQLReader(self.client, name, self.state.get("page_size", LARGEST_PAGE))
        else:
            self.reader = RestReader(self.client, name)

    @property
    def rest(self) -> RestReader:
        return RestReader(self.client, self.reader.name)

    def overview(self) -> Overview:
        try:
            return self.reader.overview()
        except NoGraphQL:
            self.state["has_no_graphql"] = True
            self.open(self.reader.name)
            return self.reader.overview()

    @contextmanager
    def saving(self, **progress: Any) -> Iterator[None]:
        """Work and checkpoint are saved together or not at all."""
        with transaction.atomic():
            yield
            self.state.update(outages=0, limits=0, has_begun=True)
            self.run.report(**progress)
        self.client.answers.clear()

    @contextmanager
    def patiently(self) -> Iterator[None]:
        try:
            yield
        except RateLimited as limit:
            doublings = min(self.state.get("limits", 0), 6)
            self.state["limits"] = doublings + 1
            wait = timedelta(seconds=SECONDS_AFTER_A_SECONDARY_LIMIT * 2**doublings)
            advice = "" if self.client.has_token else f" {ADVICE}"
            raise self._postponed("GitHub's rate limit is reached", limit.wait or wait, advice) from None
        except (Unavailable, NoGraphQL) as fault:
            outages = self.state.get("outages", 0)
            if isinstance(fault, Unreachable) and not self.state.get("has_begun"):
                raise Refusal(
                    f"{api_url()} cannot be reached ({fault}). Check the network and GITHUB_API_URL."
                ) from None
            if outages == len(SECONDS_AFTER_OUTAGES):
                self.state["outages"] = 0
                self.run.report()
                raise Refusal(f"GitHub keeps failing ({fault}). What was read is kept: try again later.") from None
            self.state["outages"] = outages + 1
            wait = timedelta(seconds=SECONDS_AFTER_OUTAGES[outages])
            raise self._postponed(f"GitHub is failing ({fault})", wait) from None
        except NotServed as refusal:
            raise Refusal(f"GitHub refused a request ({refusal}). Check what GITHUB_TOKEN may read.") from None

    def _postponed(self, reason: str, wait: timedelta, advice: str = "") -> Postpone:
        until = timezone.now() + wait
        self.state["answers"] = self.client.answers
        if isinstance(self.reader, GraphQLReader):
            self.state["page_size"] = self.reader.page_size
        self.run.report()
        return Postpone(f"{reason}. Waiting until {until:%Y-%m-%d %H:%M:%S} UTC.{advice}", until=until)

    def details_read(self, items: Sequence[Item]) -> list[ItemRecord | Absent]:
        """Commits come one at a time, and through REST, which alone has their patches."""
        return self.rest.details(items) if items[0].number is None else self.reader.details(items)

    @staticmethod
    def details_save(repository: Repository, items: Sequence[Item], results: Sequence[ItemRecord | Absent]) -> None:
        for item, result in zip(items, results, strict=True):
            if isinstance(result, Absent):
                absence_store(item, result)
            elif item.number is None:
                commit_identify(item=item, commit=result.commit)
        details_store(repository, [result for result in results if isinstance(result, ItemRecord)])

    def patches_fetch(self, item: Item, **progress: Any) -> None:
        try:
            files, note = self.rest.files(item.number or 0), ""
        except NotServed as refusal:
            if refusal.status == 403:
                raise
            files, note = [], f"GitHub did not give the patch ({refusal})."[:200]
        with self.saving(**progress):
            if not files:
                item.files.filter(patch=None, patch_note="").update(patch_note=note or "GitHub gave no patch.")
            elif Item.objects.filter(id=item.id, is_from_git=False).select_for_update(no_key=True).first():
                files_replace({item.id: files[:MOST_FILES]})
