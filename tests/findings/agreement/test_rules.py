"""Which ratings count, and under which codebook."""

import pytest
from sklearn.metrics import cohen_kappa_score

from annotations.access.viewer import Owner
from annotations.adjudication.services import dispute_settle
from annotations.models import Annotation, Code
from annotations.rounds.closing import round_close
from annotations.verdicts.answers import Answer
from findings.agreement.measures import Measure
from findings.agreement.ratings import Ratings, Scope
from findings.agreement.selectors import agreement_rows, pooled_rows

FIRST = ["Crash", "Crash", "Hang", "Hang", "Wrong Code"]
SECOND = ["Crash", "Hang", "Hang", "Hang", "Crash"]
KAPPA = cohen_kappa_score(FIRST, SECOND)


def rate(team, first=FIRST, second=SECOND, candidates=None, **fields):
    candidates = candidates or team.candidates(len(first))
    answers = [(team.answer(symptom=a), team.answer(symptom=b)) for a, b in zip(first, second, strict=True)]
    team.closed_round(dict(zip(candidates, answers, strict=True)), **fields)
    return candidates


def rate_answers(team, *answers, **fields):
    return team.closed_round(dict(zip(team.candidates(len(answers)), answers, strict=True)), **fields)


def row(team, dimension="symptom", round="all", level="top", **options):
    rows = agreement_rows(Owner(team.study), **options)
    [found] = [row for row in rows if (row["dimension"], row["round"], row["level"]) == (dimension, round, level)]
    return found


def only_comparison(measure):
    [comparison] = measure.comparisons.values()
    return comparison


def merge(team, dimension, name, into):
    team.study.dimensions.get(key=dimension).codes.filter(name=name).update(
        state="merged", merged_into=team.code(dimension, into)
    )


def test_rows_have_the_documented_shape(team):
    rate(team)
    assert list(row(team)) == "dimension level round raters n observed kappa se ci_low ci_high".split()  # noqa: SIM905
    assert row(team) == row(team, round="Round 1") | {"round": "all"}
    assert row(team)["raters"] == ["rater-a", "rater-b"]
    assert (row(team)["n"], row(team)["observed"], row(team)["kappa"]) == (5, 0.6, pytest.approx(KAPPA))
    assert row(team, "stage")["kappa"] is None and "same" in row(team, "stage")["reason"]
    assert row(team, "framework")["n"] == 0


def test_open_rounds_and_earlier_revisions_do_not_count(team):
    [candidate] = team.candidates(1)
    round = team.open_round([candidate])
    team.submit(round, team.rater_a, candidate, team.answer(symptom="Hang"))
    team.submit(round, team.rater_a, candidate, team.answer(), base_revision=1)
    team.submit(round, team.rater_b, candidate, team.answer())
    assert agreement_rows(Owner(team.study)) == []
    round_close(round=round, member=team.lead)
    assert row(team)["observed"] == 1


def test_adjudication_and_later_merges_change_nothing(team):
    rate(team)
    before = agreement_rows(Owner(team.study))
    for dispute in team.study.rounds.get().disputes.all():
        dispute_settle(dispute=dispute, member=team.adjudicator, answer=team.answer(), reason="It aborts.")
    merge(team, "symptom", "Wrong Code", "Crash")
    assert agreement_rows(Owner(team.study)) == before
    assert row(team, after_the_fact=True)["kappa"] == pytest.approx(cohen_kappa_score([*FIRST[:4], "Crash"], SECOND))


def test_each_round_keeps_its_own_codebook_in_the_overall_figure(team):
    rate(team)
    candidates = team.candidates(2)
    round = team.open_round(candidates)
    for candidate in candidates:
        team.submit(round, team.rater_a, candidate, team.answer(symptom="Wrong Code"))
        team.submit(round, team.rater_b, candidate, team.answer(symptom="Crash"))
    merge(team, "symptom", "Wrong Code", "Crash")
    Code.objects.filter(name="Crash").update(name="Abort")
    round_close(round=round, member=team.lead)
    assert row(team)["kappa"] == pytest.approx(cohen_kappa_score(FIRST + ["Crash"] * 2, SECOND + ["Crash"] * 2))
    measure = Measure(Ratings(Owner(team.study)), Scope(), "symptom")
    assert {measure.category_name(category) for category in measure.label_counts} == {"Abort", "Hang", "Wrong Code"}
    assert any("changed between rounds" in note for note in measure.notes)


def test_a_repeat_counts_only_in_its_own_round(team):
    rate(team, FIRST, FIRST, rate(team))
    assert (row(team)["n"], row(team)["kappa"]) == (5, pytest.approx(KAPPA))
    assert row(team, round="Round 2")["kappa"] == 1


def test_without_training_its_items_stay_out_even_when_repeated(team):
    trained = rate(team, ["Crash", "Hang"], ["Hang", "Crash"], is_training=True)
    rate(team, [*FIRST, "Hang", "Hang"], [*SECOND, "Hang", "Hang"], team.candidates(5) + trained)
    assert row(team)["n"] == 7
    assert (row(team, without_training=True)["n"], row(team, without_training=True)["kappa"]) == (
        5,
        pytest.approx(KAPPA),
    )


def test_rounds_with_suggestions_stay_out_of_the_overall_figure(team):
    rate(team, FIRST, FIRST, rate(team, shows_suggestions=True))
    assert (row(team)["n"], row(team)["kappa"]) == (0, None)
    assert row(team, round="Round 1")["kappa"] == pytest.approx(KAPPA)


