import re

ROOT = "/studies/compilers/"


def tabs(team, member, path=""):
    bar = team.client(member).get(ROOT + path).text.partition('aria-label="Study"')[2].partition("</nav>")[0]
    return " ".join(re.findall(r">([^<>]+)</(?:a|span)>", bar))


def test_each_person_gets_the_tabs_that_their_roles_need_by_stage(team):
    assert tabs(team, team.lead) == (
        "Study Overview Team Settings 1. Candidates Collect Import Items 2. Labels Codebook Rounds Label "
        "3. Decisions Agreement Adjudicate 4. Results Findings Export"
    )
    assert tabs(team, team.rater_a) == (
        "Study Overview Team 1. Candidates Items 2. Labels Codebook Label 3. Decisions Agreement 4. Results Findings"
    )
    assert tabs(team, team.adjudicator) == (
        "Study Overview Team 1. Candidates Items 2. Labels Codebook 3. Decisions Agreement Adjudicate "
        "4. Results Findings"
    )
    assert tabs(team, team.viewer) == (
        "Study Overview Team 1. Candidates Collect Items 2. Labels Codebook Rounds 3. Decisions Agreement "
        "4. Results Findings Export"
    )


def test_a_page_that_a_role_may_read_but_does_not_need_shows_its_tab(team):
    assert "Codebook Rounds Label" in tabs(team, team.rater_a, "rounds/")
    assert "Settings" not in tabs(team, team.rater_a, "settings/")
