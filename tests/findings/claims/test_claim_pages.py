import io
import json
from math import hypot

import pytest
from django.core.management import call_command

from annotations.access.viewer import Owner
from annotations.codebooks.proposals import code_propose
from annotations.models import Study
from findings.claims.files import claims_parse
from findings.claims.selectors import study_claims
from findings.claims.services import claims_add
from findings.replication.reading import package_import
from findings.snapshots.services import snapshot_take
from findings.tables.selectors import study_dataset
from tests.code_steps import code_edit, code_merge, code_split
from tests.packages import bare_package

CLAIMS = "/studies/compilers/findings/claims/"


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


def rename(team, dimension, old, new):
    code_edit(member=team.lead, code=team.code(dimension, old), name=new, definition="", example="")


def merge(team, dimension, name, into):
    code_merge(member=team.lead, code=team.code(dimension, name), into=team.code(dimension, into))


def test_the_verdict_is_on_the_sentence_and_the_share_stands_beside_it(team):
    high, low = "High-Level IR Transformation", "Low-Level IR Transformation"
    team.decide(
        *[team.answer("Tensor Type Problem", "Crash", high)] * 200,
        *[team.answer("Incorrect Optimization Code Logic", "Crash", low)] * 88,
        *[team.answer("Incorrect Optimization Code Logic", "Wrong Code", low)] * 62,
        *[team.answer("Typo", "Wrong Code")] * 40,
        *[team.answer("Typo", "Hang")] * 10,
    )
    call_command("claims", "--study", "compilers", "--format", "json", stdout=(out := io.StringIO()))
    published = json.loads(out.getvalue())["published"]
    assert [published[number - 1]["outcome"] for number in (1, 2, 5, 6, 10)] == ["holds"] * 5
    crashes = published[4]["checks"][1]
    assert (crashes["stated"], crashes["computed"], crashes["outcome"]) == (
        "65.09%",
        "72.00% (288 of 400)",
        "has moved",
    )
    # By Newcombe's formula on SciPy's Wilson intervals for 288 of 400 and 207 of 318.
    assert crashes["share"]["change_interval"] == pytest.approx(
        [6.91 - hypot(72 - 67.408, 70.123 - 65.09), 6.91 + hypot(76.173 - 72, 65.09 - 59.70)], abs=0.01
    )
    assert "Change: +6.91 points (95% interval: 0.10 to 13.73)" in team.client(team.viewer).get(CLAIMS).text


def test_claims_follow_renames_and_merges_into_snapshots_and_packages(team):
    team.decide(*[team.answer(symptom="Crash")] * 30, *[team.answer(symptom="Hang")] * 2)
    source = """claims: [{text: Few hang., generalises: false, checks: [
        {kind: share, dimension: Symptom, code: Hang, project: TVM, at_most: 10}]}]"""
    claims_add(member=team.lead, claims=claims_parse(source))
    snapshot_take(study=team.study, name="v1")
    segfault = code_propose(member=team.lead, dimension=team.code("symptom", "Crash").dimension, name="Segfault")
    rename(team, "symptom", "Crash", "Abort")
    code_merge(member=team.lead, code=segfault, into=team.code("symptom", "Abort"))
    rename(team, "symptom", "Unreported", "Crash")
    merge(team, "symptom", "Hang", "Bad Performance")
    project = team.study.projects.get(name="TVM")
    project.name = "Apache TVM"
    project.save()

    lead = team.client(team.lead)
    copy = package_import(file=io.BytesIO(bare_package(team.study)), lead=team.outsider).study
    for study in (team.study, copy):
        judged = study_claims(study)
        (own,), crashes, rare = judged.own.values(), judged.published[4], judged.published[6]
        assert (own.outcome, own.checks[0].subject) == ("holds", "Share of Bad Performance, in Apache TVM")
        assert (own.checks[0].computed, own.checks[0].remark) == (
            "6.25% (2 of 32)",
            "Hang has been merged into Bad Performance.",
        )
        assert (crashes.outcome, crashes.shares[0].name, crashes.shares[0].then_bugs) == ("holds", "Abort", 318)
        assert [share.name for share in rare.shares] == ["Build Failure"]
    (then,) = study_claims(team.study, study_dataset(Owner(team.study), snapshot="v1")).own.values()
    assert (then.outcome, then.checks[0].subject) == ("holds", "Share of Hang, in TVM")
    assert "code: [Bad Performance]" in lead.get("/studies/compilers/findings/claims.yaml").text


def test_a_code_that_was_split_and_retired_has_not_moved(team):
    crash = team.code("symptom", "Crash")
    code_split(member=team.lead, code=crash, names=["Segfault", "Abort"], keep_as_parent=False)
    team.decide(*[team.answer(symptom="Segfault")] * 30)
    for check in study_claims(team.study).published[4].checks:
        assert (check.outcome, "Crash has been retired" in check.remark) == ("cannot be told", True)


def test_a_claim_of_the_first_release_generalises_and_follows_its_code(team):
    team.decide(*[team.answer()] * 3)
    checks = [{"kind": "rank", "dimension": "symptom", "code": ["Crash"], "is": "1"}]
    stated = team.study.claims.create(text="Crashes lead.", checks=checks)
    Study.objects.update(is_upgrading=True)
    call_command("migrate", verbosity=0)
    rename(team, "symptom", "Crash", "Abort")
    result = study_claims(team.study).own[stated.id]
    assert (result.outcome, result.checks[0].computed) == ("cannot be told", "rank 1 (3 bugs)")


def test_a_lead_edits_a_claim_and_the_form_speaks_no_yaml(team):
    team.decide(team.answer("Wrong API Name"), team.answer())
    lead, name = team.client(team.lead), team.code("root_cause", "Wrong API Name")
    form = {"text": "Half", "code": name.id, "relation": "share is", "figure": "50", "about": "these", "among": "coded"}
    for wrong in ({"figure": "many"}, {"figure": "101"}, {"relation": "rank is", "figure": "0"}, {"text": " "}):
        refused = lead.post(CLAIMS + "new/", form | wrong)
        assert (refused.status_code, "`" in str(refused.context["form"].errors)) == (400, False)
    lead.post(CLAIMS + "new/", form)
    id = team.study.claims.get().id
    edit = f"{CLAIMS}{id}/edit/"
    assert lead.get(edit).context["form"].initial == form
    assert study_claims(team.study).own[id].outcome == "holds"

    lead.post(edit, form | {"text": "All", "among": "parent"})
    result = study_claims(team.study).own[id]
    assert (result.text, result.outcome, result.checks[0].computed) == ("All", "does not hold", "100.00% (1 of 1)")
    source = lead.get(edit).context["file_form"].initial["source"]
    lead.post(edit, {"source": source.replace("'50'", "'100'")})
    assert [result.outcome for result in study_claims(team.study).own.values()] == ["holds"]
