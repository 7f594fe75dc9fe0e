"""A study from its creation to its package, with tokens alone."""

import io
from zipfile import ZipFile

import pytest

from bugstudy.accounts.models import User
from bugstudy.jobs.runner import job_run

CODEBOOK = """
format: 1
exclusion_reasons: [Not a bug]
dimensions:
  - name: Symptom
    codes: [Crash, Hang]
"""
STUDY = "/api/v1/studies/widgets/"
# By pull request. With 4 of 5 alike, and chance at (3·2 + 2·3)/25, kappa is (0.8 − 0.48)/0.52.
LABELS = {"ann": ["Crash", "Crash", "Crash", "Hang", "Hang"], "bo": ["Crash", "Crash", "Hang", "Hang", "Hang"]}
KAPPA = 8 / 13


def sent(script, path, body=None, status=200):
    response = script.post(path, body)
    assert response.status_code == status, response.content
    return response.json() if response.content else None


def test_a_study_runs_from_its_creation_to_its_package(db, caller, github):
    repository = github.add("acme/widget")
    for number in range(1, 6):
        repository.pull(number, f"Fix fault {number}")
    repository.pull(6, "Add a feature")
    lead, ann, bo, judge = (caller(User.objects.create_user(name)) for name in ("lead", "ann", "bo", "judge"))

    created = sent(lead, "/api/v1/studies/", {"name": "Widgets", "start": "file", "codebook": CODEBOOK}, 201)
    assert created["slug"] == "widgets"
    caller.refusal(ann.get(STUDY), 404)
    for script, role in ((ann, "rater"), (bo, "rater"), (judge, "adjudicator")):
        secret = sent(lead, STUDY + "invitations/", {"roles": [role]}, 201)["secret"]
        assert sent(script, "/api/v1/join/", {"secret": secret})["slug"] == "widgets"
    assert "has been used" in caller.refusal(ann.post("/api/v1/join/", {"secret": secret}), 403)
    sent(lead, f"{STUDY}members/{created['you']['id']}/roles/", {"roles": ["lead"]})

    sent(lead, STUDY + "projects/", {"name": "Widget", "repositories": ["https://github.com/acme/widget"]}, 201)
    job_run(sent(lead, STUDY + "scrapes/", status=202)["results"][0]["id"])
    assert sent(lead, STUDY + "selection/apply/", {"rule": {"keywords": ["fix"]}})["selected"] == 5

    plan = {"name": "First", "method": "all"}
    assert "lead role" in caller.refusal(ann.post(STUDY + "rounds/", plan), 403)
    round = f"{STUDY}rounds/{sent(lead, STUDY + 'rounds/', plan, 201)['id']}/"
    assert [rater["name"] for rater in sent(lead, round + "open/")["raters"]] == ["ann", "bo"]
    for name, script in (("ann", ann), ("bo", bo)):
        assert "ratings are missing" in caller.refusal(lead.post(round + "close/"), 400)
        assert script.rows(STUDY + "annotations/") == []
        while (response := script.get(STUDY + "assignments/next/")).status_code == 200:
            assignment = response.json()
            bugs = [{"symptom": LABELS[name][int(assignment["evidence"]["reference"].partition("#")[2]) - 1]}]
            sent(script, STUDY + "annotations/", {"assignment": assignment["id"], "bugs": bugs, "note": name}, 201)
    assert lead.rows(STUDY + "annotations/") == judge.rows(STUDY + "disputes/") == []
    assert sent(lead, round + "close/")["state"] == "closed"
    kappas = [row["kappa"] for row in ann.rows(STUDY + "agreement/") if row["dimension"] == "symptom"]
    assert kappas and kappas == pytest.approx([KAPPA] * len(kappas))

    [waiting] = judge.rows(STUDY + "disputes/")
    dispute = f"{STUDY}disputes/{waiting['id']}/"
    answers = {answer["note"]: answer for answer in judge.json(dispute)["answers"]}
    assert waiting["reference"] == "acme/widget#3" and answers["bo"]["bugs"] == [{"symptom": "Hang"}]
    assert {answer["name"] for answer in answers.values()} == {"Answer A", "Answer B"}
    settlement = {"bugs": answers["ann"]["bugs"], "reason": "The trace shows it."}
    assert "adjudicator role" in caller.refusal(lead.post(dispute + "settle/", settlement), 403)
    decision = sent(judge, dispute + "settle/", settlement, 201)
    assert sent(judge, dispute + "settle/", settlement, 201) == decision and decision["decided_by"] == "judge"
    caller.refusal(judge.post(dispute + "settle/", {"exclusion": "Not a bug", "reason": "Or not."}), 409)

    for share in (60, 61):
        check = {"kind": "share", "dimension": "symptom", "code": "Crash", "at_least": share}
        sent(lead, STUDY + "claims/", {"text": f"{share}% crash.", "generalises": False, "checks": [check]}, 201)
    assert sent(lead, STUDY + "snapshots/", {"name": "submitted"}, 201)["item_count"] == 5
    judged = ann.json(STUDY + "claims/", snapshot="submitted")["own"]
    assert [claim["outcome"] for claim in judged] == ["holds", "does not hold"]

    job = sent(lead, STUDY + "packages/", status=202)
    package = f"{STUDY}packages/{job['id']}/"
    assert "not ready" in caller.refusal(lead.get(package + "download/"), 404)
    job_run(job["id"])
    assert lead.json(package)["is_ready"]
    caller.refusal(ann.get(package + "download/"), 404)
    with ZipFile(io.BytesIO(lead.get(package + "download/").getvalue())) as archive:
        files = {name.rpartition("/")[2]: archive.read(name) for name in archive.namelist()}
    print(list(files), files.get("symptom.csv"))

    # Whoever rates decided items again gets no result until that round closes.
    again = sent(lead, STUDY + "rounds/", {"name": "Again", "source": "decided", "method": "all"}, 201)
    sent(lead, f"{STUDY}rounds/{again['id']}/open/")
    for response in (ann.get(STUDY + "claims/"), ann.post(STUDY + "packages/")):
        assert "hidden from you" in caller.refusal(response, 403)
    assert judge.json(STUDY + "claims/")["own"] == judged
