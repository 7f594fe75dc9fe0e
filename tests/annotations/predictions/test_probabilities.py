"""A model's probabilities: checked, imported, exported, merged and used."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from annotations.access.viewer import Owner
from annotations.models import Code
from annotations.predictions.probabilities import prediction_of
from annotations.predictions.reading import model_predictions
from annotations.spreadsheets.imports.undoing import import_undo
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.accounts.services import api_token_create
from bugstudy.analysis.codebook import Codebook
from bugstudy.analysis.dataset import Bug, Dataset, Project
from bugstudy.analysis.population import Population, Predictor, Stratum
from bugstudy.analysis.survey.estimator import Estimator
from bugstudy.errors import Refusal
from findings.replication.reading import package_import
from findings.replication.writing import package_bytes
from findings.tables.predictors import predictors_of
from tests.screening import CAUSE, CODED, DAY

API = "/api/v1/studies/compilers/predictions/"
CAUSES = {"Typo": 0.5, "Concurrency": 0.25, "Others": 0.125}


@pytest.fixture
def api(team):
    headers = {"Authorization": f"Bearer {api_token_create(user=team.lead.user, name='t', can_write=True)}"}

    def call(*predictions):
        if not predictions:
            return team.client(team.lead).get(API + "?undecided=true", headers=headers).json()["results"]
        body = {"model": "m", "predictions": predictions}
        return team.client(team.lead).post(API + "import/", body, content_type="application/json", headers=headers)

    return call


def imported(path, *options, model="m"):
    call_command("import_labels", str(path), "--study", "compilers", "--model", model, *options, stdout=io.StringIO())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"Typo": 85}, "percentage with its sign"),
        ({"Typo": -0.1}, "from 0 to 1"),
        ({"Typo": float("nan")}, "from 0 to 1"),
        ({"Typo": True}, "from 0 to 1"),
        ({"Typo": 0.7, "Others": 0.6}, "add up to 1.30"),
        ({"Others": 0.6}, "leave out the code"),
        ({"Typo": 0.7, "Crash": 0.2}, "not under Root cause"),
    ],
)
def test_wrong_probabilities_are_refused(team, given, message):
    codes = {Code.objects.filter(name=name).first().id: value for name, value in given.items()}
    with pytest.raises(Refusal, match=f"(?i){message}"):
        prediction_of(team.answer(), codebook_of(team.study), codes={(0, "root_cause"): codes})


def test_they_follow_a_merge_and_its_undoing_everywhere(team, api, tmp_path):
    bug, other = team.candidates(2)
    reply = api(
        {"item": bug.id, "probabilities": [{"root_cause": CAUSES}], "bug_probability": 0.8},
        {"item": other.id, "exclusion": team.not_a_bug().exclusion_id, "bug_probability": 0.1},
    )
    assert reply.json()["changed"] == 2

    def everywhere():
        call_command("export_labels", "--study", "compilers", "--predictions", "--output", tmp_path / "out.csv")
        row = next(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
        with connection.cursor() as cursor:
            cursor.execute("SELECT confidence FROM bugstudy_predictions WHERE dimension = 'root_cause'")
            [(in_sql,)] = cursor.fetchall()
        first = api()[0]
        assert json.loads(row["probabilities:root_cause"]) == first["probabilities"][0]["root_cause"]
        assert float(row["confidence:root_cause"]) == first["confidences"][0]["root_cause"] == in_sql
        return first["probabilities"][0]["root_cause"], in_sql

    merged = Code.objects.filter(id=team.code("root_cause", "Others").id)
    merged.update(merged_into=team.code("root_cause", "Typo"), state="merged")
    assert everywhere() == ({"Typo": 0.625, "Concurrency": 0.25}, 0.625)
    merged.update(merged_into=None, state="active")
    assert everywhere() == (CAUSES, 0.5)
    assert [(row["bug_probability"], row["confidences"][0]["inclusion"]) for row in api()] == [(0.8, 0.8), (0.1, 0.9)]

    # The estimator expects a code's bugs only as far as there is a bug.
    [predictor] = predictors_of(team.study)
    assert sorted(row[2] for row in predictor.labels) == [0.4, 0.8]
    assert sorted(row[2] for row in predictor.others) == [0.1, 0.1, 0.2]

    def stored(study):
        given = model_predictions(Owner(study))["m"].values()
        return [sorted(value for each in one.probabilities.values() for value in each.values()) for one in given]

    before = stored(team.study)
    copy = package_import(file=io.BytesIO(package_bytes(viewer=Owner(team.study))), lead=team.lead.user)
    import_undo(record=team.study.imports.get(id=reply.json()["import_id"]), member=team.lead)
    assert api() == []
    imported(tmp_path / "out.csv")
    assert stored(team.study) == stored(copy.study) == before


def test_a_file_gives_them_as_objects_or_in_cells_and_a_wrong_row_stores_nothing(team, api, tmp_path):
    first, second = (each.item.link for each in team.candidates(2))
    rows = [{"url": first, "p": CAUSES}, {"url": second, "p": {"typo": "10%", "Concurrency": 0.9}}]
    (lines := tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, rows)))
    imported(lines, "--item", "url", "--probabilities", "root_cause=p")
    assert [row["bugs"][0]["root_cause"] for row in api()] == ["Typo", "Concurrency"]
    assert api()[1]["probabilities"] == [{"root_cause": {"Concurrency": 0.9, "Typo": 0.1}}]

    for cell, message in (('{"Typo": 70}', "Row 3: a probability"), ('{"Tpyo": 1}', "nearest"), ("Typo", "JSON obj")):
        with (table := tmp_path / "p.csv").open("w") as file:
            csv.writer(file).writerows([["url", "p"], [first, '{"Others": 1}'], [second, cell]])
        with pytest.raises((Refusal, CommandError), match=message):
            imported(table, "--item", "url", "--probabilities", "root_cause=p")
    assert api()[0]["probabilities"] == [{"root_cause": CAUSES}]
    assert "Item 999" in api({"item": 999, "probabilities": [{"root_cause": CAUSES}]}).text


def test_probabilities_are_worth_more_than_a_label_and_its_confidence():
    """Each true code is drawn from the model's own probabilities, so theory gives the most that they can be worth."""
    random, ids, codes = np.random.default_rng(0), np.arange(1500), range(1, len(CAUSE.codes) + 1)
    chances = random.dirichlet(np.full(len(codes), 0.15), len(ids))
    truth = (random.random(len(ids))[:, None] > chances.cumsum(axis=1)).sum(axis=1) + 1
    rows = [(id, code, chances[id, code - 1]) for id in ids for code in codes]
    labels, others = ([row for row in rows if (row[2] == chances[row[0]].max()) == way] for way in (True, False))
    drawn, model = random.choice(ids, 600, replace=False).tolist(), Predictor("m", False, ids, labels, others)

    def variance(*models):
        strata = [Stratum(ids, drawn, 0.4)]
        population = Population(ids, np.ones_like(ids), [DAY] * len(ids), drawn, [], strata, lambda: models)
        bugs = tuple(Bug(id, 0, id, 1, {1: (int(truth[id]),)}, DAY) for id in drawn)
        estimator = Estimator(Dataset(Codebook((CAUSE,)), (Project(1, "P"),), bugs, population=population))
        return sum(estimator.ratio((f"code:{code}",), CODED).variance for code in codes)

    most = (1 - 1 / len(codes)) / (1 - (chances**2).sum(axis=1).mean())
    assert variance() / variance(model) == pytest.approx(most, rel=0.1)
    assert variance(model) < 0.9 * variance(replace(model, others=()))
