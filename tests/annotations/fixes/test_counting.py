"""Which linked changes make up a fix. The right sizes are the numbers of lines that each test commits."""

from datetime import date

import pytest

from annotations.evidence.fetching import fetch_start
from annotations.evidence.fixes.choices import fix_add, fix_reject
from annotations.evidence.fixes.phrases import phrase_preview, phrase_set, phrases_proposed
from annotations.evidence.fixes.proposals import fixes_proposed
from annotations.models import Allowance
from annotations.predictions.sources.language_model.prompts import prompts_of
from annotations.selection.funnel import funnel_of_plan
from annotations.selection.projects import project_save
from annotations.selection.rules import Rule
from annotations.selection.scraping import incomplete_items
from annotations.selection.services import selection_apply
from bugstudy.errors import Forbidden, Refusal
from scrapers.models import Item
from tests.annotations.fixes.kiln import NAME, lines
from tests.github_standin import File, Remark
from tests.scrapers.scraping import finish, scrape
from tests.team import Team


def reject(kiln, report, number):
    change = Item.shared.get(repository__name=NAME, number=number)
    fix_reject(member=kiln.team.rater_a, candidate=kiln.candidate(report), change_id=change.id)


def add(kiln, report, address):
    fix_add(member=kiln.team.rater_a, candidate=kiln.candidate(report), address=address)


def test_an_abandoned_pull_request_and_a_passing_mention_fix_nothing(kiln):
    kiln.issue(1)
    kiln.tracker.pull(2, "A try", body="Fixes #1", is_abandoned=True, files=[File("a.c")])
    kiln.pull(3, "Tidy", "This is near #1.", {"b.c": lines(3)})
    plan = kiln.collect()
    assert (kiln.fixes(1), kiln.size(1)) == ({}, None)
    assert [row.texts[-1] for row in funnel_of_plan(kiln.study, plan, as_applied=True).report_rows] == ["1", "0"]


def test_a_rollup_that_git_shows_adds_nothing(kiln):
    kiln.issue(1)
    with kiln.clone.merged("Auto merge of #30 - x:rollup, r=x\n\nRollup of 2 pull requests\n\n- #28 (Fixes #1)"):
        for number, body in ((28, "Fixes #1"), (29, "Unrelated")):
            with kiln.clone.merged(f"Rollup merge of #{number} - y:fix, r=x\n\nWork\n\n{body}"):
                kiln.clone.commit("Work", {f"{number}.c": lines(number)})
    kiln.collect()
    assert (kiln.fixes(1), kiln.size(1)) == ({"#28": "words"}, 28)
    reject(kiln, 1, 28)
    assert kiln.fixes(1) == {}


def test_a_rollup_that_only_github_shows_adds_nothing(kiln):
    kiln.issue(1)
    kiln.tracker.pull(2, "Oil it", body="Fixes #1", files=[File("a.c")])
    kiln.tracker.pull(3, "Rollup of 2 pull requests", body="- #2 (Fixes #1)", files=[File("a.c"), File("b.c")])
    kiln.collect(git=False)
    assert (kiln.fixes(1), kiln.size(1)) == ({"#2": "words"}, 2)


def test_a_reverted_fix_and_its_revert_add_nothing_until_the_revert_is_undone(kiln):
    kiln.issue(1)
    first = kiln.pull(2, "Fix #1 with oil", "", {"a.c": lines(5)})
    revert = kiln.pull(3, 'Revert "Fix #1 with oil"', f"This reverts commit {first}.", {"a.c": None})
    kiln.collect()
    assert kiln.fixes(1) == {}
    kiln.pull(4, 'Reapply "Fix #1 with oil"', f"This reverts commit {revert}.", {"a.c": lines(5)})
    kiln.collect()
    assert (kiln.fixes(1), kiln.size(1)) == ({"#2": "words"}, 5)


def test_a_choice_outlives_scrapes_and_the_rule_and_binds_no_other_study(kiln):
    kiln.with_two_fixes_and_a_backport()
    kiln.collect()
    other = Team("other").study
    Allowance.objects.create(repository=kiln.project.repositories.get(), study=other)
    project_save(study=other, name="Kiln", repositories=[NAME])
    reject(kiln, 1, 2)
    assert (kiln.fixes(1), kiln.size(1)) == ({"#3": "tracker"}, 12)
    reject(kiln, 1, 3)
    scrape(NAME, again=True)
    for _ in range(2):
        assert kiln.select(linked_fix=True).selected_count == 0
    assert selection_apply(study=other, rule=Rule(kinds=("issue",), linked_fix=True)).selected_count == 1
    kiln.select()
    add(kiln, 1, "2")
    assert (kiln.fixes(1), kiln.size(1)) == ({"#2": "hand"}, 30)


