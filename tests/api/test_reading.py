import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotations.models import Candidate


def test_paging_gives_each_row_once_while_rows_are_added(team, caller):
    team.candidates(7)
    viewer, numbers, url = caller(team.viewer), [], "items/?page_size=3"
    while url:
        page = viewer.json(url)
        numbers += [item["number"] for item in page["results"]]
        url = page["next"]
        if len(numbers) == 3:
            team.candidates(1)
    assert numbers == [1, 2, 3, 4, 5, 6, 7, 8]


def test_items_are_filtered(team, caller):
    team.candidates(2)
    team.candidates(1, "Glow", title="100% Wrong")
    viewer = caller(team.viewer)

    def references(**query):
        return [item["reference"] for item in viewer.rows("items/", **query)]

    assert references(project="Glow") == references(search="0% wrong") == ["pytorch/glow#1"]
    assert references(repository="DMLC/tvm", number=2) == ["apache/tvm#2"]
    assert references(is_selected=False) == references(kind="issue") == []


def test_decisions_are_those_of_the_findings(team, caller):
    typed, _, excluded, removed = team.decide(
        team.answer("Tensor Type Problem"), team.answer("Typo", "Hang"), team.not_a_bug(), team.answer()
    )
    Candidate.objects.filter(id=removed.id).update(is_selected=False, reason="A revert.")
    viewer = caller(team.viewer)

    def items(**query):
        return [decision["item"] for decision in viewer.rows("decisions/", **query)]

    assert items() == list(team.study.candidates.decided().order_by("id").values_list("id", flat=True))
    assert removed.id in items(history=True)
    assert items(code="root_cause:Type Problem") == items(code="symptom:crash") == [typed.id]
    assert items(has_bugs=False) == [excluded.id]
    assert [row["rater"] for row in viewer.rows("annotations/", item=typed.id)] == ["rater-a", "rater-b"]


def test_the_study_and_its_codebook(team, caller):
    rater = caller(team.rater_a)
    study = rater.json("")
    assert study["you"]["roles"] == ["rater"]
    assert study["projects"][0] | {"id": 0} == {
        "id": 0,
        "name": "TVM",
        "repositories": ["apache/tvm"],
        "since": "2019-07-30",
        "until": "2020-11-08",
    }
    codes = {code["path"]: code["can_be_chosen"] for code in rater.json("codebook/")["dimensions"][0]["codes"]}
    assert (codes["Type Problem"], codes["Type Problem > Node Type Problem"]) == (False, True)


def test_kappa_is_the_one_worked_out_by_hand(team, caller):
    crash, hang = team.answer(symptom="Crash"), team.answer(symptom="Hang")
    pairs = [(crash, crash), (crash, crash), (hang, hang), (crash, hang)]
    team.closed_round(dict(zip(team.candidates(4), pairs, strict=True)))
    rows = caller(team.viewer).rows("agreement/")
    [row] = [row for row in rows if (row["dimension"], row["level"], row["round"]) == ("symptom", "top", "all")]
    # Observed 3/4. By chance 3/4 * 2/4 + 1/4 * 2/4 = 1/2.
    assert (row["n"], row["kappa"]) == (4, pytest.approx(0.5))


@pytest.mark.parametrize("path", ["annotations/", "decisions/", "agreement/"])
def test_labels_come_with_their_provenance(team, caller, path):
    team.study.credit, team.study.is_synthetic, team.rater_b.is_model = "Labelled by another team.", True, True
    team.study.save()
    team.rater_b.save()
    team.decide(team.answer())
    notices = " ".join(caller(team.viewer).json(path)["notices"]).lower()
    assert all(words in notices for words in ("synthetic", "model-labelled", "labelled by another team."))


def test_query_counts_do_not_grow_with_the_rows(team, caller):
    rater = caller(team.rater_a)

    def counts(size):
        decided = team.decide(*[team.answer(), team.not_a_bug()] * size)
        for other in decided[1:]:
            decided[0].item.links_out.create(target=other.item, kind="mentions")
        found = []
        for path in ("items/", "rounds/", "assignments/", "annotations/", "decisions/", f"items/{decided[0].id}/"):
            with CaptureQueriesContext(connection) as queries:
                rater.json(path)
            found.append(len(queries))
        return found

    # A member's first reading is recorded with one more query than later ones.
    counts(1)
    assert counts(1) == counts(10)
