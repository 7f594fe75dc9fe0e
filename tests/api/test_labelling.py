import pytest

from annotations.models import Annotation
from annotations.rounds.closing import round_close
from annotations.verdicts.answers import Answer
from annotations.verdicts.storage import answer_read
from scrapers.models import ItemLink

BUG = {"root_cause": "Typo", "symptom": "Crash", "stage": "Model Loading"}


@pytest.fixture
def assignment(team):
    return team.open_round(team.candidates(2)).assignments.filter(rater=team.rater_a).earliest("position")


def stored():
    return answer_read(Annotation.objects.latest("id").verdict_id)


def test_a_script_works_through_its_queue(team, caller):
    first, second = team.candidates(2, body="It crashes.")
    first.item.comments.create(source_id="1", body="Confirmed.")
    first.item.files.create(filename="a.py", status="modified", patch="@@ -1 +1 @@\n-a\n+b")
    ItemLink.objects.create(source=first.item, target=second.item, kind="closes")
    round, rater, seen = team.open_round([first, second]), caller(team.rater_a), []
    while (response := rater.get("assignments/next/")).status_code == 200:
        seen.append(response.json()["evidence"])
        assert rater.post("annotations/", {"assignment": response.json()["id"], "bugs": [BUG]}).status_code == 201

    assert response.status_code == 204
    assert [evidence["reference"] for evidence in seen] == ["apache/tvm#1", "apache/tvm#2"]
    assert (seen[0]["body"], seen[0]["comments"][0]["body"]) == ("It crashes.", "Confirmed.")
    assert seen[0]["files"][0]["patch"].endswith("+b")
    assert [evidence["links"][0]["relation"] for evidence in seen] == ["closes", "closed_by"]
    assert [place["submitted_count"] for place in rater.json(f"rounds/{round.id}/")["raters"]] == [2, 0]
    assert [row["revision"] for row in rater.rows("assignments/", is_waiting=False)] == [1, 1]
    assert [row["revision"] for row in caller(team.rater_b).rows("assignments/", is_waiting=True)] == [0, 0]


def test_a_round_that_asks_one_dimension_names_the_bugs_but_not_their_old_answers(team, caller):
    decided = team.decide(Answer((team.bug(symptom="Hang"), team.bug("Node Type Problem", "Hang"))))
    team.open_round(decided, raters=[team.lead], only_dimensions=["symptom"])
    lead = caller(team.lead)
    task = lead.json("assignments/next/")
    assert task["only_dimensions"] == ["symptom"] and "Hang" not in str(task)
    assert ["Typo" in bug["summary"] for bug in task["given_bugs"]] == [True, False]
    bugs = [{"symptom": "Crash"}, {"symptom": "Wrong Code"}]
    assert lead.post("annotations/", {"assignment": task["id"], "bugs": bugs}).json()["bugs"] == bugs


def test_codes_go_by_path_name_or_id(team, caller, assignment):
    code = team.code("root_cause", "Tensor Type Problem")
    for given in ("Type Problem > Tensor Type Problem", " type problem>TENSOR  type problem", code.name, [code.id]):
        body = {"assignment": assignment.id, "bugs": [BUG | {"root_cause": given, "framework": None}]}
        answer = caller(team.rater_a).post("annotations/", body).json()
        assert (answer["revision"], answer["bugs"][0]["root_cause"]) == (1, "Type Problem > Tensor Type Problem")
        assert stored() == team.answer("Tensor Type Problem")


