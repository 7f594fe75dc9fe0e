import pytest
from django.contrib.sessions.models import Session
from django.db import OperationalError
from playwright.sync_api import expect

from annotations.labelling import views
from annotations.models import Annotation, Assignment
from annotations.rounds.closing import round_close
from annotations.verdicts.storage import answer_read
from tests.processes import Installation

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]
LABEL = "/studies/compilers/label/"
OWNER_HAS_ONE_ITEM = """
from bugstudy.accounts.services import owner_get_or_create
from tests.team import Team
team = Team()
owner = team.study.members.create(user=owner_get_or_create(), name="owner", is_rater=True)
team.open_round(team.candidates(1), [owner])
"""


@pytest.fixture
def page(team, open_page):
    team.open_round(team.candidates(2))
    page = open_page(team.rater_a.user)
    page.goto(LABEL)
    return page


def test_a_draft_survives_a_reload_a_closed_tab_and_a_change_of_browser(team, page, open_page):
    page.keyboard.type("typo\n#half a thought")
    page.reload()
    expect(page.get_by_label("Note")).to_have_value("half a thought")
    page.keyboard.type("hang\n")
    context = page.context
    page.close()
    (again := context.new_page()).goto(LABEL)
    expect(again.get_by_role("radio", name="Hang")).to_be_checked()
    again.keyboard.type("2")
    expect(again.get_by_role("status")).to_have_text("Draft saved")
    (elsewhere := open_page(team.rater_a.user)).goto(LABEL)
    for name in ("Typo", "Hang", "High-Level"):
        expect(elsewhere.get_by_role("radio", name=name)).to_be_checked()
    assert not Annotation.objects.exists()


