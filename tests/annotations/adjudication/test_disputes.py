import pytest
from django.db.models import Sum
from playwright.sync_api import expect

from annotations.adjudication.selectors import comparison_of
from annotations.adjudication.services import dispute_settle, remark_add
from annotations.models import Decision, Dispute
from annotations.rounds.closing import round_close
from annotations.rounds.opening import round_open
from annotations.verdicts.answers import Answer
from annotations.verdicts.storage import answer_read
from bugstudy.errors import Forbidden, Refusal

STUDY = "/studies/compilers/"


def bug_total(team):
    return team.study.candidates.decided().aggregate(bugs=Sum("decision__verdict__bug_count"))["bugs"]


def test_only_the_fields_that_differ_are_marked_whatever_the_order_of_the_bugs(team):
    [candidate] = team.candidates(1)
    one, other = team.bug("Typo", "Hang"), team.bug("Concurrency", stage=None)
    team.closed_round({candidate: (Answer((one, other)), Answer((other, team.bug("Typo", "Crash"))))})
    rows = comparison_of(team.adjudicator, Dispute.objects.get())["rows"]
    assert [(row.name, sorted(row.cells)) for row in rows if row.differs] == [("Symptom", ["Crash", "Hang"])]


def test_names_are_hidden_until_asked_for_and_answer_a_is_not_always_one_person(team):
    candidates = team.candidates(30)
    team.closed_round(dict.fromkeys(candidates, (team.answer(), team.not_a_bug())))
    client = team.client(team.adjudicator)
    for page in (f"adjudicate/{candidates[0].id}/", f"items/{candidates[0].id}/"):
        assert "rater-a" not in client.get(STUDY + page).text
        assert "rater-a" in client.get(STUDY + page + "?names").text
    firsts = [comparison_of(team.adjudicator, dispute)["sides"][0] for dispute in Dispute.objects.all()]
    assert {side["annotation"].assignment.rater for side in firsts} == {team.rater_a, team.rater_b}


def test_a_repeat_round_hides_the_decision_and_the_discussion_from_its_raters(team):
    [candidate] = team.decide(team.not_a_bug())
    remark_add(candidate=candidate, member=team.adjudicator, text="Plainly no bug")
    with pytest.raises(Forbidden):
        remark_add(candidate=candidate, member=team.viewer, text="Agreed")
    client = team.client(team.lead)
    assert "Plainly no bug" in client.get(f"{STUDY}items/{candidate.id}/").text
    team.open_round([candidate], [team.lead])
    page = client.get(f"{STUDY}items/{candidate.id}/").text
    assert "Plainly no bug" not in page
    assert "Excluded" not in page
    assert client.get(f"{STUDY}adjudicate/{candidate.id}/").status_code == 403
    with pytest.raises(Forbidden):
        remark_add(candidate=candidate, member=team.lead, text="Hello")


def test_an_issue_and_its_fix_count_once(team):
    issue, fix = team.candidates(2)
    team.closed_round({issue: (Answer(duplicate_of_id=fix.id),) * 2})
    assert "does not count yet" in team.client(team.adjudicator).get(STUDY + "adjudicate/").text
    team.closed_round({fix: (team.answer(),) * 2})
    assert (bug_total(team), Dispute.objects.count()) == (1, 0)
    assert "does not count yet" not in team.client(team.adjudicator).get(STUDY + "adjudicate/").text


def test_two_raters_who_each_call_the_others_item_the_original_do_not_lose_the_bug(team):
    one, two = team.candidates(2)
    round = team.study.rounds.create(name="Single")
    round_open(round=round, pairs=[(one.id, team.rater_a.id), (two.id, team.rater_b.id)])
    team.submit(round, team.rater_a, one, Answer(duplicate_of_id=two.id))
    team.submit(round, team.rater_b, two, Answer(duplicate_of_id=one.id))
    round_close(round=round, member=team.lead)
    first, second = Dispute.objects.filter(closed_at=None).order_by("candidate")
    settle = {"member": team.adjudicator, "reason": "Looked again"}
    with pytest.raises(Refusal, match="would count nowhere"):
        dispute_settle(dispute=first, answer=Answer(duplicate_of_id=two.id), **settle)
    dispute_settle(dispute=first, answer=team.answer(), **settle)
    dispute_settle(dispute=second, answer=Answer(duplicate_of_id=one.id), **settle)
    assert (bug_total(team), Dispute.objects.filter(closed_at=None).count()) == (1, 0)


def test_a_duplicate_is_queued_when_its_original_is_excluded_until_an_adjudicator_confirms_it(team):
    duplicate, original = team.candidates(2)
    team.closed_round({duplicate: (Answer(duplicate_of_id=original.id),) * 2})
    team.closed_round({original: (team.not_a_bug(),) * 2})
    dispute = Dispute.objects.get(candidate=duplicate, closed_at=None)
    dispute_settle(dispute=dispute, member=team.adjudicator, answer=Answer(duplicate_of_id=original.id), reason="None")
    assert not Dispute.objects.filter(closed_at=None).exists()


@pytest.mark.browser
@pytest.mark.django_db(transaction=True)
def test_take_an_answer_write_a_third_discuss_reopen_and_read_the_history(team, open_page):
    first, second = team.candidates(2)
    team.closed_round(dict.fromkeys([first, second], (team.answer("Typo"), team.answer("Concurrency"))))
    page = open_page(team.adjudicator.user)
    page.goto(STUDY + "adjudicate/")
    page.get_by_role("link", name="Start with the first").click()
    expect(page.get_by_label("Your comment")).to_be_visible()
    answer_b = page.locator(".differs td").nth(1).inner_text()
    page.get_by_label("Your comment").fill("Is <b> a lock?")
    page.get_by_role("button", name="Add comment").click()
    expect(page.locator("#remarks")).to_contain_text("Is <b> a lock?")
    page.keyboard.type("2\n")
    expect(page.get_by_role("alert")).to_have_text("Give a reason.")
    page.keyboard.type("The patch says so\n")
    page.wait_for_url(f"**/adjudicate/{second.id}/")
    page.keyboard.type("3others\n1Neither fits\n")
    expect(page.get_by_role("heading", name="Nothing to adjudicate")).to_be_visible()
    adjudicated = Decision.objects.filter(origin="adjudication").order_by("id")
    decided = [(answer_read(each.verdict_id), each.reason) for each in adjudicated]
    assert decided == [
        (team.answer(answer_b), "The patch says so"),
        (team.answer("Others", framework="PyTorch"), "Neither fits"),
    ]

    page.goto(f"{STUDY}items/{first.id}/")
    page.get_by_label("Reason for reopening").fill("A referee doubts it")
    page.get_by_role("button", name="Reopen").click()
    page.get_by_role("link", name="Adjudicate it").click()
    page.get_by_label("Keep the standing decision").check()
    page.get_by_label("Reason", exact=True).fill("It holds")
    page.get_by_role("button", name="Save the decision").click()
    page.wait_for_url("**/adjudicate/")
    page.goto(f"{STUDY}items/{first.id}/")
    told = ["rater-a", "rater-b", "The raters differ", "The patch says so", "A referee doubts it", "It holds"]
    expect(page.locator(".history > li")).to_contain_text(told)
