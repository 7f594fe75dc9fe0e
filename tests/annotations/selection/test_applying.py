import random
from datetime import date
from io import StringIO

import pytest
from django.core.management import call_command

from annotations.access.viewer import Owner
from annotations.models import Annotation, Assignment, Decision
from annotations.predictions.storing import ImportedPrediction, predictions_import
from annotations.selection.by_hand import candidate_choose, candidates_add
from annotations.selection.funnel import funnel_add_decisions, funnel_of_plan
from annotations.selection.plans import Plan
from annotations.selection.projects import coverage_warnings, project_delete, project_save
from annotations.selection.rules import Rule
from annotations.selection.services import selection_apply
from annotations.verdicts.answers import Answer
from bugstudy.errors import Refusal
from scrapers.items.repositories import repository_find
from scrapers.models import Repository


def apply(team, **changes):
    return selection_apply(study=team.study, rule=Rule.from_json(team.study.selection | changes))


def selected(team):
    return sorted(team.study.candidates.filter(is_selected=True).values_list("item__title", flat=True))


def funnel_rows(study):
    funnel = funnel_of_plan(study, Plan(study, Rule.from_json(study.selection)), as_applied=False)
    funnel_add_decisions(funnel, Owner(study))
    return funnel.rows


def test_a_narrower_rule_drops_only_what_nobody_has_touched(team, scraped):
    titles = ["Fix assigned", "Fix decided", "Fix original", "Fix pinned", "Fix removed", "Fix untouched"]
    for title in titles:
        scraped(title)
    apply(team)
    assigned, decided, original, pinned, removed, _ = team.study.candidates.order_by("item__title")
    team.closed_round({decided: (Answer(duplicate_of_id=original.id),) * 2})
    team.open_round([assigned])
    candidates_add(study=team.study, links=[str(pinned.item)], reason="The referee named it.")
    candidate_choose(candidate=removed, is_selected=False, reason="A revert.")
    work = [list(model.objects.values()) for model in (Assignment, Annotation, Decision)]

    plan = apply(team, keywords=["nothing"])
    assert selected(team) == titles[:4]
    assert "4 selected: 0 new, 1 dropped" in plan.summary and "in a round or decided: 3" in plan.summary
    assert not team.study.candidates.filter(matched__isnull=False).exists()

    apply(team, keywords=["fix"])
    assert selected(team) == [*titles[:4], "Fix untouched"]
    assert team.study.candidates.get(id=removed.id).reason == "A revert."
    assert [list(model.objects.values()) for model in (Assignment, Annotation, Decision)] == work
    assert not apply(team).changes_anything


def test_a_models_labels_keep_no_item_selected_and_come_back_with_it(team, scraped):
    scraped("Fix it"), scraped("Add a prefix")
    apply(team)
    answers = {each.id: ImportedPrediction(team.answer()) for each in team.study.candidates.all()}
    predictions_import(record=team.study.imports.create(filename="m.csv"), model="m", predictions=answers)

    assert apply(team, match="word_start").dropped_count == 1 and selected(team) == ["Fix it"]
    assert not apply(team).changes_anything
    assert apply(team, match="anywhere").added_count == 1
    assert set(team.study.candidates.selected().values_list("predictions__candidate", flat=True)) == set(answers)


def test_imported_and_recall_items_learn_whether_the_rule_takes_them(team, scraped):
    place = {"project": team.study.projects.get(name="TVM")}
    for title in ("Fix imported", "Tidy imported"):
        team.study.candidates.create(**place, item=scraped(title), origin="import")
    drawn = team.study.candidates.create(**place, item=scraped("Repair drawn"), origin="recall", is_selected=False)
    team.closed_round({drawn: (team.answer(),) * 2})
    apply(team)
    assert selected(team) == ["Fix imported", "Tidy imported"]
    assert team.study.candidates.get(matched__isnull=False).item.title == "Fix imported"
    apply(team, keywords=["fix", "repair"])
    assert "Repair drawn" in selected(team)