def test_a_fix_that_is_not_fetched_leaves_the_size_unknown_and_counts_once_afterwards(kiln):
    kiln.with_two_fixes_and_a_backport()
    kiln.collect()
    add(kiln, 1, kiln.tip[:9])
    add(kiln, 1, f"https://github.com/{NAME}/pull/5")
    assert (len(kiln.fixes(1)), kiln.size(1)) == (4, None)
    assert 5 in incomplete_items(kiln.study).values_list("number", flat=True)
    kiln.pull(5, "More", "", {"more.c": lines(7)})
    finish(fetch_start(study=kiln.study, item_ids=[kiln.candidate(1).item_id], user=None))
    assert (kiln.fixes(1), kiln.size(1)) == ({"#2": "words", "#3": "tracker", "#5": "hand"}, 49)


def test_naming_a_private_change_shows_nothing_of_it(kiln, github):
    secret = github.add("acme/secret")
    secret.is_private = True
    secret.pull(7, "MARKER title", body=f"MARKER fixes {NAME}#1", files=[File("MARKER.c")])
    scrape("acme/secret")
    kiln.issue(1)
    kiln.collect(git=False)
    assert kiln.fixes(1) == {}
    add(kiln, 1, "acme/secret#7")
    assert (kiln.fixes(1), kiln.size(1)) == ({"acme/secret#7": "hand"}, None)
    id, hidden = kiln.candidate(1).id, Item.shared.get(number=7)
    client, root = kiln.team.client(kiln.team.rater_a), kiln.study.get_absolute_url()
    for page in (f"items/{id}/", f"items/{id}/fix/", "collect/fixes/"):
        assert (response := client.get(root + page)).status_code == 200 and "MARKER" not in response.text
    assert client.get(f"{root}items/{id}/evidence/?item={hidden.id}").status_code == 404
    assert "MARKER" not in prompts_of(kiln.study, [id], budget=5000, sends_private=True)[id].text


def test_what_cannot_be_a_fix_and_who_cannot_choose(kiln):
    kiln.issue(1)
    kiln.issue(2)
    kiln.collect(git=False)
    for address, message in (("#2", "is an issue"), ("1", "is an issue"), ("the second one", "names no item")):
        with pytest.raises(Refusal, match=message):
            add(kiln, 1, address)
    with pytest.raises(Forbidden):
        fix_add(member=kiln.team.viewer, candidate=kiln.candidate(1), address="9")
    assert not kiln.study.fix_choices.exists()


def test_a_projects_phrase_is_proposed_and_previewed_and_counts_once_it_is_named(kiln):
    for number in (1, 2, 3):
        kiln.issue(number)
        kiln.pull(
            number + 10, f"Change {number}", f"Why\n\nMaster Issue: #{number}\n\nSee #4", {f"{number}.c": lines(4)}
        )
    kiln.issue(4)
    kiln.collect()
    assert ("master issue", 3) in phrases_proposed(kiln.project)
    assert phrase_preview(kiln.project, "Master Issue: #N")[:3] == ("master issue", 3, 3) and not kiln.fixes(1)
    phrase_set(member=kiln.team.lead, project=kiln.project, text="Master Issue: #N", is_used=True)
    assert (kiln.fixes(1), kiln.size(1), kiln.fixes(4)) == ({"#11": "phrase"}, 4, {})
    assert kiln.select(kinds=["issue", "pull_request"], linked_fix=True).selected_count == 6
    phrase_set(member=kiln.team.lead, project=kiln.project, text="master issue", is_used=False)
    assert not kiln.fixes(1)


def test_screening_goes_by_the_files_of_a_reports_fix(kiln):
    for number, files in ((1, ["a.md"]), (2, ["b.md", "b.c"]), (3, [])):
        kiln.issue(number)
        for place, name in enumerate(files):
            kiln.pull(10 * number + place, f"Change {name}", f"Fixes #{number}", {name: lines(2)})
    kiln.collect(excluded_path_sets=["docs"])
    assert set(kiln.study.candidates.values_list("item__number", flat=True)) == {2, 3}


