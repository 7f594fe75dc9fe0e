"""What a lead's script changes, off the straight way through a study."""

STUDIES = "/api/v1/studies/"


def test_a_study_starts_from_the_preset_or_from_nothing(team, caller):
    script = caller(team.outsider)
    preset = script.post(STUDIES, {"name": "Compilers", "start": "preset"}).json()
    assert (preset["slug"], [each["name"] for each in preset["projects"]]) == ("compilers-2", ["TVM", "Glow", "nGraph"])
    assert script.post(STUDIES, {"name": "Empty", "start": "nothing"}).json()["projects"] == []
    assert "only there" in caller.refusal(script.post(STUDIES, {"name": "A", "start": "preset", "codebook": "a"}), 400)
    caller.refusal(script.post(STUDIES, {"name": "B", "start": "file", "codebook": "dimensions: ["}), 400)
    caller.refusal(caller(team.outsider, can_write=False).post(STUDIES, {"name": "C", "start": "nothing"}), 403)
    assert len(script.rows(STUDIES)) == 2


def test_what_a_change_does_not_name_stays(team, caller):
    lead = caller(team.lead)
    before = lead.json("")
    assert lead.post("settings/", {"kappa_threshold": 0.7}).json() == before | {"kappa_threshold": 0.7}
    tvm, glow, _ = before["projects"]
    assert lead.post(f"projects/{tvm['id']}/", {"until": None}).json() == tvm | {"until": None}
    [item] = lead.post("selection/add/", {"links": ["pytorch/glow#7"], "reason": "Reported to us."}).json()["items"]
    assert lead.json(f"items/{item}/")["project"] == "Glow"
    assert "so it stays" in caller.refusal(lead.post(f"projects/{glow['id']}/delete/"), 400)
    assert lead.post(f"projects/{tvm['id']}/delete/").status_code == 204
    assert lead.post(f"members/{team.viewer.id}/remove/").json()["has_left"]
    assert "only lead" in caller.refusal(lead.post(f"members/{team.lead.id}/roles/", {"roles": []}), 400)


def test_a_round_is_planned_changed_withdrawn_and_passed_on(team, caller):
    team.candidates(10)
    lead = caller(team.lead)
    for plan, cause in (
        ({"method": "all", "percent": 10}, 'goes with the method "percent"'),
        ({"percent": 10}, "method: This field is required"),
        ({"method": "percent", "percent": "nan"}, "percent"),
        ({"method": "all", "rater_ids": [team.viewer.id]}, "no longer a rater"),
    ):
        assert cause in caller.refusal(lead.post("rounds/", {"name": "Pilot"} | plan), 400)
    round = "rounds/{id}/".format(**lead.post("rounds/", {"name": "Pilot", "method": "all"}).json())
    plan = {"name": "Pilot", "method": "count", "count": 4, "seed": 7, "rater_ids": [team.rater_a.id, team.rater_b.id]}
    assert lead.post(round, plan).json()["seed"] == 7
    lead.post(round + "open/")
    caller.refusal(lead.post(round, plan), 409)
    assert lead.post(round + "withdraw/").json()["state"] == "planned"
    lead.post(round + "open/")
    handover = {"leaver": team.rater_a.id, "takers": [team.lead.id]}
    assert lead.post(round + "reassign/", handover).json() == {"some_stayed": False}
    assert len(lead.rows("assignments/")) == 4
    assert lead.post(round + "close/", {"allow_unfinished": True}).json()["state"] == "closed"

    unwanted = lead.post("rounds/", {"name": "Unwanted", "method": "all"}).json()
    assert lead.post(f"rounds/{unwanted['id']}/delete/").status_code == 204
    assert [each["name"] for each in lead.rows("rounds/")] == ["Pilot"]


def test_an_adjudicator_who_rates_an_item_again_can_neither_see_nor_settle_it(team, caller):
    [item] = team.candidates(1)
    team.closed_round({item: (team.answer(), team.answer())})
    lead = caller(team.lead)
    dispute = "disputes/{id}/".format(**lead.post(f"items/{item.id}/reopen/", {"reason": "A doubt."}).json())
    assert [each["name"] for each in lead.json(dispute)["answers"]] == ["Answer A", "Answer B", "Standing decision"]

    team.open_round([item], [team.lead, team.rater_b])
    assert lead.rows("disputes/") == []
    caller.refusal(lead.get(dispute), 404)
    caller.refusal(lead.post(dispute + "settle/", {"exclusion": "Not a bug fix", "reason": "No."}), 404)


def test_a_claim_is_stated_once_and_changed_and_removed(team, caller):
    team.decide(team.answer(), team.answer(symptom="Hang"))
    lead, check = caller(team.lead), {"kind": "share", "dimension": "symptom", "code": "Crash"}
    claim = {"text": "Half crash.", "generalises": False, "checks": [check | {"is": 50}]}
    stated = lead.post("claims/", claim).json()
    lead.post("claims/", claim | {"text": "Another."})
    assert lead.post("claims/", claim).json() == stated
    lead.post(f"claims/{stated['id']}/", claim | {"checks": [check | {"is": "40.0"}]})
    assert [each["outcome"] for each in lead.json("claims/")["own"]] == ["does not hold", "holds"]
    assert "Smoke" in caller.refusal(
        lead.post("claims/", claim | {"checks": [check | {"code": "Smoke", "is": 1}]}), 400
    )
    lead.post(f"claims/{stated['id']}/remove/")
    assert [each["text"] for each in lead.json("claims/")["own"]] == ["Another."]
