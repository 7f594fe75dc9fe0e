"""A figure names the raters whose labels are in it, and nobody else."""

import io
import json
from collections import Counter

import pytest
from django.core.management import call_command
from sklearn.metrics import cohen_kappa_score

from annotations.access.viewer import Owner
from annotations.rounds.closing import round_close
from findings.agreement.selectors import agreement_rows, pooled_rows

PAGE = "/studies/compilers/agreement/"


def rate(team, symptoms_by_rater, **fields):
    """None excludes the item."""
    candidates = team.candidates(len(next(iter(symptoms_by_rater.values()))))
    round = team.open_round(candidates, list(symptoms_by_rater), **fields)
    answers = {name: team.answer(symptom=name) for name in ("Crash", "Hang")} | {None: team.not_a_bug()}
    for rater, symptoms in symptoms_by_rater.items():
        for candidate, symptom in zip(candidates, symptoms, strict=True):
            team.submit(round, rater, candidate, answers[symptom])
    round_close(round=round, member=team.lead)


def symptom_line(page):
    return next(line["measure"] for line in page.context["lines"] if line["measure"].key == "symptom")


def command(*arguments):
    call_command("agreement", "--study", "compilers", *arguments, stdout=(out := io.StringIO()), stderr=io.StringIO())
    return out.getvalue()


def test_who_only_trained_is_not_in_the_figure_without_training(team):
    third = team.member("rater-c", is_rater=True)
    rate(team, {rater: ["Crash", "Hang"] for rater in (team.rater_a, team.rater_b, third)}, is_training=True)
    first, second = ["Crash"] * 6 + ["Hang"] * 3, ["Crash"] * 7 + ["Hang"] * 2
    rate(team, {team.rater_a: first, team.rater_b: second})
    # Between these raters' kappa, 8/11 = 0.727, and their alpha, 48/65 = 0.738.
    team.study.kappa_threshold = 0.73
    team.study.save()

    client = team.client(team.viewer)
    page = client.get(PAGE, {"training": "without"})

    assert symptom_line(page).headline.value == pytest.approx(cohen_kappa_score(first, second))
    assert "Symptom" in page.context["below"]
    assert "kappa of rater-a, rater-b</h2>" in page.text and "rater-c" not in page.text
    assert "rater-c" not in command("--without-training") + command("--without-training", "--format", "json")
    assert "alpha of rater-a, rater-b, rater-c</h2>" in client.get(PAGE).text


def test_who_shares_no_item_or_no_label_is_not_named(team):
    alone, strict = (team.member(name, is_rater=True) for name in ("alone", "strict"))
    rate(team, {team.rater_a: ["Crash", "Hang", "Hang"], team.rater_b: ["Crash", "Hang", "Crash"]})
    rate(team, {alone: ["Crash"]})
    rate(team, {team.rater_a: ["Crash"], strict: [None]})

    page = team.client(team.viewer).get(PAGE)

    assert (symptom_line(page).headline_name, symptom_line(page).headline.value) == (
        "Cohen's kappa",
        pytest.approx(0.4),
    )
    assert "alone" not in page.text + command()
    named = {row["dimension"]: row["raters"] for row in pooled_rows(Owner(team.study)) if row["round"] == "all"}
    assert (named["symptom"], named["inclusion"]) == (["rater-a", "rater-b"], ["rater-a", "rater-b", "strict"])
    assert "kappa of rater-a, rater-b</span>" in page.text and "alpha of rater-a, rater-b, strict</span>" in page.text


def test_a_model_is_in_no_figure_of_people(team):
    third = team.member("rater-c", is_rater=True)
    rate(team, {team.rater_a: ["Crash", "Hang"], team.rater_b: ["Crash", "Hang"], third: ["Hang", "Crash"]})
    team.study.members.filter(id=third.id).update(is_model=True)

    rows = agreement_rows(Owner(team.study)) + pooled_rows(Owner(team.study))

    assert {tuple(row["raters"]) for row in rows if row["n"]} == {("rater-a", "rater-b")}


def test_the_command_gives_alpha_fleiss_and_ac1(team):
    first, second = ["Crash"] * 6 + ["Hang"] * 3, ["Crash"] * 7 + ["Hang"] * 2
    rate(team, {team.rater_a: first, team.rater_b: second})
    shares = [count / 18 for count in Counter(first + second).values()]
    offered = team.study.dimensions.get(key="symptom").codes.count()
    by_chance = {
        "fleiss_kappa": sum(share**2 for share in shares),
        "gwet_ac1": sum(share * (1 - share) for share in shares) / (offered - 1),
    }
    expected = {name: (8 / 9 - chance) / (1 - chance) for name, chance in by_chance.items()}
    expected["krippendorff_alpha"] = 1 - 17 * 2 / (2 * 13 * 5)

    pooled = next(row["pooled"] for row in json.loads(command("--format", "json")) if row["dimension"] == "symptom")

    assert pooled.pop("raters") == ["rater-a", "rater-b"]
    assert {name: figures["value"] for name, figures in pooled.items()} == pytest.approx(expected)
    text = command()
    for key, name in (("krippendorff_alpha", "alpha"), ("fleiss_kappa", "Fleiss' kappa"), ("gwet_ac1", "AC1")):
        assert f"{name} {expected[key]:.3f}" in text


def test_a_rater_who_is_set_aside_is_in_no_figure(team):
    third = team.member("rater-c", is_rater=True)
    rate(team, {team.rater_a: ["Crash", "Hang"], team.rater_b: ["Crash", "Hang"], third: ["Hang", "Crash"]})
    team.study.members.filter(id=third.id).update(is_set_aside=True)

    assert "rater-c" not in command()