def test_what_is_read_can_be_submitted_again(team, caller, assignment):
    team.study.dimensions.create(key="lines", name="Lines", kind="number")
    parts = team.study.dimensions.create(key="parts", name="Parts", allows_many=True, none_name="No part")
    front, back = (parts.codes.create(name=name) for name in ("Front", "Back"))
    bugs = [BUG | {"stage": [], "lines": 3, "parts": ["Back", front.id]}, BUG | {"lines": "2.5", "parts": "no part"}]
    rater = caller(team.rater_a)
    first = rater.post("annotations/", {"assignment": assignment.id, "bugs": bugs}).json()
    assert stored().bugs == (
        team.bug(stage=None) | {"lines": "3", "parts": (front.id, back.id)},
        team.bug() | {"lines": "2.5", "parts": ()},
    )
    assert first["bugs"][0]["stage"] == team.study.dimensions.get(key="stage").none_name
    assert rater.json(f"annotations/{first['id']}/") == first
    assert rater.post("annotations/", {"assignment": assignment.id, "bugs": first["bugs"]}).json() == first


def test_a_change_needs_the_revision_that_it_replaces(team, caller, assignment):
    rater = caller(team.rater_a)
    rater.post("annotations/", {"assignment": assignment.id, "bugs": [BUG]})
    change = {"assignment": assignment.id, "exclusion": "not a bug fix"}
    caller.refusal(rater.post("annotations/", change), 409)
    assert rater.post("annotations/", change | {"base_revision": 1}).json()["exclusion"] == "Not a bug fix"
    assert [row["revision"] for row in rater.rows("annotations/")] == [2]
    assert [row["is_current"] for row in rater.rows("annotations/", history=True)] == [False, True]

    round_close(round=assignment.round, member=team.lead, allow_unfinished=True)
    late = {"assignment": assignment.id, "bugs": [BUG], "base_revision": 2}
    assert "has closed" in caller.refusal(rater.post("annotations/", late), 409)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({}, "Give one or more bugs"),
        ({"bugs": [BUG], "exclusion": "Not a bug fix"}, "Give one or more bugs"),
        ({"bugs": [BUG | {"root_cause": "Tpyo"}]}, "Did you mean 'Typo'?"),
        ({"bugs": [BUG | {"root_cause": "Type Problem"}]}, "has codes under it"),
        ({"bugs": [BUG | {"root_cause": True}]}, "not the id, name or path"),
        ({"bugs": [BUG | {"root_cause": 10**30}]}, "not the id, name or path"),
        ({"bugs": [BUG | {"symptom": ["Crash", "Hang"]}]}, "takes one code"),
        ({"bugs": [BUG | {"symptom": None}]}, "Symptom is missing"),
        ({"bugs": [BUG | {"cause": "Typo"}]}, "The dimensions are: root_cause"),
        ({"bugs": [BUG], "notes": "misspelt"}, "no such field"),
        ({"bugs": [BUG], "note": "a\0b"}, "Null characters"),
        ({"exclusion": "Boring"}, "They are: Not a bug fix"),
        ({"duplicate_of": 999_999}, "another item of this study"),
    ],
)
def test_a_wrong_answer_is_explained_and_not_stored(team, caller, assignment, answer, words):
    assert words in caller.refusal(
        caller(team.rater_a).post("annotations/", {"assignment": assignment.id} | answer), 400
    )
    assert not Annotation.objects.exists()


def test_a_name_that_two_codes_share_needs_its_path(team, caller, assignment):
    for parent in ("Type Problem", "API Misuse"):
        code = team.code("root_cause", parent)
        code.children.create(dimension=code.dimension, name="Rare")
    response = caller(team.rater_a).post(
        "annotations/", {"assignment": assignment.id, "bugs": [{"root_cause": "Rare"}]}
    )
    assert "Type Problem > Rare; API Misuse > Rare" in caller.refusal(response, 400)


def test_only_the_assigned_rater_submits(team, caller, assignment):
    body = {"assignment": assignment.id, "bugs": [BUG]}
    assert "not assigned to you" in caller.refusal(caller(team.rater_b).post("annotations/", body), 403)
    assert "rater role" in caller.refusal(caller(team.viewer).post("annotations/", body), 403)
    caller.refusal(caller(team.outsider).post("annotations/", body), 404)
    caller.refusal(caller(team.rater_b).get(f"assignments/{assignment.id}/"), 404)
    assert not Annotation.objects.exists()
