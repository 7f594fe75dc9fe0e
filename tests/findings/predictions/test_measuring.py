import csv
import html
import io
import json
import re
from zipfile import ZipFile

import pytest
from django.core.management import call_command
from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

from annotations.access.viewer import Owner
from annotations.adjudication.services import decision_reopen, dispute_settle
from annotations.models import ModelExchange, Prediction
from annotations.predictions.storing import ImportedPrediction, predictions_import
from annotations.verdicts.answers import Answer
from bugstudy.accounts.services import api_token_create
from bugstudy.errors import Refusal
from findings.frames import study_frames
from findings.predictions.between_runs import between_runs
from findings.predictions.selectors import Evaluation
from findings.replication import writing
from findings.replication.checklist.results import study_checklist
from findings.replication.reading import package_import
from tests.annotations.predictions.conftest import rate, server  # noqa: F401
from tests.predictions import current_predictions
from tests.team import decisions_import

MODELS = "/studies/compilers/agreement/models/"
DECIDED = ["Typo"] * 4 + ["Concurrency"] * 3 + ["Wrong API Name"] * 3
PREDICTED = ["Typo"] * 3 + ["Concurrency"] * 3 + ["Others", "Wrong API Name", "Wrong API Args", "Typo"]
CONFIDENCES = [0.9, 0.9, 1.0, 0.95, 0.55, 0.5, 0.3, 0.85, 0.8, 0.4]


def top(names):
    return [re.sub("Wrong API.*", "API Misuse", name) for name in names]


def command(*arguments):
    call_command(*arguments, "--study", "compilers", stdout=(output := io.StringIO()), stderr=io.StringIO())
    return output.getvalue()


@pytest.fixture
def measured(team):
    """Ten items that count, one that the model excluded, and one with two bugs."""
    candidates = team.decide(*map(team.answer, DECIDED), team.answer(), Answer((team.bug(),) * 2))
    given = [
        ImportedPrediction(team.answer(name), [{"root_cause": sure}])
        for name, sure in zip(PREDICTED, CONFIDENCES, strict=True)
    ]
    given += [ImportedPrediction(team.not_a_bug()), ImportedPrediction(team.answer())]
    record = team.study.imports.create(filename="m.csv")
    predictions_import(
        record=record, model="m", predictions={c.id: each for c, each in zip(candidates, given, strict=True)}
    )
    return candidates


def test_the_figures_are_those_of_scikit_learn(team, measured):
    rows = {row["dimension"]: row for row in json.loads(command("agreement", "--models", "--format", "json"))}
    row, pairs = rows["root_cause"], Evaluation(Owner(team.study)).pairs("m", "root_cause")

    assert (row["n"], row["left_out"], row["accuracy"], row["people"]) == (10, 1, 0.7, 1)
    assert row["ci_low"] < row["kappa"] == pytest.approx(cohen_kappa_score(top(DECIDED), top(PREDICTED)))
    assert (rows["inclusion"]["n"], rows["inclusion"]["accuracy"], rows["symptom"]["kappa"]) == (12, 11 / 12, None)
    assert "m, root_cause: accuracy 70.0% (95% CI 39.7% to 89.2%)" in command("agreement", "--models")
    scores = pairs.code_scores()
    names = [score.name for score in scores]
    precision, recall, _, support = precision_recall_fscore_support(
        top(DECIDED), top(PREDICTED), labels=names, zero_division=0
    )
    assert [(s.precision or 0, s.recall or 0, s.decided) for s in scores] == list(
        zip(precision, recall, support, strict=True)
    )
    # The second at 0.8 has the right top-level code, and the wrong code under it.
    assert [(band.low, band.n, band.accuracy) for band in pairs.bands] == [
        (0, 2, 0),
        (0.5, 2, 1),
        (0.8, 2, 0.5),
        (0.9, 4, 0.75),
    ]
    assert row["calibration_error"] == pytest.approx((2 * 0.35 + 2 * 0.475 + 2 * 0.325 + 4 * 0.1875) / 10)


def test_a_blank_in_a_decision_is_a_missing_label(team, measured):
    blank = {key: label for key, label in team.bug().items() if key != "stage"}
    record = team.study.imports.create(filename="ours.csv", report={"items": 586})
    decisions_import(record, [measured[0].id], [Answer((blank,))])

    assert Evaluation(Owner(team.study)).pairs("m", "stage").n == 9


def test_an_item_with_no_valid_answer_counts_as_wrong(team, measured):
    [candidate] = team.decide(team.answer())
    team.study.model_runs.get().predictions.create(candidate=candidate, problem="The model refused.")

    pairs = Evaluation(Owner(team.study)).pairs("m", "root_cause")
    assert (pairs.n, pairs.failed, pairs.left_out) == (11, 1, 1)


def test_a_rater_gets_no_file_with_answers_for_items_that_nobody_has_rated(team, measured):
    export, package = "export/download/?content=predictions&format=csv", "export/package/download/"

    def status(member, path):
        return team.client(member).get(f"/studies/compilers/{path}").status_code

    assert status(team.rater_a, export) == 200
    given = {team.candidates(1)[0].id: ImportedPrediction(team.answer())}
    predictions_import(record=team.study.imports.create(filename="n.csv"), model="n", predictions=given)
    assert (status(team.rater_a, export), status(team.rater_a, package), status(team.lead, export)) == (403, 403, 200)


