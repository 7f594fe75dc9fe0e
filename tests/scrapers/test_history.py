"""Real pull requests. `benchmarks.scrape_complete` does the same for all 19,637, with discussion."""

from datetime import date

from annotations.selection.services import selection_apply
from tests.scrapers.scraping import assert_complete, scrape


def test_the_papers_windows_give_its_candidates(shared, team, github):
    for project in team.study.projects.all():
        for repository in project.repositories.exclude(name__endswith="-tf"):
            window = {"since": project.since, "until": project.until}
            is_small = repository.name.endswith("-onnx")
            served = github.add_history(shared, repository.name, discussion=is_small, **window)
            scrape(repository.name, **window)
            assert_complete(served)
    selection_apply(study=team.study)
    assert [project.candidates.count() for project in team.study.projects.all()] == [606, 268, 234]
    assert team.study.candidates.filter(item__repository__name__endswith="-onnx").count() == 5


def test_a_month_of_bot_landings_without_a_token(shared, db, github, settings):
    settings.GITHUB_TOKEN = ""
    glow = github.add_history(shared, "pytorch/glow", since="2020-01-01", until="2020-01-31")
    assert not any(entry.merged_at for entry in glow.entries.values())
    scrape("pytorch/glow", since=date(2020, 1, 1), until=date(2020, 2, 1))
    assert_complete(glow)