def test_likely_fixes_are_proposed_and_reports_of_one_fix_are_pointed_out(kiln):
    kiln.issue(1, "The thermostat overshoots", comments=[Remark("I think #11 did it.")], at="2020-03-03T00:10:00Z")
    kiln.issue(2, "Too hot")
    kiln.issue(3, "Far too hot")
    kiln.pull(10, "Paint the door", "", {"door.c": lines(1)})
    kiln.pull(11, "Damp the thermostat", "", {"heat.c": lines(1)})
    kiln.pull(12, "Cool down", "Fixes #2, fixes #3", {"fan.c": lines(1)})
    kiln.collect()
    assert [each.item.number for each in fixes_proposed(kiln.study.id, kiln.candidate(1).item)] == [11]
    client, root = kiln.team.client(kiln.team.rater_a), kiln.study.get_absolute_url()
    groups = client.get(f"{root}collect/fixes/").context["groups"]
    assert [[each.item.number for each in group] for group in groups] == [[2, 3]]
    assert f"the same change fixes {NAME}#3" in client.get(f"{root}items/{kiln.candidate(2).id}/").text
    found = client.get(f"{root}items/{kiln.candidate(2).id}/originals/").json()["items"]
    assert found[0]["id"] == kiln.candidate(3).id
    client.post(f"{root}items/{kiln.candidate(1).id}/fix/change/", {"address": f"{NAME}#11"})
    assert kiln.fixes(1) == {"#11": "hand"}


def test_the_tracker_names_a_fix_that_landed_before_the_window(kiln):
    kiln.issue(1)
    kiln.pull(2, "Early", "", {"a.c": lines(5)}, closes=[1])
    kiln.tracker.pull(3, "Late", at="2020-04-01T00:00:00Z", closes=[1], files=[File("b.c")])
    kiln.tracker.pull(4, "Given up", at="2020-03-01T00:00:00Z", closes=[1], is_abandoned=True)
    scrape(NAME, since=date(2020, 3, 20))
    kiln.select()
    assert (kiln.fixes(1), kiln.size(1)) == ({"#2": "tracker", "#3": "tracker"}, None)
    finish(fetch_start(study=kiln.study, item_ids=[kiln.candidate(1).item_id], user=None))
    assert kiln.size(1) == 7


def test_a_fix_that_lands_again_counts_once_though_its_revert_is_not_linked(kiln):
    kiln.issue(1)
    first = kiln.pull(2, "Oil", "Fixes #1", {"a.c": lines(30)})
    revert = kiln.pull(3, 'Revert "Oil"', f"This reverts commit {first}.", {"a.c": None})
    kiln.pull(4, 'Reapply "Oil"', f"This reverts commit {revert}.\n\nFixes #1", {"a.c": lines(30)})
    kiln.collect()
    assert (kiln.fixes(1), kiln.size(1)) == ({"#2": "words"}, 30)


def test_a_revert_on_a_release_branch_leaves_the_fix_standing(kiln):
    kiln.issue(1)
    first = kiln.pull(2, "Oil", "Fixes #1", {"a.c": lines(6)})
    kiln.clone.git("checkout", "-b", "1.x")
    kiln.pull(3, '[1.x] Revert "Oil"', f"This reverts commit {first}.", {"a.c": None}, base="1.x")
    kiln.clone.git("checkout", "main")
    kiln.collect()
    assert (kiln.fixes(1), kiln.size(1)) == ({"#2": "words"}, 6)


def test_a_raters_choices_are_their_own_until_the_round_closes(kiln):
    kiln.issue(1)
    kiln.pull(2, "Oil", "Fixes #1", {"hinge.c": lines(3)})
    kiln.pull(3, "Wax", "", {"latch.c": lines(20)})
    kiln.pull(4, "Paint", "", {"paint.c": lines(100)})
    kiln.collect()
    add(kiln, 1, "#4")
    team, root = kiln.team, f"{kiln.study.get_absolute_url()}items/{kiln.candidate(1).id}/"
    round = team.open_round([kiln.candidate(1)])

    def seen_by(member):
        pages = (team.client(member).get(f"{root}{page}").text for page in ("evidence/", "fix/"))
        evidence, choices = pages
        return [name for name in ("hinge.c", "latch.c", "paint.c") if name in evidence], choices.count(
            f" by {team.rater_a}"
        )

    add(kiln, 1, "#3")
    reject(kiln, 1, 2)
    assert seen_by(team.rater_a) == (["latch.c", "paint.c"], 3)
    assert seen_by(team.rater_b) == seen_by(team.lead) == (["hinge.c", "paint.c"], 1)
    assert kiln.size(1) == 103
    kiln.close(round, 1)
    assert (seen_by(team.rater_b), kiln.size(1)) == ((["latch.c", "paint.c"], 3), 120)