def test_the_rule_takes_an_item_whose_import_was_undone(team, scraped):
    place = {
        "project": team.study.projects.get(name="TVM"),
        "origin": "import",
        "is_selected": False,
        "is_undone": True,
    }
    place["reason"] = "Its import was undone."
    for title in ("Fix", "Tidy"):
        team.study.candidates.create(**place, item=scraped(title))
    assert "1 selected: 1 new" in apply(team).summary
    assert list(team.study.candidates.filter(is_selected=True).values_list("origin", "reason")) == [("rule", "")]


def test_a_count_of_candidates_needs_a_scrape_of_every_repository_and_day(team, scraped):
    def counted():
        apply(team)
        return set(team.study.projects.exclude(selected_at=None).values_list("name", flat=True))

    scraped()
    repository_find("pytorch/glow").scrapes.create(source="github", since=date(2020, 1, 1))
    repository_find("NervanaSystems/ngraph-onnx").scrapes.create(source="github")
    assert counted() == set()
    repository_find("apache/tvm").scrapes.create(source="git")
    assert counted() == {"TVM"}

    tvm = team.study.projects.get(name="TVM")
    same = {"study": team.study, "project": tvm, "repositories": ["dmlc/tvm"], "since": tvm.since}
    assert project_save(**same, name="Apache TVM", until=tvm.until).selected_at
    assert project_save(**same, name="TVM", until=None).selected_at is None
    assert counted() == {"TVM"}
    team.study.selection["kinds"] = ["issue"]
    assert counted() == set()


def test_two_projects_share_a_repository_by_their_windows(team, scraped):
    scraped("Fix early"), scraped("Fix late", landed_at="2020-09-01T00:00:00Z")
    apply(team)
    tvm = team.study.projects.get(name="TVM")
    project_save(study=team.study, project=tvm, name="TVM", repositories=["apache/tvm"], until=date(2020, 6, 30))
    project_save(study=team.study, name="TVM, later", repositories=["apache/tvm"], since=date(2020, 7, 1))
    assert "another project, with any labels: 1" in apply(team).summary
    projects = dict(team.study.candidates.values_list("item__title", "project__name"))
    assert projects == {"Fix early": "TVM", "Fix late": "TVM, later"}


def test_an_addition_is_all_or_nothing(team):
    links = ["https://github.com/dmlc/tvm/pull/7/files", "apache/tvm#7", "other/repository#1"]
    with pytest.raises(Refusal, match="other/repository#1 lies in none"):
        candidates_add(study=team.study, links=links, reason="Named in a survey.")
    with pytest.raises(Refusal, match="Give a reason"):
        candidates_add(study=team.study, links=links[:1], reason=" ")
    assert not team.study.candidates.exists() and not Repository.objects.filter(name="other/repository").exists()
    [added] = candidates_add(study=team.study, links=links[:2], reason="Named in a survey.")
    assert (str(added.item), added.project.name, added.origin, added.matched) == ("apache/tvm#7", "TVM", "hand", None)


def test_a_project_with_work_cannot_be_deleted(team, scraped):
    scraped(), scraped(), scraped(repository="pytorch/glow")
    apply(team)
    team.open_round(team.study.candidates.filter(project__name="TVM")[:1])
    with pytest.raises(Refusal, match="so it stays"):
        project_delete(project=team.study.projects.get(name="TVM"))
    project_delete(project=team.study.projects.get(name="Glow"))
    assert list(team.study.candidates.values_list("project__name", flat=True)) == ["TVM", "TVM"]


