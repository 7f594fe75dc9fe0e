"""Submitting over HTTP. The first tests are ways in which other labelling tools fail their users."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotations.labelling.services import assignments_waiting
from annotations.models import Annotation, Dispute
from annotations.rounds.closing import round_close
from annotations.verdicts.answers import Answer
from annotations.verdicts.storage import answer_read
from tests.team import Team

STUDY = "/studies/compilers/"


def post(client, path, body):
    return client.post(STUDY + path, body, content_type="application/json", headers={"Accept": "application/json"})


def task_of(client):
    return client.get(STUDY + "label/next/").json()["task"]


def submit(client, task_id, answer, **more):
    return post(client, "label/submit/", {"task": task_id, "answer": answer.to_json()} | more)


def test_a_second_user_cannot_overwrite_the_first(team):
    team.open_round(team.candidates(1))
    a, b = team.client(team.rater_a), team.client(team.rater_b)
    task = task_of(a)["id"]
    submit(a, task, team.answer())
    assert submit(b, task, team.not_a_bug(), base_revision=1).status_code == 403
    submit(b, task_of(b)["id"], team.not_a_bug())
    given = {each.assignment.rater: answer_read(each.verdict_id) for each in Annotation.objects.all()}
    assert given == {team.rater_a: team.answer(), team.rater_b: team.not_a_bug()}


def test_submitting_twice_makes_one_revision_and_leaves_the_item_to_the_second_rater(team):
    first, second = team.candidates(2)
    team.open_round([first, second])
    a = team.client(team.rater_a)
    task = task_of(a)["id"]
    once, twice = (submit(a, task, team.answer()).json() for _ in range(2))
    assert once == twice
    assert (twice["progress"], Annotation.objects.count()) == ({"submitted": 1, "assigned": 2}, 1)
    assert twice["task"]["candidate"] == second.id
    assert "Fix fault 2" in twice["task"]["evidence"]
    assert task_of(team.client(team.rater_b))["candidate"] == first.id


def test_a_label_outside_the_codebook_is_refused(team):
    team.open_round(team.candidates(1))
    a, elsewhere = team.client(team.rater_a), Team("other").bug()["root_cause"]
    for label in [(10**9,), elsewhere, team.bug()["symptom"], "Typo", (), (team.code("root_cause", "API Misuse").id,)]:
        assert submit(a, task_of(a)["id"], Answer((team.bug() | {"root_cause": label},))).status_code == 400
    assert not Annotation.objects.exists()


def test_a_renamed_code_shows_under_its_new_name_in_old_answers(team):
    [candidate] = team.decide(team.answer("Typo"))
    code = team.code("root_cause", "Typo")
    code.name = "Slip"
    code.save()
    page = team.client(team.viewer).get(f"{STUDY}items/{candidate.id}/").text
    assert page.count("Slip") == 4
    assert "Typo" not in page


def test_nothing_that_a_rater_is_shown_changes_when_a_colleague_answers(team):
    [candidate] = team.candidates(1)
    round = team.open_round([candidate], [team.lead, team.rater_b])
    lead = team.client(team.lead)

    def seen():
        paths = ["label/next/", "label/form/", f"items/{candidate.id}/evidence/", f"items/{candidate.id}/originals/"]
        pages = ["label/", "label/answers/", "adjudicate/", f"items/{candidate.id}/"]
        return [lead.get(STUDY + path).text.rpartition("Sign out</button>")[2] for path in paths + pages]

    before = seen()
    team.submit(round, team.rater_b, candidate, team.answer(), note="secret", is_flagged=True)
    assert seen() == before
    assert lead.get(f"{STUDY}label/next/?task={round.assignments.get(rater=team.rater_b).id}").status_code == 404


@pytest.mark.django_db(transaction=True)
def test_raters_who_submit_at_once_meet_no_locked_database(team):
    raters = [team.member(f"rater-{number}", is_rater=True) for number in range(6)]
    round, answer = team.open_round(team.candidates(4), raters), team.answer()

    def work(client):
        try:
            while task := task_of(client):
                assert submit(client, task["id"], answer).status_code == 200
        finally:
            connection.close()

    # Two tabs each, racing for the same items.
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(work, [team.client(rater) for rater in raters * 2]))
    assert Annotation.objects.count() == 24
    assert set(round.raters.values_list("submitted_count", flat=True)) == {4}


def test_a_submission_and_the_next_item_take_few_queries_and_count_nothing(team):
    round = team.open_round(team.candidates(300))
    a, answer = team.client(team.rater_a), team.answer()
    task = task_of(a)["id"]
    with CaptureQueriesContext(connection) as captured:
        assert submit(a, task, answer).json()["task"]["evidence"]
    queries = [query["sql"] for query in captured if not re.search("SAVEPOINT|last_insert_rowid|nextval", query["sql"])]
    assert len(queries) <= 16
    assert not [sql for sql in queries if "COUNT(" in sql]
    if connection.vendor == "sqlite":
        reads = [sql for sql in queries if sql.strip().startswith("SELECT")]
        plans = [row[-1] for sql in reads for row in connection.cursor().execute(f"EXPLAIN QUERY PLAN {sql}")]
        assert any("assignment_queue" in plan for plan in plans)
        assert not [plan for plan in plans if re.match("SCAN (annotations|scrapers)_", plan)]
        assert "assignment_queue" in assignments_waiting(member=team.rater_a, round=round).explain()


@pytest.mark.parametrize(
    "change",
    [{"task": "1"}, {"task": 2**70}, {"answer": None}, {"note": 3}, {"note": "\0"}, {"support": [1]}, {"loaded": []}],
)
def test_a_malformed_submission_gets_a_message_and_stores_nothing(team, change):
    team.open_round(team.candidates(1))
    a = team.client(team.rater_a)
    response = post(a, "label/submit/", {"task": task_of(a)["id"], "answer": team.answer().to_json()} | change)
    assert response.status_code == 400
    assert response.json()["error"]["message"]
    assert not Annotation.objects.exists()


def test_a_stale_draft_replaces_neither_a_newer_draft_nor_an_answer(team):
    round = team.open_round(team.candidates(1))
    a = team.client(team.rater_a)
    task = task_of(a)["id"]
    assert post(a, "label/draft/", {"task": task, "form": "newer", "version": 5}).status_code == 200
    assert post(a, "label/draft/", {"task": task, "form": "stale", "version": 9, "replaces": 4}).status_code == 409
    assert task_of(a)["draft"]["form"] == "newer"
    submit(a, task, team.answer())
    assert post(a, "label/draft/", {"task": task, "form": "late", "version": 9, "replaces": 5}).status_code == 409
    round_close(round=round, member=team.lead, allow_unfinished=True)
    assert submit(a, task, team.not_a_bug(), base_revision=1).status_code == 409


def test_a_rater_cannot_make_duplicates_go_round_in_a_circle(team):
    one, two, three = candidates = team.candidates(3)
    round, a = team.open_round(candidates), team.client(team.rater_a)
    team.submit(round, team.rater_a, one, Answer(duplicate_of_id=two.id))
    team.submit(round, team.rater_a, two, Answer(duplicate_of_id=three.id))
    response = submit(a, task_of(a)["id"], Answer(duplicate_of_id=one.id))
    assert "would count nowhere" in response.json()["error"]["message"]
    # A refusal here would tell rater-b what rater-a answered.
    assert team.submit(round, team.rater_b, three, Answer(duplicate_of_id=one.id)).revision == 1
    assert not Dispute.objects.exists()
