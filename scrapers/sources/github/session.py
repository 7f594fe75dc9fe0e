"""What the GitHub jobs share: a client, saving with the checkpoint, and waiting without holding a worker."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from bugstudy.accounts.permissions import github_token_for
from bugstudy.errors import Refusal
from bugstudy.jobs.runner import Postpone, Run
from scrapers.items.hosts import api_url
from scrapers.items.records import MOST_FILES, NOT_IN_CLONE, Absent, ItemRecord
from scrapers.models import Item, Repository
from scrapers.sources.github import client
from scrapers.sources.github.client import (
    Client,
    NoGraphQL,
    NotServed,
    OlderSchema,
    RateLimited,
    Unavailable,
    Unreachable,
)
from scrapers.sources.github.estimates import ADVICE
from scrapers.sources.github.graphql import LARGEST_PAGE, GraphQLReader
from scrapers.sources.github.pages import FILES_CUT, Overview
from scrapers.sources.github.rest import RestReader
from scrapers.storing.items import absence_store, details_store, files_replace
from scrapers.storing.merging import commit_identify, repository_identify
from scrapers.storing.privacy import source_admit

SECONDS_AFTER_OUTAGES = (5, 20, 60, 300, 900)
SECONDS_AFTER_A_SECONDARY_LIMIT = 60
PATCHES_FAILED = "GitHub failed to give the patches"


class Session:
    def __init__(self, run: Run) -> None:
        self.run, self.state = run, run.checkpoint
        answers = self.state.pop("answers", None)
        self.client = Client(github_token_for(run.job.created_by), answers)
        self.client.on_silence, self.client.on_answer = self._tell_of_silence, self._tell_of_answer
        # What the job said before it began to tell of trouble. It says that again once GitHub answers.
        self.calm_message = None if answers is None else "The wait is over."
        if answers is not None:
            trouble, is_failing = self.state.get("trouble", "GitHub was busy"), bool(self.state.get("outages"))
            run.report()
            run.tell(f"{trouble}. Asking again.", is_stalled=is_failing)
        self.reader: GraphQLReader | RestReader

    def _tell_of_silence(self) -> None:
        if self.calm_message is None:
            self.run.job.refresh_from_db(fields=["message"])
            self.calm_message = self.run.job.message
        self.run.tell(
            f"{api_url()} gave no answer within {client.TIMEOUT_SECONDS} seconds. Asking again.", is_stalled=True
        )

    def _tell_of_answer(self) -> None:
        if self.calm_message is not None:
            self.run.tell(self.calm_message, is_stalled=False)
            self.calm_message = None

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
        except OlderSchema:
            self.state["has_no_graphql"] = True
            raise self._postponed("This host's GraphQL is too old, so REST is read instead", timedelta()) from None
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
        self.state.update(answers=self.client.answers, trouble=reason)
        if isinstance(self.reader, GraphQLReader):
            self.state["page_size"] = self.reader.page_size
        self.run.report()
        return Postpone(f"{reason}. Waiting until {until:%Y-%m-%d %H:%M:%S} UTC.{advice}", until=until)

    def details_read(self, items: Sequence[Item]) -> list[ItemRecord | Absent]:
        """Commits come one at a time, and through REST, which alone has their patches."""
        if items[0].number is None or isinstance(self.reader, RestReader):
            return self.rest.details(items)
        results = self.reader.details(items)
        for item, record in zip(items, results, strict=True):
            if isinstance(record, ItemRecord) and not (record.is_partial or item.is_from_git):
                self._files_complete(record)
        return results

    def _files_complete(self, record: ItemRecord) -> None:
        """Where GraphQL gave no list of files, REST may."""
        if record.files is not None or record.kind != Item.Kind.PULL_REQUEST:
            return
        try:
            record.files = self.rest.files(record.number or 0)[:MOST_FILES]
            record.withheld += [FILES_CUT] if len(record.files) == MOST_FILES else []
        except (NotServed, Unavailable) as fault:
            record.withheld.append(f"GitHub did not list the changed files ({fault}).")
            record.is_partial = True

    @staticmethod
    def details_save(repository: Repository, items: Sequence[Item], results: Sequence[ItemRecord | Absent]) -> None:
        for item, result in zip(items, results, strict=True):
            if isinstance(result, Absent):
                absence_store(item, result)
            elif item.number is None:
                commit_identify(item=item, commit=result.commit)
        details_store(repository, [result for result in results if isinstance(result, ItemRecord)])

    def patches_fetch(self, item: Item, **progress: Any) -> None:
        """A failure is marked on the item, whose patches stay due: the job goes on, and the next one tries again."""
        files, note, failure = [], "GitHub gave no patch.", []
        try:
            files = self.rest.files(item.number or 0)
        except (NotServed, Unavailable) as fault:
            if isinstance(fault, NotServed) and fault.status in (404, 410):
                note = f"GitHub did not give the patch ({fault})."[:200]
            else:
                self.rest.require_github()
                failure = [f"{PATCHES_FAILED} ({fault}). The next fetch tries again."]
        with self.saving(**progress):
            for held in Item.objects.filter(id=item.id).select_for_update(no_key=True).only("withheld", "is_from_git"):
                held.withheld = [each for each in held.withheld if not each.startswith(PATCHES_FAILED)] + failure
                held.save(update_fields=["withheld"])
                if files and not held.is_from_git:
                    files_replace({item.id: files[:MOST_FILES]})
                elif not failure:
                    item.files.filter(patch=None, patch_note__in=["", NOT_IN_CLONE]).update(patch_note=note)

    @transaction.atomic
    def identify(self, asked_name: str, overview: Overview) -> Repository:
        """Refuses a study's job if the study may not see the repository."""
        repository = repository_identify(asked_name=asked_name, name=overview.name, github_id=overview.github_id)
        privacy = Repository.Privacy.PRIVATE if overview.is_private else Repository.Privacy.PUBLIC
        source_admit(repository=repository, privacy=privacy, scope=self.run.job.scope)
        return repository
