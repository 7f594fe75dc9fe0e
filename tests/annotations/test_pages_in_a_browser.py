import pytest
from playwright.sync_api import expect

from annotations.studies.services import study_create_from_preset
from annotations.teams.invitations import invitation_create
from annotations.teams.members import roles_of
from bugstudy.jobs.models import Job
from findings.snapshots.services import snapshot_take

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]
ROOT = "/studies/compilers/"


def test_roles_ticked_in_two_rows_are_both_saved_and_no_page_scrolls_sideways_on_a_phone(team, open_page):
    team.decide(team.answer(), team.answer("Incorrect Exception Handling"))
    snapshot_take(study=team.study, name="Submitted")
    team.decide(team.answer("Others"), project="Glow")
    study_create_from_preset(slug="a-second-study-of-compilers", lead=team.lead.user)
    round = team.open_round(team.candidates(1))
    invitation_create(member=team.lead, roles=["rater", "adjudicator"], note="Our new colleague")
    Job.objects.create(kind="fetch_items", title="Fetch 3 items", scope=team.study.job_scope, state="failed")
    page = open_page(team.lead.user, viewport={"width": 375, "height": 700})
    page.goto(ROOT + "team/")
    page.get_by_role("group", name="Roles of viewer").get_by_label("Rater").check()
    page.get_by_role("group", name="Roles of rater-a").get_by_label("Lead").check()
    page.get_by_role("button", name="Save the roles").click()
    expect(page.get_by_role("status")).to_have_text("The changes to rater-a and viewer are saved.")
    members = team.study.members.filter(name__in=["rater-a", "viewer"])
    assert list(map(roles_of, members)) == [["rater", "lead"], ["rater"]]

    too_wide = []
    paths = ["team/", "collect/", "collect/rule/", "collect/candidates/", "collect/funnel/", f"rounds/{round.id}/"]
    for path in [*paths, "findings/snapshots/", "findings/compare/?a-snapshot=Submitted"]:
        assert page.goto(ROOT + path).status == 200
        too_wide += [path] if page.evaluate("document.documentElement.scrollWidth > innerWidth") else []
    assert too_wide == []
