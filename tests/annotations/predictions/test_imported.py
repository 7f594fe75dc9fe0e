import pytest
from django.db import transaction

from annotations.models import Decision
from annotations.predictions.storing import ImportedPrediction, predictions_import, predictions_import_undo
from annotations.studies.hidden import hidden_study
from annotations.verdicts.answers import Answer
from bugstudy.errors import Conflict
from tests.predictions import current_predictions


def undo(record):
    with hidden_study() as discarded, transaction.atomic():
        return predictions_import_undo(record=record, discard_into=discarded)


def test_later_files_add_to_a_models_labels_and_are_undone_in_order(team):
    first, second = team.candidates(2)
    one, two, same = (team.study.imports.create(filename=name) for name in ("one.csv", "two.csv", "two.csv"))
    hang = {"symptom": team.bug(symptom="Hang")["symptom"]}
    earlier = {first.id: ImportedPrediction(team.answer(), [{"root_cause": 0.9, "symptom": 0.2}])}
    later = {first.id: ImportedPrediction(Answer((hang,))), second.id: ImportedPrediction(team.not_a_bug())}

    assert predictions_import(record=one, model="m", predictions=earlier) == 1
    assert predictions_import(record=two, model="m", predictions=later) == 2
    assert predictions_import(record=same, model="m", predictions=later) == 0

    unknown = {"inclusion": None, "stage": None}
    assert current_predictions(team.study)["m"] == {
        first.id: (team.answer(symptom="Hang"), unknown | {"root_cause": 0.9, "symptom": None}),
        second.id: (team.not_a_bug(), {"inclusion": None}),
    }
    assert not Decision.objects.exists()
    with pytest.raises(Conflict, match=r"two\.csv"):
        undo(one)
    assert undo(two) == {second.id}
    assert current_predictions(team.study) == {
        "m": {first.id: (team.answer(), unknown | {"root_cause": 0.9, "symptom": 0.2})}
    }
    assert undo(one) == {first.id}
    assert current_predictions(team.study) == {}
