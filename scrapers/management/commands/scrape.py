import re
from datetime import date
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser

from bugstudy.errors import Refusal
from bugstudy.jobs.terminal import job_follow
from scrapers.items.hosts import as_on_github
from scrapers.items.references import reference_find
from scrapers.services import item_scrape_start, scrape_start
from scrapers.sources.git.locations import GitLocation

NO_TOKEN = (
    "No GITHUB_TOKEN is set, so GitHub allows 60 requests an hour: every 15 pull requests take about an hour. "
    "With a token, or with --git, thousands take minutes."
)


class Command(BaseCommand):
    help = "Collect a repository's pull requests and issues, or one item. Run it again to resume or to update."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="OWNER/NAME", help="a repository, or the URL of one item")
        parser.add_argument("--git", metavar="PATH_OR_URL", help="read this git history instead of GitHub")
        parser.add_argument("--branch", metavar="NAME", help="with --git, read this branch instead of the default one")
        parser.add_argument("--since", metavar="DATE", help="the first UTC day, as YYYY-MM-DD")
        parser.add_argument("--until", metavar="DATE", help="the last UTC day, included")
        flags = {
            "--any-date": "also take what was created inside the window but ended outside it",
            "--patches": "with a token, fetch every patch, at a request for each pull request",
            "--again": "read unchanged items too",
        }
        for flag, meaning in flags.items():
            parser.add_argument(flag, action="store_true", help=meaning)

    def handle(self, *, name: str, git: str | None, since: str | None, until: str | None, **options: Any) -> None:
        if options["branch"] is not None and git is None:
            raise Refusal("--branch goes with --git. GitHub lists the pull requests of every branch.")
        reference = reference_find(as_on_github(name))
        if reference and (reference.repository or re.search(r"/(pull|issues|commit)/", reference.url)):
            if git is not None or since or until:
                raise Refusal("--git, --since and --until go with a repository's name, not with one item.")
            job = item_scrape_start(address=name)
        else:
            own = {"patches": options["patches"]}
            if git is not None:
                own = {"source": "git", "git": GitLocation.typed(git), "branch": options["branch"]}
            own |= {flag: options[flag] for flag in ("any_date", "again")}
            job = scrape_start(name=name, since=_day(since, "--since"), until=_day(until, "--until"), **own)
            if git is None and not settings.GITHUB_TOKEN:
                self.stderr.write(NO_TOKEN, style_func=str)
        job = job_follow(job)
        self.stdout.write(job.message)


def _day(text: str | None, flag: str) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError:
        raise Refusal(f"{flag} takes a day as YYYY-MM-DD, such as 2020-07-31, not {text!r}.") from None
