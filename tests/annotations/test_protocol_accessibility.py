"""axe-core on the pages for studies, teams, rounds, the codebook and items."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from annotations.codebooks.changes import code_propose, code_retire
from annotations.rounds.services import round_start, schedule_plan
from annotations.teams.invitations import invitation_create
from annotations.teams.passwords import password_reset_create

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]
ROOT = "/studies/compilers/"


def faults_of(page):
    """Dark differs only in colour, so there only contrast is checked again."""
    found = []
    for scheme, options in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
        page.emulate_media(color_scheme=scheme)
        violations = Axe().run(page, options=options | {"resultTypes": ["violations"]}).response["violations"]
        found += [(page.url, scheme, each["id"], each["nodes"][0]["html"]) for each in violations]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        found.append((page.url, "scrolls sideways"))
    return found


def test_axe_finds_no_violation_in_light_or_dark(team, open_page):
    team.decide(team.answer(), team.not_a_bug())
    team.closed_round({team.candidates(1)[0]: [team.answer(), team.not_a_bug()]})
    team.candidates(2)
    typo = team.code("root_cause", "Typo")
    code_propose(member=team.rater_a, dimension=typo.dimension, name="Stale cache")
    code_retire(member=team.lead, code=team.code("root_cause", "Others"))
    first, second, *_ = schedule_plan(member=team.lead)
    round_start(member=team.lead, round=first)
    reset = password_reset_create(member=team.lead, colleague=team.viewer)
    invitation = invitation_create(member=team.lead, roles=["rater"])
    code = f"codebook/codes/{typo.id}/"
    paths = ["settings/", "team/", "items/", "rounds/", "rounds/new/", f"rounds/{first.id}/", f"rounds/{second.id}/"]
    paths += ["codebook/", "codebook/dimensions/new/", code + "another-look/", code + "split/", code]

    lead, stranger, faults = open_page(team.lead.user), open_page(), []
    visits = [(stranger, f"/join/{invitation}/"), (stranger, f"/reset-password/{reset}/"), (lead, "/new-study/")]
    for page, path in visits + [(lead, ROOT + path) for path in paths]:
        assert page.goto(path).status == 200
        faults += faults_of(page)
    lead.get_by_role("button", name="Retire").click()
    lead.get_by_role("heading", name="Preview: Typo").wait_for()

    assert faults + faults_of(lead) == []