def test_a_cell_opens_its_items_and_the_methods_count_what_changed_after_a_look(team, measured):
    client = team.client(team.adjudicator)
    assert "showed nobody" in " ".join(writing.study_methods(Owner(team.study)))
    detail = client.get(MODELS + "detail/?model=m&dimension=root_cause").text
    cell = html.unescape(re.search(r'href="([^"]+)" title="Typo / Concurrency"', detail)[1])

    assert MODELS + "second-looks/" in client.get("/studies/compilers/agreement/suggestions/").text
    for page in (cell, MODELS + "second-looks/"):
        assert re.findall(r"Fix fault \d+", client.get(page).text) == ["Fix fault 4"]
    assert "Others (0.30)" in client.get(f"/studies/compilers/items/{measured[6].id}/predictions/").text
    for candidate in (measured[3], measured[9]):
        dispute = decision_reopen(candidate=candidate, member=team.adjudicator, reason="Again.")
        dispute_settle(dispute=dispute, member=team.adjudicator, answer=team.answer("Concurrency"), reason="A race.")

    methods = " ".join(writing.study_methods(Owner(team.study)))
    assert "for 2 of the decided items. Of these, 1 had their decision changed afterwards" in methods
    assert any(
        "the model's version, date, settings and prompts" in each.text for each in study_checklist(Owner(team.study))
    )


def test_predictions_are_in_the_export_the_frames_and_the_api(team, measured):
    team.open_round([measured[1]], [team.rater_a])

    rows = list(csv.DictReader(io.StringIO(command("export_labels", "--predictions").lstrip("\ufeff"))))
    assert [(row["model"], row["root_cause"], row["confidence:root_cause"]) for row in rows[:2]] == [
        ("m", "Typo", "0.9"),
        ("m", "Typo", "1.0"),
    ]
    assert (len(rows), rows[9]["exclusion"]) == (11, "Not a bug fix")
    frame = study_frames("compilers").predictions.query("dimension == 'root_cause'")
    assert list(frame.top_code[:9]) == top(PREDICTED[:1] + PREDICTED[2:])
    assert list(frame.confidence[:9]) == CONFIDENCES[:1] + CONFIDENCES[2:]
    token = api_token_create(user=team.viewer.user, name="t", can_write=False)
    results = (
        team.client(team.viewer)
        .get("/api/v1/studies/compilers/predictions/", headers={"Authorization": f"Bearer {token}"})
        .json()["results"]
    )
    assert (len(results), results[0]["bugs"][0]["root_cause"], results[0]["confidences"]) == (
        12,
        "Typo",
        [{"root_cause": 0.9}],
    )


def test_tried_items_stay_out_of_the_accuracy_and_the_package_keeps_the_record(team, server, rate, monkeypatch):  # noqa: F811
    monkeypatch.setattr(writing, "has_figure", lambda table: False)
    first, *_ = team.decide(*map(team.answer, DECIDED), body="A trade secret.")
    team.candidates(3)
    rate("--trial", 3)
    rate("--trial", 3, "--instructions", "Be brief.")
    assert current_predictions(team.study) == {}
    rate()
    rate("--seed", 1)
    assert len(server.log) == 3 + 13 + 13
    [row] = [row for row in Evaluation(Owner(team.study)).rows() if row["dimension"] == "root_cause"]
    assert (row["n"], row["tried"]) == (7, 3)
    assert {each.kappa.n for each in between_runs(Owner(team.study))} == {13}

    ModelExchange.objects.exclude(candidate=first).update(prompt="Public.")
    ModelExchange.objects.filter(candidate=first).update(is_private=True, reply="It says: A trade secret.")
    ModelExchange.objects.update(served_model="/home/ann/model.gguf")
    Prediction.objects.filter(candidate=first).update(reason="A trade secret.")
    package = io.BytesIO(writing.package_bytes(viewer=Owner(team.study)))
    with ZipFile(package) as archive:
        texts = {name: archive.read(name).decode(errors="ignore") for name in archive.namelist()}
    assert not re.search(f"trade secret|/home/ann|127.0.0.1|{server.key}", "".join(texts.values()))
    exchanges = [
        json.loads(line) for name, text in texts.items() if name.endswith(".jsonl") for line in text.splitlines()
    ]
    assert (
        len(exchanges) == 29
        and sum(each["prompt"] == "Public." and "verdict" in each["reply"] for each in exchanges) >= 26
    )
    for words in (
        "zero-shot",
        "2 revisions",
        "only a trial",
        "tried on 3 items",
        r"model.gguf \(build b1\)",
        "1,300 tokens",
        "1 item with private",
    ):
        assert re.search(words, texts["methods.md"].replace("\\", "")), words

    copy = package_import(file=package, lead=team.outsider)
    assert copy.differences == [] and Evaluation(Owner(copy.study)).rows() == Evaluation(Owner(team.study)).rows()
    assert "are in that package" in " ".join(writing.study_methods(Owner(copy.study)))


def test_an_anonymous_package_names_nobody_in_a_models_path_or_instructions(team, server, rate, monkeypatch):  # noqa: F811
    monkeypatch.setattr(writing, "has_figure", lambda table: False)
    team.member("Zofia", is_rater=True)
    team.decide(team.answer(), team.answer("Others"), body="Reviewed by\nZofia.")
    for model in ("/home/ann/small.gguf", "C:\\Users\\ann\\small.gguf"):
        rate("--instructions", "Be brief.\nZofia says so.", model=model)

    with pytest.raises(Refusal, match="Zofia says so"):
        writing.package_bytes(viewer=Owner(team.study), anonymous=True)
    package = io.BytesIO(writing.package_bytes(viewer=Owner(team.study), anonymous=True, names="replace"))

    with ZipFile(package) as archive:
        assert [name for name in archive.namelist() if re.search(rb"Zofia|\bann\b", archive.read(name))] == []
    copy = package_import(file=package, lead=team.outsider).study
    assert set(current_predictions(copy)) == {"small.gguf", "small.gguf (another)"}