def test_a_lost_reply_is_plain_to_see_and_its_retry_makes_one_revision(team, page):
    page.route("**/submit/", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.type("typo\n14\n\n")
    expect(page.get_by_role("alert")).to_contain_text("Not saved. The server does not answer.")
    expect(page.get_by_role("heading", name="Fix fault 2")).to_be_visible()
    assert answer_read(Annotation.objects.get().verdict_id) == team.answer(stage=None)
    assert not Assignment.objects.exclude(draft=None).exists()


def test_an_answer_waits_out_a_database_outage(team, page, monkeypatch):
    def disk_full(**_):
        raise OperationalError("database or disk is full")

    with monkeypatch.context() as outage:
        outage.setattr(views, "annotation_submit", disk_full)
        page.keyboard.type("typo\n14\n\n")
        expect(page.get_by_role("alert")).to_contain_text("its disk may be full")
    expect(page.get_by_role("heading", name="Fix fault 2")).to_be_visible()
    assert answer_read(Annotation.objects.get().verdict_id) == team.answer(stage=None)


def test_an_answer_waits_out_an_expired_sign_in(team, page):
    team.rater_a.user.set_password("a long password")
    team.rater_a.user.save()
    Session.objects.all().delete()
    page.keyboard.type("typo\n14\n")
    expect(page.get_by_role("alert")).to_contain_text("Not saved. You are signed out.")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in again").click()
    opened.value.get_by_label("Username").fill("rater-a")
    opened.value.get_by_label("Password").fill("a long password")
    opened.value.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Fix fault 2")).to_be_visible()
    assert Annotation.objects.count() == 1


def test_a_stale_tab_gets_a_conflict_and_overwrites_only_when_told(team, page):
    (stale := page.context.new_page()).goto(LABEL)
    page.keyboard.type("typo\n14\n")
    expect(page.get_by_role("heading", name="Fix fault 2")).to_be_visible()
    with stale.expect_response("**/draft/"):
        stale.keyboard.type("-1\n")
    expect(stale.get_by_role("alert")).to_contain_text("Not saved. You answered this item elsewhere")
    assert Annotation.objects.count() == 1
    stale.get_by_role("button", name="Replace it with this one").click()
    expect(stale.get_by_role("heading", name="Fix fault 2")).to_be_visible()
    given = [answer_read(each.verdict_id) for each in Annotation.objects.order_by("revision")]
    assert given == [team.answer(stage=None), team.not_a_bug()]


def test_an_answer_outlives_a_dead_server_and_a_closed_tab(tmp_path, chromium):
    installation = Installation(tmp_path)
    installation.run("shell", "-c", OWNER_HAS_ONE_ITEM)
    context = chromium.new_context()
    with installation.up() as server:
        (page := context.new_page()).goto(server.link)
        page.goto(server.url + LABEL)
    page.keyboard.type("typo\n14\n")
    expect(page.get_by_role("alert")).to_contain_text("Not saved. The server does not answer.")
    page.close()
    with installation.up(port=server.url.rpartition(":")[2]):
        (page := context.new_page()).goto(server.url + LABEL)
        expect(page.get_by_role("radio", name="Typo")).to_be_checked()
        page.keyboard.press("Control+Enter")
        expect(page.get_by_role("heading", name="You have finished")).to_be_visible()
    context.close()


def correct_the_first_answer(page):
    page.keyboard.type("typo\n14\n")
    expect(page.get_by_role("heading", name="Fix fault 2")).to_be_visible()
    page.keyboard.type("<")
    expect(page.get_by_text("You answered this.")).to_be_visible()


def test_a_correction_that_met_no_network_is_sent_from_whichever_item_opens_next(team, page):
    correct_the_first_answer(page)
    context = page.context
    context.set_offline(True)
    page.keyboard.type("-1\n")
    expect(page.get_by_role("alert")).to_contain_text("Not saved.")
    page.close()
    context.set_offline(False)
    (again := context.new_page()).goto(LABEL)
    expect(again.get_by_text("An answer that was waiting in this browser is now saved.")).to_be_visible()
    expect(again.get_by_role("heading", name="Fix fault 2")).to_be_visible()
    given = [answer_read(each.verdict_id) for each in Annotation.objects.order_by("revision")]
    assert given == [team.answer(stage=None), team.not_a_bug()]


def test_a_skipped_correction_comes_again_and_its_note_outlives_the_close(team, page):
    correct_the_first_answer(page)
    page.keyboard.type("#on second thoughts")
    page.get_by_role("button", name="Skip").click()
    expect(page.get_by_role("status")).to_have_text("Skipped. It comes again at the end")
    page.keyboard.type("typo\n14\n")
    expect(page.get_by_label("Note")).to_have_value("on second thoughts")
    expect(page.get_by_text("Every answer is saved")).to_be_hidden()

    round_close(round=team.study.rounds.get(), member=team.lead, allow_unfinished=True)
    page.get_by_label("Note").fill("on third thoughts")
    expect(page.get_by_role("alert")).to_contain_text(
        "has closed, so its labels can no longer change. Your draft stays"
    )
    page.reload()
    expect(page.get_by_role("row", name="on third thoughts")).to_contain_text("Typo")
    assert "thoughts" not in team.client(team.rater_b).get(LABEL + "answers/").text


@pytest.mark.parametrize(("choice", "kept"), [("Keep this tab's draft", "Others"), ("Keep the other draft", "Typo")])
@pytest.mark.parametrize("leaves_by", ["Skip", "Back"])
def test_leaving_an_item_that_two_tabs_have_drafts_of_asks_which_to_keep(team, page, leaves_by, choice, kept):
    page.keyboard.type("typo\n14\n")
    expect(page.get_by_role("heading", name="Fix fault 2")).to_be_visible()
    (second := page.context.new_page()).goto(LABEL)
    expect(second.get_by_role("heading", name="Fix fault 2")).to_be_visible()
    with page.expect_response("**/draft/"):
        page.get_by_role("radio", name="Typo").check()
    second.get_by_role("radio", name="Others").last.check()

    second.get_by_role("button", name=leaves_by).click()
    expect(second.get_by_role("alert")).to_contain_text("Which one should stay?")
    second.get_by_role("button", name=choice).click()

    expect(second.get_by_role("button", name=choice)).to_be_hidden()
    second.wait_for_load_state("networkidle")
    second.goto(LABEL)
    expect(second.get_by_role("heading", name="Fix fault 2")).to_be_visible()
    expect(second.get_by_role("radio", name=kept).last).to_be_checked()