def test_the_funnel_gives_each_reason(team, scraped):
    scraped("Tidy"), scraped(landed_at=None), scraped(kind="issue")
    for _ in range(6):
        scraped()
    apply(team)
    two_bugs, one_bug, excluded, duplicate, removed, _ = team.study.candidates.order_by("id")
    answers = {
        two_bugs: Answer((team.bug(), team.bug())),
        one_bug: team.answer(),
        excluded: team.not_a_bug(),
        duplicate: Answer(duplicate_of_id=one_bug.id),
        removed: team.answer(),
    }
    team.closed_round({candidate: (answer, answer) for candidate, answer in answers.items()})
    candidate_choose(candidate=removed, is_selected=False, reason="A revert.")
    scraped("Fix scraped since")
    assert [(row.name, row.counts[0]) for row in funnel_rows(team.study)] == [
        ("Scraped", 10),
        ("Of another kind", -1),
        ("In another state", -1),
        ("Without a keyword", -1),
        ("Taken by the rule", 7),
        ("Removed by hand", -1),
        ("Waiting for the rule to be applied", -1),
        ("Selected", 5),
        ("Not decided yet", -1),
        ("Excluded: Not a bug fix", -1),
        ("Duplicates of another item", -1),
        ("Items with a bug", 2),
        ("Further bugs in those items", 1),
        ("Bugs", 3),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_whatever_happens_the_funnel_adds_up_and_the_preview_comes_true(team, scraped, seed):
    chance, words, projects = random.Random(seed), ["fix", "bug", "tidy"], list(team.study.projects.all())
    for _ in range(12):
        for _ in range(3):
            item = scraped(chance.choice(words), chance.choice(["apache/tvm", "pytorch/glow"]))
        origin = chance.choice(["import", "recall"])
        team.study.candidates.create(
            item=item, project=chance.choice(projects), origin=origin, is_selected=origin == "import"
        )
        some = chance.choice(list(team.study.candidates.order_by("id")))
        if chance.random() < 0.5:
            candidate_choose(candidate=some, is_selected=chance.random() < 0.5, reason="By chance.")
        else:
            team.closed_round({some: (chance.choice([team.answer(), team.not_a_bug()]),) * 2})
        running = None
        for row in funnel_rows(team.study):
            assert not row.is_stage or running in (None, row.counts)
            running = row.counts if row.is_stage else [a + b for a, b in zip(running, row.counts, strict=True)]

        rule = Rule(keywords=tuple(chance.sample(words, 2)))
        preview = Plan(team.study, rule)
        selection_apply(study=team.study, rule=rule)
        assert [p.candidates.filter(is_selected=True).count() for p in projects] == [
            preview.selected[project.id] for project in projects
        ]
        for title, matched in team.study.candidates.values_list("item__title", "matched"):
            assert (matched is not None) == (title in rule.keywords)


@pytest.mark.parametrize(
    ("rule", "enough", "advice"),
    [
        (Rule(), ["git", "github"], "window, or"),
        (Rule(date="closed"), ["github"], "window from GitHub, or"),
        (Rule(required_labels=("bug",)), ["github"], "window from GitHub, or"),
        (Rule(kinds=("pull_request", "commit")), ["git"], "window from git history, or"),
        (Rule(kinds=("commit",), date="created"), ["git"], "window from git history, or"),
        (Rule(kinds=("issue", "commit")), [], "window from GitHub and from git history, or"),
    ],
)
def test_a_count_waits_for_the_sources_that_the_rule_needs(team, rule, enough, advice):
    scrapes = repository_find("apache/tvm").scrapes
    assert advice in coverage_warnings(team.study, rule)[0]
    for sources in (["git"], ["github"], ["git", "github"]):
        scrapes.all().delete()
        for source in sources:
            scrapes.create(source=source)
        selection_apply(study=team.study, rule=rule)
        has_count = team.study.projects.get(name="TVM").selected_at is not None
        assert has_count == (len(sources) == 2 or sources[0] in enough)


def test_the_command_previews_and_applies(team, scraped):
    scraped("Fix it"), scraped("Add a prefix"), scraped("Hang")

    def select(*arguments):
        call_command("select", "--study", "compilers", *arguments, stdout=(out := StringIO()), stderr=out)
        return " ".join(out.getvalue().split())

    assert "Selected 1 0 0 1 Dry run" in select("--match", "word_start", "--dry-run")
    assert selected(team) == []
    assert "2 selected: 2 new" in select() and selected(team) == ["Add a prefix", "Fix it"]
    assert "Scrape apache/tvm over its window" in select("--keywords", "hang,crash")
    assert "0 new, 0 dropped" in select() and selected(team) == ["Hang"]
