"""What a study may know of the scrapes of its repositories. One that it may not see looks as if never scraped."""

from functools import partial

from annotations.access.evidence import hidden_repository_ids
from annotations.models import Project, Study
from annotations.selection.rules import Rule
from scrapers.items.windows import Window
from scrapers.models import Repository, Scrape
from scrapers.storing import coverage
from scrapers.storing.audit import Audit, audit


def sources_needed(rule: Rule) -> list[str]:
    """Git history has no issues, labels or open items, and GitHub gives no commits without a pull request."""
    goes_by_landing = rule.state == rule.date == "landed" and not (rule.required_labels or rule.excluded_labels)
    needs = {
        "github": "issue" in rule.kinds or ("pull_request" in rule.kinds and not goes_by_landing),
        "git": "commit" in rule.kinds,
    }
    return [source for source, is_needed in needs.items() if is_needed]


class Coverage:
    def __init__(self, study: Study) -> None:
        self._hidden_ids = hidden_repository_ids(study)

    def _sees(self, repository: Repository) -> bool:
        return repository.id not in self._hidden_ids

    def is_scraped(
        self, repository: Repository, project: Project, *, by: str = "landed", source: str | None = None
    ) -> bool:
        window = project.since, project.until
        return self._sees(repository) and coverage.is_scraped(repository, *window, by=by, source=source)

    def is_enough(self, repository: Repository, project: Project, rule: Rule) -> bool:
        """Whether finished scrapes hold all that the rule could take."""
        covers = partial(self.is_scraped, repository, project, by=rule.date)
        return covers() and all(covers(source=source) for source in sources_needed(rule))

    def is_outdated(self, repository: Repository, project: Project) -> bool:
        return self._sees(repository) and coverage.is_outdated(repository, project.since, project.until)

    def latest(self, repository: Repository) -> Scrape | None:
        scrapes = list(repository.scrapes.all()) if self._sees(repository) else []
        return max(scrapes, key=lambda scrape: scrape.finished_at, default=None)

    def scrapes(self, repository: Repository, project: Project) -> list[Scrape]:
        """Those that count towards the project's window."""
        window = Window(project.since, project.until)
        return coverage.scrapes_touching(repository, window) if self._sees(repository) else []

    def audit(self, repository: Repository, project: Project) -> Audit | None:
        return audit(repository, project.since, project.until) if self.scrapes(repository, project) else None

    def warnings(self, project: Project) -> list[str]:
        audits = (self.audit(repository, project) for repository in project.repositories.all())
        return [text for each in audits if each for text in each.warnings]
