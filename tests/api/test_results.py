import csv
import io
import json
import os
import re
import subprocess
import sys

from django.core.management import call_command

from tests.processes import ROOT
from tests.team import Team


def example(language, containing):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs/api.md").read_text(), re.S | re.M)
    [block] = [block for block in blocks if containing in block]
    return block


def test_labels_are_exported_as_json_and_csv(team, caller):
    team.decide(team.answer(symptom="Hang"), team.not_a_bug())
    [unfinished] = team.candidates(1)
    team.submit(team.open_round([unfinished]), team.rater_a, unfinished, team.answer())
    viewer = caller(team.viewer, can_write=False)

    assert [row["symptom"] for row in json.loads(viewer.get("export/").getvalue())] == ["Hang", None]
    response = viewer.client.get(viewer.url("export/?format=csv&annotations=true"), headers={"Accept": "text/csv"})
    assert response["Content-Type"].startswith("text/csv")
    rows = csv.DictReader(io.StringIO(response.getvalue().decode()))
    assert [(row["rater"], row["number"]) for row in rows] == [(r, n) for n in "12" for r in ("rater-a", "rater-b")]
    assert "not a valid choice" in caller.refusal(viewer.get("export/?format=pdf"), 400)


def test_tables_are_those_of_the_command(team, caller):
    team.decide(team.answer(symptom="Hang"), team.answer())
    team.decide(team.answer(), project="Glow")
    viewer = caller(team.viewer)
    call_command("tables", "--study", "compilers", "--format", "json", stdout=(printed := io.StringIO()))
    assert viewer.json("tables/") == json.loads(printed.getvalue())
    assert viewer.json("tables/symptom/")["rows"]["Crash"] == [1, 1, 0, 2]
    assert viewer.json("tables/symptom/", project="Glow")["rows"]["Crash"] == [1, 1]
    assert "Type Problem" in viewer.json("tables/root_cause.type-problem/")["title"]
    assert r"\begin{tabular}" in viewer.get("tables/symptom/?format=latex").text
    assert "nearest ids are: symptom" in caller.refusal(viewer.get("tables/symptoms/"), 404)


def test_the_documented_examples_run(transactional_db, caller, live_server, tmp_path):
    team = Team("dl-compilers")
    # More than one page of decisions.
    team.decide(*[team.answer()] * 99, team.answer(symptom="Hang"), team.not_a_bug(), team.answer(symptom="Hang"))
    variables = {"BUGSTUDY_URL": live_server.url, "BUGSTUDY_TOKEN": caller(team.viewer, can_write=False).token}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert json.loads(run("sh", "-ec", example("sh", "curl")))["rows"]["Hang"] == [2, 0, 0, 2]
    with (tmp_path / "bugs.csv").open(newline="") as file:
        assert [row["symptom"] for row in csv.DictReader(file)].count("Crash") == 99
    assert run(sys.executable, "-c", example("python", "pandas")).split()[-4:] == ["Crash", "99", "Hang", "2"]


def test_the_documented_answer_is_accepted(team, caller):
    assignment = team.open_round(team.candidates(1)).assignments.get(rater=team.rater_a)
    answer = json.loads(example("json", '"bugs"')) | {"assignment": assignment.id}
    assert caller(team.rater_a).post("annotations/", answer).json()["bugs"] == answer["bugs"]