def test_a_second_rater_may_come_in_a_later_round(team):
    candidates = team.candidates(5)
    for rater, symptoms in [(team.rater_a, FIRST), (team.rater_a, SECOND), (team.rater_b, SECOND)]:
        round = team.open_round(candidates, [rater])
        for candidate, symptom in zip(candidates, symptoms, strict=True):
            team.submit(round, rater, candidate, team.answer(symptom=symptom))
        round_close(round=round, member=team.lead)
    assert row(team)["kappa"] == pytest.approx(KAPPA)
    assert any("On 5 item(s)" in note for note in Measure(Ratings(Owner(team.study)), Scope(), "symptom").notes)


def test_the_headline_takes_single_bugs_and_counts_the_rest(team):
    crash, hang = team.bug(), team.bug("Concurrency", "Hang")
    rate_answers(
        team,
        (Answer((crash,)), Answer((crash,))),
        (Answer((hang,)), Answer((crash,))),
        (Answer((crash, hang)), Answer((hang, crash))),
        (Answer((crash, hang)), Answer((hang,))),
        (Answer((crash, hang)), team.not_a_bug()),
        (team.not_a_bug(), team.not_a_bug()),
    )
    comparison = only_comparison(Measure(Ratings(Owner(team.study)), Scope(), "symptom"))
    assert (comparison.kappa.n, comparison.left_out_text) == (2, "2 excluded, 2 with several bugs")
    assert comparison.best_match_kappa().value == pytest.approx(cohen_kappa_score(list("chchh"), list("ccchh")))
    assert row(team, "inclusion")["kappa"] == pytest.approx(cohen_kappa_score([1] * 5 + [0], [1] * 4 + [0, 0]))
    assert row(team, "bug_count")["kappa"] == pytest.approx(cohen_kappa_score([1, 1, 2, 2], [1, 1, 2, 1]))


def test_top_and_leaf_levels_and_no_stage(team):
    rate_answers(
        team,
        (team.answer("Tensor Type Problem", stage=None), team.answer("Node Type Problem", stage=None)),
        (team.answer("Typo", framework="ONNX"), team.answer("Typo", framework="Keras")),
        (team.answer("Typo", framework="ONNX"), team.answer("Typo", stage=None)),
    )
    assert row(team, "root_cause")["kappa"] == 1
    assert row(team, "root_cause", level="leaf")["kappa"] == pytest.approx(cohen_kappa_score(list("tyy"), list("nyy")))
    assert (row(team, "stage")["n"], row(team, "stage")["kappa"]) == (3, pytest.approx(0.4))
    assert (row(team, "framework")["n"], row(team, "framework", with_left_out=True)["left_out"]) == (1, 2)


def test_a_dimension_asked_later_has_its_own_first_rating(team):
    two_bugs = Answer((team.bug(), team.bug(symptom="Hang")))
    candidates = team.decide(team.answer(), team.answer(symptom="Hang"), two_bugs)
    onnx, keras = ({"framework": (team.code("framework", name).id,)} for name in ("ONNX", "Keras"))
    answers = [(Answer((onnx,)),) * 2, (Answer((keras,)),) * 2, (Answer((onnx, keras)), Answer((keras, onnx)))]
    team.closed_round(dict(zip(candidates, answers, strict=True)), only_dimensions=["framework"])
    assert (row(team, "framework")["n"], row(team, "framework")["kappa"]) == (2, 1)
    assert {row["dimension"] for row in agreement_rows(Owner(team.study)) if row["round"] == "Round 2"} == {"framework"}
    # The bugs were given, so they are compared in place and not rearranged until they match.
    assert only_comparison(Measure(Ratings(Owner(team.study)), Scope(), "framework")).best_match_kappa().observed == 0.5


def test_a_dimension_with_several_codes_has_kappa_for_each(team):
    team.study.dimensions.filter(key="symptom").update(allows_many=True)
    crash, hang = (team.code("symptom", name).id for name in ("Crash", "Hang"))
    sets = [((crash, hang), (crash,)), ((hang,), (hang,)), ((crash,), (crash,))]
    rate_answers(team, *([Answer((team.bug() | {"symptom": codes},)) for codes in pair] for pair in sets))
    assert row(team, "symptom:Crash")["kappa"] == 1
    assert row(team, "symptom:Hang")["kappa"] == pytest.approx(cohen_kappa_score([1, 1, 0], [0, 1, 0]))
    assert row(team)["observed"] == pytest.approx(2 / 3)


def test_rotating_raters_get_each_pair_and_one_alpha(team):
    third = team.member("rater-c", is_rater=True)
    rate(team, ["Crash", "Hang"], ["Crash", "Hang"])
    round = team.open_round(candidates := team.candidates(2), [team.rater_b, third])
    for candidate, symptom in zip(candidates, ["Crash", "Hang"], strict=True):
        team.submit(round, team.rater_b, candidate, team.answer(symptom=symptom))
        team.submit(round, third, candidate, team.answer(symptom="Crash"))
    round_close(round=round, member=team.lead)
    overall = [
        row for row in agreement_rows(Owner(team.study)) if (row["dimension"], row["round"]) == ("symptom", "all")
    ]
    assert [(*row["raters"], row["kappa"]) for row in overall] == [("rater-a", "rater-b", 1), ("rater-b", "rater-c", 0)]
    alpha = next(row for row in pooled_rows(Owner(team.study)) if row["dimension"] == "symptom")
    # Five Crash and three Hang, of which one pair differs.
    assert (alpha["coefficient"], alpha["value"]) == ("krippendorff_alpha", pytest.approx(1 - 7 * 2 / (2 * 5 * 3)))
    assert alpha["ci_low"] < alpha["value"] < alpha["ci_high"]


def test_the_number_of_queries_does_not_grow(team, django_assert_max_num_queries):
    for _ in range(3):
        rate(team)
    assert Annotation.objects.count() == 30
    with django_assert_max_num_queries(10):
        agreement_rows(Owner(team.study))
