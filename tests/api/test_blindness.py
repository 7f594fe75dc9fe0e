"""Whatever a rater may not see must make no difference to any answer that they get."""

import pytest
from django.db import transaction

from annotations.models import Annotation
from annotations.rounds.closing import round_close
from tests.team import Team

LISTS = ["annotations/?", "annotations/?history=true&", "decisions/?", "decisions/?history=true&"]
FILTERS = ["page_size=1", "has_bugs=true", "has_bugs=false", "code=symptom:Crash", "code=symptom:Hang"]
FIGURES = ["agreement/", "tables/", "tables/symptom/", "export/", "export/?annotations=true&format=csv"]
ROUTES = ["", "codebook/", "items/", "rounds/", "assignments/", "annotations/", "decisions/", "scrapes/", *FIGURES]


def all_that_is_told(script, *more):
    paths = [*ROUTES, *more, "annotations/?is_flagged=true", *(path + query for path in LISTS for query in FILTERS)]
    return {path: (response.status_code, response.getvalue()) for path in paths for response in [script.get(path)]}


@pytest.mark.parametrize("reader", ["rater_a", "lead", "adjudicator", "viewer"])
def test_anothers_open_label_changes_no_answer(team, caller, reader):
    [candidate] = team.candidates(1)
    round, script, told = team.open_round([candidate]), caller(getattr(team, reader)), []
    for answer, is_flagged in ((team.answer(), True), (team.not_a_bug(), False)):
        with transaction.atomic():
            hidden = team.submit(round, team.rater_b, candidate, answer, is_flagged=is_flagged)
            caller.refusal(script.get(f"annotations/{hidden.id}/"), 404)
            told.append(all_that_is_told(script, f"items/{candidate.id}/", "assignments/next/"))
            transaction.set_rollback(True)
    assert told[0] == told[1]
    assert script.rows("annotations/", rater="rater-b") == []


def test_a_repeated_item_hides_its_past_from_its_new_raters(team, caller):
    repeated, other = team.decide(team.answer(symptom="Hang"), team.answer())
    round = team.open_round([repeated], raters=[team.lead])
    lead = caller(team.lead)

    for path in LISTS:
        assert {row["item"] for row in lead.rows(path)} == {other.id}
        assert lead.rows(path + "code=symptom:Hang") == lead.rows(f"{path}item={repeated.id}") == []
        assert "left out until it closes" in lead.json(path)["notices"][-1]
    caller.refusal(lead.get(f"annotations/{Annotation.objects.filter(assignment__candidate=repeated)[0].id}/"), 404)
    assert lead.json("")["results_are_withheld"]
    for path in FIGURES:
        assert "hidden from you" in caller.refusal(lead.get(path), 403)
        assert caller(team.viewer).get(path).status_code == 200

    round_close(round=round, member=team.lead, allow_unfinished=True)
    assert len(lead.rows("annotations/", item=repeated.id)) == 2


def test_outsiders_and_those_who_left_find_no_study(team, caller):
    team.rater_a.has_left = True
    team.rater_a.save()
    for script in (caller(team.outsider), caller(team.rater_a)):
        assert {caller.refusal(script.get(path), 404) for path in ROUTES} == {"There is no such study."}


def test_ids_of_another_study_are_not_found(team, caller):
    other = Team("other")
    [candidate] = other.decide(other.answer())
    assignment = candidate.assignments.get(rater=other.rater_a)
    rater = caller(team.rater_a)
    ids = {"items": candidate.id, "rounds": assignment.round_id, "assignments": assignment.id}
    for route, id in (ids | {"annotations": assignment.annotation_id}).items():
        assert rater.get(f"/api/v1/studies/other/{route}/{id}/").status_code == 200
        caller.refusal(rater.get(f"{route}/{id}/"), 404)
