"""What release 0.1.0 scraped is completed by the next scrape."""

from datetime import date
from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection
from django.utils import timezone

from annotations.evidence.allowances import allowance_give
from annotations.models import Candidate
from bugstudy.jobs.models import Job
from scrapers.items.repositories import repository_find, repository_get_or_create
from scrapers.models import Item
from scrapers.services import scrape_start
from scrapers.storing.coverage import is_outdated, is_scraped
from tests.scrapers.clones import read
from tests.scrapers.scraping import assert_complete, finish, scrape


def upgrade():
    migration = import_module("scrapers.migrations.0003_whole_population")
    migration.scrapes_outdate(apps, SimpleNamespace(connection=connection))
    import_module("scrapers.migrations.0008_restart_the_first_release_s_scrapes").scrapes_restart(apps, None)


def test_an_old_git_scrape_heals_and_a_studys_items_stay(clone, team):
    held, unheld = (clone.commit(f"Fix\n\nCloses #{n} from x/fix", {f"{n}.py": "x\n"}) for n in (1, 2))
    first = clone.commit("Test\n\nPR-URL: https://github.com/acme/widget/pull/3", {"test.py": "x\n"})
    second = clone.commit("Fix\n\nPR-URL: https://github.com/acme/widget/pull/3", {"fix.py": "x\n"})
    widget, now = repository_get_or_create(name="acme/widget"), timezone.now()
    old = {"is_from_git": True, "scraped_at": now, "landed_at": now}
    commits = [widget.items.create(kind="commit", commit=hash, **old) for hash in (held, unheld, second)]
    cut_short = widget.items.create(kind="pull_request", number=3, commit=first, **old)
    allowance_give(repository_id=widget.id, study=team.study)
    project = team.study.projects.first()
    candidate = Candidate.objects.create(study=team.study, project=project, item=commits[0], origin="rule")
    widget.scrapes.create(source="git")
    upgrade()
    assert is_outdated(widget) and not is_scraped(widget)

    read(clone, until=date(2020, 6, 1))
    assert is_outdated(widget) and not is_outdated(widget, date(2020, 1, 1), date(2020, 2, 1))
    items = read(clone)
    assert set(items) == {clone.root, 1, 2, 3, held} and items[held]["part_of"] == "acme/widget#1"
    assert Candidate.objects.get(id=candidate.id).item == commits[0]
    assert set(cut_short.files.values_list("filename", flat=True)) == {"test.py", "fix.py"}
    assert is_scraped(widget) and not is_outdated(widget)


def test_an_old_github_scrape_and_its_waiting_job_heal(api, widget):
    scrape()
    Item.objects.update(base_branch="")
    Item.objects.filter(number=5).update(commit="", landed_at=None)
    repository_find("acme/widget").landings.all().delete()
    job = scrape_start(name="acme/widget")
    Job.objects.filter(id=job.id).update(checkpoint={"name": "acme/widget", "api": api, "step": "details"})
    upgrade()
    finish(job)
    assert_complete(widget)
    assert is_scraped(repository_find("acme/widget"))
