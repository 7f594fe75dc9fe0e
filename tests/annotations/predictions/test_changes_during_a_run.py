"""A job prepares its prompts ahead, and stores its answers in groups. Neither may miss a change to the study."""

import time

import pytest

from annotations.access import log
from annotations.models import Candidate, Prediction
from annotations.predictions.sources.language_model import job, preparing
from scrapers.models import Repository


@pytest.fixture
def before_first_storing(monkeypatch):
    """Takes a function to call once, when the first answer has come."""

    def arrange(change):
        collect, changes = job._Labelling._collect, [change]

        def changed_first(labelling, client):
            if changes and any(future.done() for future in labelling.asked):
                changes.pop()()
            collect(labelling, client)

        monkeypatch.setattr(job._Labelling, "_collect", changed_first)

    return arrange


def test_items_that_leave_the_study_are_neither_stored_nor_sent(team, server, rate, before_first_storing):
    candidates, kept = {str(each.item): each.id for each in team.candidates(6)}, []

    def all_but_one_leave():
        kept.append(next(item for item in candidates if item != server.log[0].item))
        Candidate.objects.exclude(id=candidates[kept[0]]).update(is_selected=False)

    before_first_storing(all_but_one_leave)
    assert "1 labelled" in rate("--requests", 1)
    assert [request.item for request in server.log[1:]] == kept
    assert Prediction.objects.get().candidate_id == candidates[kept[0]]


def test_a_prompt_that_has_waited_is_made_again(team, server, rate, before_first_storing, monkeypatch):
    team.candidates(4, body="A trade secret.")
    monkeypatch.setattr(preparing, "FRESH_SECONDS", 0.05)

    def turn_private():
        Repository.objects.update(privacy="private")
        time.sleep(0.06)

    before_first_storing(turn_private)
    assert "1 labelled" in rate("--requests", 1)
    assert len(server.log) == 1


def test_every_prediction_of_a_large_export_is_logged_as_seen(team, monkeypatch):
    shown = {(candidate.id, model) for candidate in team.candidates(3) for model in ("a", "b", "c")}
    monkeypatch.setattr(log, "VIEWS_AT_ONCE", 2)
    log.prediction_views_record(team.rater_a, shown)
    assert set(log.prediction_views(team.study).values_list("candidate_id", "model")) == shown
