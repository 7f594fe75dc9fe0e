import io
import json

from django.core.management import call_command

from annotations.models import Study
from findings.claims.selectors import study_claims

CLAIMS = "/studies/compilers/findings/claims/"


def test_the_four_differences_are_found_on_the_workbook(team, shared):
    call_command("reproduce", shared / "paper" / "dataset.xlsx", stdout=io.StringIO(), stderr=io.StringIO())
    study = Study.objects.get(slug="dl-compilers")
    page = team.client(study.members.get()).get("/studies/dl-compilers/findings/claims/")
    assert {number: check.computed for number, check, _ in page.context["differences"]} == {
        1: "19.24% (116 of 603)",
        8: "3 bugs with Build Failure",
        9: "1 bug with Typo",
        12: "0.738 (lowest: TVM against nGraph)",
    }
    assert "chi-square 60.43, 22 degrees of freedom" in page.text
    assert page.context["outcomes"] == [("holds", 10), ("does not hold", 2), ("cannot be told", 0)]

    as_sample = [result.outcome for result in study_claims(study, is_new_sample=True).published]
    assert (as_sample[0], as_sample[4]) == ("cannot be told", "holds")


def test_a_new_study_of_the_compilers_is_judged_as_a_sample(team):
    assert {result.outcome for result in study_claims(team.study).published} == {"cannot be told"}
    team.decide(*[team.answer(symptom="Hang")] * 30)
    call_command("claims", "--study", "compilers", "--format", "json", stdout=(out := io.StringIO()))
    crash_is_first = json.loads(out.getvalue())["published"][4]
    assert crash_is_first["outcome"] == "does not hold"
    assert not any(check["differs"] for check in crash_is_first["checks"])


def test_a_lead_states_downloads_and_removes_claims(team):
    team.decide(team.answer("Wrong API Name"))
    lead = team.client(team.lead)
    form = {"text": "<b>Names</b>", "code": team.code("root_cause", "Wrong API Name").id, "relation": "share is"}
    assert "needs a percentage" in lead.post(CLAIMS + "new/", form | {"figure": "many"}).text
    page = lead.post(CLAIMS + "new/", form | {"figure": "100"}, follow=True)
    assert "Claim 1. &lt;b&gt;Names" in page.text
    assert "100.00% (1 of 1)" in page.text

    example = lead.get(CLAIMS + "new/").context["file_form"].initial["source"]
    for source in (example, lead.get("/studies/compilers/findings/claims.yaml").text):
        assert lead.post(CLAIMS + "new/", {"source": source}).status_code == 302
    assert team.study.claims.count() == 2

    misspelt = lead.post(CLAIMS + "new/", {"source": example.replace("Type Problem", "Tipe Problem")})
    assert (misspelt.status_code, team.study.claims.count()) == (400, 2)
    assert "has no code named" in misspelt.text

    remove = f"{CLAIMS}{team.study.claims.first().id}/remove/"
    assert [team.client(who).post(remove).status_code for who in (team.viewer, team.lead)] == [403, 302]
    assert team.study.claims.count() == 1


def test_claims_are_withheld_from_those_who_rate_the_items_again(team):
    team.open_round(team.decide(team.answer()))
    assert [team.client(who).get(CLAIMS).status_code for who in (team.viewer, team.rater_a)] == [200, 403]
